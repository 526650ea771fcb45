package vnode

import (
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// selects reports whether the pod's node selector and required affinity allow the node.
func selects(spec *corev1.PodSpec, node *corev1.Node) bool {
	ok, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec}).Match(node)
	return ok
}

// standingTaints leaves out the taints that only mirror a passing state, such as being cordoned or unreachable.
func standingTaints(node *corev1.Node) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectPreferNoSchedule || strings.HasPrefix(t.Key, "node.kubernetes.io/") ||
			strings.HasPrefix(t.Key, "node.cloudprovider.kubernetes.io/") || t.Key == "ToBeDeletedByClusterAutoscaler"
	})
}

// untolerated lists the standing taints that keep the pod off the node.
func untolerated(spec *corev1.PodSpec, node *corev1.Node) []corev1.Taint {
	return slices.DeleteFunc(standingTaints(node), func(taint corev1.Taint) bool {
		return slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, true) })
	})
}

// eligible reports whether the pod could go to the node, were that well and empty.
func eligible(spec *corev1.PodSpec, node *corev1.Node) bool {
	return selects(spec, node) && len(untolerated(spec, node)) == 0
}

// unsupported lists what the node says, or its vendor documents, that it cannot run.
func (n observed) unsupported() []provider.Feature {
	features := contract.Unsupported(n.Node)
	for _, limit := range n.match.Limits {
		// Vendors' limits on pods are spelt as features are.
		if limit != vendors.NoDaemonSets {
			features = append(features, provider.Feature(limit))
		}
	}
	return features
}

// refusedFields lists the fields of a pod that the node cannot honour.
func (n observed) refusedFields(spec *corev1.PodSpec) []string {
	unsupported := n.unsupported()
	var fields []string
	for _, need := range provider.Needs(spec) {
		if slices.Contains(unsupported, need.Feature) && !slices.Contains(fields, need.Field) {
			fields = append(fields, need.Field)
		}
	}
	return fields
}
