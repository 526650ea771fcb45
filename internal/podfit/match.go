// Package podfit says whether a pod fits a node, and how many times, as the scheduler's filters would.
package podfit

import (
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Selects reports whether the pod's node selector and required node affinity allow the node.
func Selects(spec *corev1.PodSpec, node *corev1.Node) bool {
	return len(Selected(spec, []*corev1.Node{node})) == 1
}

// Selected returns the nodes that the pod's node selector and required node affinity allow.
func Selected(spec *corev1.PodSpec, nodes []*corev1.Node) []*corev1.Node {
	required := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec})
	return slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool {
		ok, _ := required.Match(node) // the scheduler, too, takes a malformed term for one that does not match
		return !ok
	})
}

// Taints lists the node's taints that keep new pods off. A cordon counts before its taint appears.
func Taints(node *corev1.Node) []corev1.Taint {
	taints := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectPreferNoSchedule
	})
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	if node.Spec.Unschedulable && !slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&cordon) }) {
		taints = append(taints, cordon)
	}
	return taints
}

// StandingTaints is Taints without those that mirror a passing state, such as a cordon or a lost heartbeat.
func StandingTaints(node *corev1.Node) []corev1.Taint {
	return slices.DeleteFunc(Taints(node), func(t corev1.Taint) bool {
		return strings.HasPrefix(t.Key, "node.kubernetes.io/") ||
			strings.HasPrefix(t.Key, "node.cloudprovider.kubernetes.io/") ||
			t.Key == "ToBeDeletedByClusterAutoscaler"
	})
}

// Untolerated returns those of the taints that the pod does not tolerate.
func Untolerated(spec *corev1.PodSpec, taints []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(taint corev1.Taint) bool {
		return schedulinghelper.TolerationsTolerateTaint(logr.Discard(), spec.Tolerations, &taint, true)
	})
}

// Eligible reports whether the pod could go to the node, were that well and large enough.
func Eligible(spec *corev1.PodSpec, node *corev1.Node) bool {
	return Selects(spec, node) && len(Untolerated(spec, StandingTaints(node))) == 0
}
