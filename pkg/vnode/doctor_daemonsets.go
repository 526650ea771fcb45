package vnode

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

func daemonSetOf(pod *corev1.Pod) *metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "DaemonSet" && owner.APIVersion == "apps/v1" {
		return owner
	}
	return nil
}

// strays reports whether a DaemonSet put the pod here without meaning to: it neither names the
// node's taint nor has a selector that tells this node from an ordinary one.
func (e *exam) strays(pod *corev1.Pod) bool {
	owner := daemonSetOf(pod)
	if owner == nil || pod.DeletionTimestamp != nil {
		return false
	}
	if slices.Contains(e.node.match.Limits, vendors.NoDaemonSets) {
		return true
	}
	// The pod's own affinity has been narrowed to its node, so it shows no intent.
	spec := &corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if set := e.daemonSets[owner.UID]; set != nil {
		spec = &set.Spec.Template.Spec
	}
	ordinary := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "ordinary", Labels: map[string]string{}}}
	for _, key := range []string{corev1.LabelOSStable, corev1.LabelArchStable, "beta.kubernetes.io/os", "beta.kubernetes.io/arch"} {
		ordinary.Labels[key] = e.node.Labels[key]
	}
	return !namesTaint(spec, e.node.Node) && selects(spec, ordinary)
}

func (e *exam) checkDaemonSets() {
	for _, pod := range e.hosted {
		if !e.strays(pod) {
			continue
		}
		owner := daemonSetOf(pod)
		fix := diagnosis.Kubectl("", "edit", "daemonset", "-n", pod.Namespace, owner.Name).Noting("exclude the node by affinity")
		if set := e.daemonSets[owner.UID]; set != nil {
			// A merge patch replaces the list of terms, so it has to carry those that are there.
			required, _ := json.Marshal(requireEverywhere(set.Spec.Template.Spec.Affinity, e.exclusion()).NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
			patch := fmt.Sprintf(`{"spec":{"template":{"spec":{"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":%s}}}}}}`, required)
			fix = diagnosis.Kubectl("", "patch", "daemonset", "-n", pod.Namespace, owner.Name, "--type", "merge", "-p", patch).Noting("rolls its pods")
		}
		e.findings = append(e.findings, diagnosis.Finding{
			Cause:    CauseStrayDaemonSet,
			Summary:  fmt.Sprintf("DaemonSet %s/%s runs on every node that it tolerates, and this one has no host for it", pod.Namespace, owner.Name),
			Evidence: examples([]*corev1.Pod{pod}, podStatus),
			Next:     []diagnosis.Command{fix},
		})
	}
}

// exclusion rules out the node, and by a label its whole kind where it has one that marks it as virtual.
func (e *exam) exclusion() corev1.NodeSelectorTerm {
	// "type" is the label that most kinds share.
	for _, key := range append([]string{"type"}, slices.Sorted(maps.Keys(e.node.Labels))...) {
		value := e.node.Labels[key]
		if _, marks := vendors.Recognize(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{key: value}}}); marks {
			return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpNotIn, Values: []string{value}}}}
		}
	}
	return nameRule(corev1.NodeSelectorOpNotIn, e.node.Name)
}
