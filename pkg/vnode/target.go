package vnode

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// TargetOptions say which manifests Target aims at which node.
type TargetOptions struct {
	Node      string
	Manifests []client.Manifest
}

// Targeted is manifests that send their pods to one node.
type Targeted struct {
	// Objects are in the order given. Those without a pod template are unchanged.
	Objects []*unstructured.Unstructured
	// Warnings say why the pods may not run there, and what was replaced.
	Warnings []string
}

// Target adds to each pod template the selector and tolerations that send its pods to the node.
// It changes nothing in the cluster, and refuses a template whose own rules exclude the node.
func Target(ctx context.Context, c *client.Client, opts TargetOptions) (*Targeted, error) {
	n, err := readNode(ctx, c, opts.Node)
	if err != nil {
		return nil, err
	}
	nodes := []observed{n}
	if err := new(diagnosis.Gaps).Tolerate("leases", readLeases(ctx, c, nodes)); err != nil {
		return nil, err
	}
	return nodes[0].target(opts.Manifests, time.Now())
}

func (n observed) target(manifests []client.Manifest, now time.Time) (*Targeted, error) {
	result := &Targeted{}
	workloads := 0
	for _, manifest := range manifests {
		if err := checkSpelling(manifest); err != nil {
			return nil, err
		}
		obj := manifest.Object.DeepCopy()
		result.Objects = append(result.Objects, obj)
		name := obj.GetKind() + " " + obj.GetName() + obj.GetGenerateName()
		specs := podSpecsOf(obj)
		for _, spec := range specs {
			workloads++
			warnings, err := n.aim(client.Manifest{Source: manifest.Source + ": pod template of " + name, Object: &unstructured.Unstructured{Object: spec}})
			if err != nil {
				return nil, err
			}
			for _, warning := range warnings {
				result.Warnings = append(result.Warnings, name+": "+warning)
			}
		}
		// A built-in kind without pods is plainly no workload; a custom one may be one that we cannot read.
		if len(specs) == 0 && !scheme.Scheme.Recognizes(obj.GroupVersionKind()) {
			result.Warnings = append(result.Warnings, name+": no pod template found, so it is unchanged")
		}
		if obj.GetKind() == "DaemonSet" && slices.Contains(n.match.Limits, vendors.NoDaemonSets) {
			result.Warnings = append(result.Warnings, name+": "+n.match.Vendor+" does not run DaemonSets")
		}
	}
	if workloads == 0 {
		return nil, noWorkload(manifests)
	}
	if status := n.status(now); status != StatusReady {
		result.Warnings = append(result.Warnings, fmt.Sprintf("node %s is %s; see: kubectl vk doctor %s", n.Name, status, n.Name))
	} else if n.Spec.Unschedulable {
		result.Warnings = append(result.Warnings, fmt.Sprintf("node %s is cordoned; open it with: kubectl vk uncordon %s", n.Name, n.Name))
	}
	return result, nil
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
	return fmt.Errorf("%s: this %s has no pod template%s; %s", manifests[0].Source, manifests[0].Object.GetKind(), rest, advice)
}

// aim edits one pod spec in place. It writes only the fields that it changes, so no default creeps in.
func (n observed) aim(template client.Manifest) (warnings []string, err error) {
	var spec corev1.PodSpec
	if err := template.Decode(&spec); err != nil {
		return nil, err
	}
	if was, ok := spec.NodeSelector[corev1.LabelHostname]; ok && was != n.Labels[corev1.LabelHostname] {
		warnings = append(warnings, fmt.Sprintf("replaced its selector %s=%s", corev1.LabelHostname, was))
		delete(spec.NodeSelector, corev1.LabelHostname)
	}
	if conflict := n.conflict(&spec); conflict != "" {
		return nil, fmt.Errorf("%s: %s", template.Source, conflict)
	}
	if fields := n.refusedFields(&spec); len(fields) > 0 {
		warnings = append(warnings, fmt.Sprintf("provider %s cannot run %s", n.match.Provider, strings.Join(fields, ", ")))
	}

	changed := []string{"nodeSelector", "tolerations"}
	// Some vendors leave the hostname label out, and others give many nodes the same one.
	if n.Labels[corev1.LabelHostname] == n.Name {
		if spec.NodeSelector == nil {
			spec.NodeSelector = map[string]string{}
		}
		spec.NodeSelector[corev1.LabelHostname] = n.Name
	} else {
		spec.Affinity = requireEverywhere(spec.Affinity, nameRule(corev1.NodeSelectorOpIn, n.Name))
		changed = append(changed, "affinity")
	}
	for _, taint := range untolerated(&spec, n.Node) {
		spec.Tolerations = append(spec.Tolerations, tolerationOf(taint))
	}
	edited, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	if err != nil {
		return nil, err
	}
	for _, field := range changed {
		delete(template.Object.Object, field)
		if value, ok := edited[field]; ok {
			template.Object.Object[field] = value
		}
	}
	return warnings, nil
}

// conflict names the rule of the pod that excludes the node, if there is one.
func (n observed) conflict(spec *corev1.PodSpec) string {
	if spec.NodeName != "" && spec.NodeName != n.Name {
		return fmt.Sprintf("nodeName binds it to node %q; remove that field", spec.NodeName)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		if got, ok := n.Labels[key]; !ok || got != spec.NodeSelector[key] {
			return fmt.Sprintf("nodeSelector asks for %s=%s, which node %q lacks; remove it, or label the node", key, spec.NodeSelector[key], n.Name)
		}
	}
	if !selects(spec, n.Node) {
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

func nameRule(operator corev1.NodeSelectorOperator, node string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: operator, Values: []string{node}}}}
}

// requireEverywhere returns the affinity with rule added to each of its terms, since terms are alternatives.
func requireEverywhere(affinity *corev1.Affinity, rule corev1.NodeSelectorTerm) *corev1.Affinity {
	if affinity = affinity.DeepCopy(); affinity == nil {
		affinity = &corev1.Affinity{}
	}
	if affinity.NodeAffinity == nil {
		affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		required = &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}
		affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = required
	}
	for _, term := range pointers(required.NodeSelectorTerms) {
		term.MatchExpressions = appendNew(term.MatchExpressions, rule.MatchExpressions)
		term.MatchFields = appendNew(term.MatchFields, rule.MatchFields)
	}
	return affinity
}

func appendNew(have, more []corev1.NodeSelectorRequirement) []corev1.NodeSelectorRequirement {
	for _, r := range more {
		if !slices.ContainsFunc(have, func(h corev1.NodeSelectorRequirement) bool {
			return h.Key == r.Key && h.Operator == r.Operator && slices.Equal(h.Values, r.Values)
		}) {
			have = append(have, r)
		}
	}
	return have
}
