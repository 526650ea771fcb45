// Package target edits manifests so that their pods go to one virtual node.
package target

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/affinity"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// Options say which manifests Aim sends to which node.
type Options struct {
	Node      string
	Manifests []client.Manifest
}

// Result is manifests that send their pods to one node.
type Result struct {
	// Objects are in the order given. Those without a pod template are unchanged.
	Objects []*unstructured.Unstructured
	// Warnings say why the pods may not run there, and what was replaced.
	Warnings []string
}

// Aim adds to each pod template the selector and tolerations that send its pods to the node.
// It changes nothing in the cluster, and refuses a template whose own rules exclude the node.
func Aim(ctx context.Context, c *client.Client, opts Options) (*Result, error) {
	n, err := observed.ReadOne(ctx, c, opts.Node)
	if err != nil {
		return nil, err
	}
	if err := n.ReadLease(ctx, c); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	return destination{n}.target(opts.Manifests, c.Now())
}

// destination is the node to which pods are sent.
type destination struct{ observed.Node }

func (n destination) target(manifests []client.Manifest, now time.Time) (*Result, error) {
	if n.Match.Untargetable {
		return nil, fmt.Errorf("no selector or toleration sends a pod to node %q: %s", n.Name, n.Match.Placement)
	}
	result := &Result{}
	workloads := 0
	for _, manifest := range manifests {
		obj := manifest.Object.DeepCopy()
		specs := podSpecsOf(obj)
		warnings, err := n.aimAll(client.Manifest{Source: manifest.Source, Object: obj}, specs)
		if err != nil {
			return nil, err
		}
		for _, warning := range warnings {
			result.Warnings = append(result.Warnings, kindAndName(obj)+": "+warning)
		}
		result.Objects = append(result.Objects, obj)
		workloads += len(specs)
	}
	if workloads == 0 {
		return nil, noWorkload(manifests)
	}
	if n.Match.Placement != "" {
		result.Warnings = append(result.Warnings, n.Match.Placement)
	}
	if warning := n.trouble(now); warning != "" {
		result.Warnings = append(result.Warnings, warning)
	}
	return result, nil
}

// trouble says why the node takes no pods now, or is empty.
func (n destination) trouble(now time.Time) string {
	doctor := diagnosis.Kubectl("", "vk", "doctor", n.Name)
	switch {
	case n.Stale(now):
		return fmt.Sprintf("node %s is %s; see: %s", n.Name, vnode.StatusStale, doctor)
	case observed.ReadyCondition(n.Node.Node).Status != corev1.ConditionTrue:
		return fmt.Sprintf("node %s is %s; see: %s", n.Name, vnode.StatusNotReady, doctor)
	case n.Spec.Unschedulable:
		uncordon := diagnosis.Kubectl("", "vk", "uncordon", n.Name)
		return fmt.Sprintf("node %s is cordoned; open it with: %s", n.Name, uncordon)
	}
	return ""
}

func kindAndName(obj *unstructured.Unstructured) string {
	return obj.GetKind() + " " + obj.GetName() + obj.GetGenerateName()
}

// aimAll edits the pod specs of one object in place.
func (n destination) aimAll(manifest client.Manifest, specs []map[string]any) (warnings []string, err error) {
	newer, err := checkSpelling(manifest)
	if err != nil {
		return nil, err
	}
	if len(newer) > 0 {
		warnings = append(warnings, "fields that this release does not know are passed on: "+text.Few(newer))
	}
	obj := manifest.Object
	for _, spec := range specs {
		source := manifest.Source + ": pod template of " + kindAndName(obj)
		more, err := n.aim(client.Manifest{Source: source, Object: &unstructured.Unstructured{Object: spec}})
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, more...)
	}
	// A built-in kind without pods is plainly no workload; a custom one may be one that we cannot read.
	if len(specs) == 0 && !scheme.Scheme.Recognizes(obj.GroupVersionKind()) {
		warnings = append(warnings, "no pod template found, so it is unchanged")
	}
	if obj.GetKind() == "DaemonSet" && slices.Contains(n.Match.Limits, vendors.NoDaemonSets) {
		warnings = append(warnings, n.Match.Vendor+" does not run DaemonSets")
	}
	return warnings, nil
}

func noWorkload(manifests []client.Manifest) error {
	const advice = "give a Pod, Deployment, Job, JobSet, khjob or another workload"
	if len(manifests) == 0 {
		return errors.New("the input is empty; " + advice)
	}
	rest := ""
	if len(manifests) > 1 {
		rest = ", nor has the rest of the input"
	}
	return fmt.Errorf("%s: this %s has no pod template%s; %s", manifests[0].Source, manifests[0].Object.GetKind(), rest,
		advice)
}

// aim edits one pod spec in place. It only adds to it, so no default creeps in and no unknown field is lost.
func (n destination) aim(template client.Manifest) (warnings []string, err error) {
	var spec corev1.PodSpec
	if _, err := decodeKnown(template, &spec); err != nil {
		return nil, err
	}
	was, pinned := spec.NodeSelector[corev1.LabelHostname]
	if pinned && was != n.Labels[corev1.LabelHostname] {
		unstructured.RemoveNestedField(template.Object.Object, "nodeSelector", corev1.LabelHostname)
		warnings = append(warnings, fmt.Sprintf("replaced its selector %s=%s", corev1.LabelHostname, was))
		delete(spec.NodeSelector, corev1.LabelHostname)
	}
	if conflict := n.conflict(&spec); conflict != "" {
		return nil, fmt.Errorf("%s: %s", template.Source, conflict)
	}
	if fields := n.RefusedFields(&spec); len(fields) > 0 {
		warnings = append(warnings, fmt.Sprintf("provider %s cannot run %s", n.Match.Provider, strings.Join(fields, ", ")))
	}

	fields := template.Object.Object
	return warnings, errors.Join(n.addSelector(fields, &spec), n.addTolerations(fields, &spec))
}

func (n destination) addSelector(fields map[string]any, spec *corev1.PodSpec) error {
	// Some vendors leave the hostname label out, and others give many nodes the same one.
	if n.Labels[corev1.LabelHostname] == n.Name {
		mapAt(fields, "nodeSelector")[corev1.LabelHostname] = n.Name
		return nil
	}
	rules := affinity.RequireEverywhere(spec.Affinity, affinity.NameRule(corev1.NodeSelectorOpIn, n.Name))
	edited, err := runtime.DefaultUnstructuredConverter.ToUnstructured(rules.NodeAffinity)
	const required = "requiredDuringSchedulingIgnoredDuringExecution"
	mapAt(mapAt(fields, "affinity"), "nodeAffinity")[required] = edited[required]
	return err
}

// mapAt makes the map if it is absent or null.
func mapAt(fields map[string]any, key string) map[string]any {
	inner, ok := fields[key].(map[string]any)
	if !ok {
		inner = map[string]any{}
		fields[key] = inner
	}
	return inner
}

func (n destination) addTolerations(fields map[string]any, spec *corev1.PodSpec) error {
	for _, taint := range observed.Untolerated(spec, n.Node.Node) {
		toleration, err := runtime.DefaultUnstructuredConverter.ToUnstructured(new(tolerationOf(taint)))
		if err != nil {
			return err
		}
		have, _ := fields["tolerations"].([]any)
		fields["tolerations"] = append(have, toleration)
	}
	return nil
}

// conflict names the rule of the pod that excludes the node, if there is one.
func (n destination) conflict(spec *corev1.PodSpec) string {
	if spec.NodeName != "" && spec.NodeName != n.Name {
		return fmt.Sprintf("nodeName binds it to node %q; remove that field", spec.NodeName)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		if got, ok := n.Labels[key]; !ok || got != spec.NodeSelector[key] {
			return fmt.Sprintf("nodeSelector asks for %s=%s, which node %q lacks; remove it, or label the node",
				key, spec.NodeSelector[key], n.Name)
		}
	}
	if !podfit.Selects(spec, n.Node.Node) {
		return fmt.Sprintf("its required node affinity excludes node %q; change that, or label the node", n.Name)
	}
	return ""
}

func tolerationOf(taint corev1.Taint) corev1.Toleration {
	if taint.Value == "" {
		return corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists, Effect: taint.Effect}
	}
	return corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
}
