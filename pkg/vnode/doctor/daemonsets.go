package doctor

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/affinity"
)

// causeStrayDaemonSet is a DaemonSet on a node that has no host for it.
var causeStrayDaemonSet = diagnosis.Declare(diagnosis.Declaration{
	ID: "stray-daemonset", Area: diagnosis.VirtualNodes, Verdict: diagnosis.Failing,
	Meaning: "A DaemonSet has a pod on a node without a host, only because it tolerates everything.",
	Fix:     "Exclude the node by affinity, with the `kubectl patch` shown.",
})

func daemonSetOf(pod *corev1.Pod) *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner != nil && owner.Kind == "DaemonSet" && owner.APIVersion == "apps/v1" {
		return owner
	}
	return nil
}

// strays reports whether a DaemonSet put the pod here without meaning to: it neither names the
// node's taint nor has a selector that tells this node from an ordinary one.
func (r *nodeReport) strays(pod *corev1.Pod) bool {
	owner := daemonSetOf(pod)
	if owner == nil || pod.DeletionTimestamp != nil || r.node.Match.RunsDaemonSets() {
		return false
	}
	if slices.Contains(r.node.Match.Limits, vendors.NoDaemonSets) {
		return true
	}
	// The pod's own affinity has been narrowed to its node, so it shows no intent.
	spec := &corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if set := r.daemonSets[owner.UID]; set != nil {
		spec = &set.Spec.Template.Spec
	}
	ordinary := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "ordinary", Labels: map[string]string{}}}
	for _, key := range []string{
		corev1.LabelOSStable, corev1.LabelArchStable, "beta.kubernetes.io/os", "beta.kubernetes.io/arch",
	} {
		ordinary.Labels[key] = r.node.Labels[key]
	}
	return !namesTaint(spec, r.node.Node) && podfit.Selects(spec, ordinary)
}

func (r *nodeReport) checkDaemonSets() {
	for _, pod := range r.hosted {
		if !r.strays(pod) {
			continue
		}
		owner := daemonSetOf(pod)
		r.fail(diagnosis.Found(causeStrayDaemonSet,
			"DaemonSet %s/%s runs on every node that it tolerates, and this one has no host for it", pod.Namespace, owner.Name).
			Citing(examples([]*corev1.Pod{pod}, podfacts.Status)...).
			Try(r.exclude(pod.Namespace, owner).Changing().On(owner.Kind, owner.Name)))
	}
}

// exclude is the command that keeps a DaemonSet off the node.
func (r *nodeReport) exclude(namespace string, owner *metav1.OwnerReference) diagnosis.Command {
	set := r.daemonSets[owner.UID]
	if set == nil {
		return diagnosis.Kubectl(namespace, "edit", "daemonset", owner.Name).Noting("exclude the node by affinity")
	}
	// A merge patch replaces the list of terms, so it has to carry those that are there.
	edited := affinity.RequireEverywhere(set.Spec.Template.Spec.Affinity, r.exclusion())
	required, _ := json.Marshal(&corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: edited.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
	})
	patch := fmt.Sprintf(`{"spec":{"template":{"spec":{"affinity":{"nodeAffinity":%s}}}}}`, required)
	return diagnosis.Kubectl(namespace, "patch", "daemonset", owner.Name, "--type", "merge", "-p", patch).
		Noting("rolls its pods")
}

// exclusion rules out the node, and by a label its whole kind where it has one that marks it as virtual.
func (r *nodeReport) exclusion() corev1.NodeSelectorTerm {
	// "type" is the label that most kinds share.
	for _, key := range append([]string{"type"}, slices.Sorted(maps.Keys(r.node.Labels))...) {
		value := r.node.Labels[key]
		bare := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{key: value}}}
		if _, virtual := vendors.Recognize(bare); virtual {
			return affinity.LabelRule(key, corev1.NodeSelectorOpNotIn, value)
		}
	}
	return affinity.NameRule(corev1.NodeSelectorOpNotIn, r.node.Name)
}
