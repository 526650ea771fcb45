package evidence

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

func NodeReadiness(node *corev1.Node) corev1.NodeCondition {
	if node != nil {
		for _, c := range node.Status.Conditions {
			if c.Type == corev1.NodeReady {
				return c
			}
		}
	}
	return corev1.NodeCondition{}
}

func NodeDown(node *corev1.Node) bool {
	status := NodeReadiness(node).Status
	return status == corev1.ConditionFalse || status == corev1.ConditionUnknown
}

// NodeAbsent is false for a pod that is gone, since its node may have outlived it.
func (p *Subject) NodeAbsent() bool {
	return p.Gone.IsZero() && p.Spec.NodeName != "" && p.Store.Absent(NodeKey(p.Spec.NodeName))
}

func (p *Subject) WithNodeState(f diagnosis.Finding) diagnosis.Finding {
	if p.NodeAbsent() {
		return f.Becausef(diagnosis.SourceNode, "node %s no longer exists", p.Spec.NodeName)
	}
	if c := NodeReadiness(p.Node); c.Status != "" {
		f = f.Becausef(diagnosis.SourceNode, "Ready=%s for %s: %s", c.Status, Span(c.LastTransitionTime.Time, p.Now), text.Labelled(c.Reason, c.Message))
	}
	if !NodeDown(p.Node) {
		return f
	}
	// A healthy node's lastHeartbeatTime can be minutes old; its Lease is not.
	if lease := Get[*coordinationv1.Lease](p.Reader, LeaseKind, corev1.NamespaceNodeLease, p.Spec.NodeName); lease != nil && lease.Spec.RenewTime != nil {
		f = f.Becausef(diagnosis.SourceNode, "last heartbeat %s ago", Span(lease.Spec.RenewTime.Time, p.Now))
	}
	return f
}

func (p *Subject) OnVirtualNode() bool { return ProviderOf(p.Node) != "" }

// ProviderOf is empty for a node that is not virtual.
func ProviderOf(node *corev1.Node) string {
	if node == nil {
		return ""
	}
	match, _ := vendors.Recognize(node)
	return match.Provider
}
