package observed

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Untolerated lists the standing taints that keep the pod off the node.
func Untolerated(spec *corev1.PodSpec, node *corev1.Node) []corev1.Taint {
	return podfit.Untolerated(spec, podfit.StandingTaints(node))
}

// Unsupported lists what the node says, or its vendor documents, that it cannot run.
func (n Node) Unsupported() []provider.Feature {
	features := contract.Unsupported(n.Node)
	for _, limit := range n.Match.Limits {
		// Vendors' limits on pods are spelt as features are.
		if limit != vendors.NoDaemonSets {
			features = append(features, provider.Feature(limit))
		}
	}
	return features
}

// RefusedFields lists the fields of a pod that the node cannot honour.
func (n Node) RefusedFields(spec *corev1.PodSpec) []string {
	unsupported := n.Unsupported()
	var fields []string
	for _, need := range provider.Needs(spec) {
		if slices.Contains(unsupported, need.Feature) && !slices.Contains(fields, need.Field) {
			fields = append(fields, need.Field)
		}
	}
	return fields
}
