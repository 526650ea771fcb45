package evidence

import (
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	nodeutil "k8s.io/component-helpers/node/util"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// NodeReadiness is the node's Ready condition. It is empty if there is none, or no node.
func NodeReadiness(node *corev1.Node) corev1.NodeCondition {
	if node == nil {
		return corev1.NodeCondition{}
	}
	_, ready := nodeutil.GetNodeCondition(&node.Status, corev1.NodeReady)
	return ptr.Deref(ready, corev1.NodeCondition{})
}

// NodeDown reports a node that is known not to be ready.
func NodeDown(node *corev1.Node) bool {
	status := NodeReadiness(node).Status
	return status == corev1.ConditionFalse || status == corev1.ConditionUnknown
}

// NodeAbsent is false for a pod that is gone, since its node may have outlived it.
func (p *Subject) NodeAbsent() bool {
	return p.Gone.IsZero() && p.Spec.NodeName != "" && p.Store.Absent(NodeKey(p.Spec.NodeName))
}

// WithNodeState adds evidence on how the pod's node is.
func (p *Subject) WithNodeState(f diagnosis.Finding) diagnosis.Finding {
	if p.NodeAbsent() {
		return f.Becausef(diagnosis.SourceNode, "node %s no longer exists", p.Spec.NodeName)
	}
	return p.WithStateOf(p.Node, f)
}

// WithStateOf adds evidence on how a node is. The node may be nil.
func (r *Reader) WithStateOf(node *corev1.Node, f diagnosis.Finding) diagnosis.Finding {
	if c := NodeReadiness(node); c.Status != "" {
		state := fmt.Sprintf("Ready=%s for %s", c.Status, Span(c.LastTransitionTime.Time, r.Now))
		f = f.Because(diagnosis.SourceNode, text.Labelled(state, text.Labelled(c.Reason, c.Message)))
	}
	if !NodeDown(node) {
		return f
	}
	// A healthy node's lastHeartbeatTime can be minutes old; its Lease is not.
	lease := Get[*coordinationv1.Lease](r, LeaseKind, corev1.NamespaceNodeLease, node.Name)
	if lease != nil && lease.Spec.RenewTime != nil {
		f = f.Becausef(diagnosis.SourceNode, "last heartbeat %s ago", Span(lease.Spec.RenewTime.Time, r.Now))
	}
	return f
}

// OnVirtualNode reports whether the pod's node is known to be virtual.
func (p *Subject) OnVirtualNode() bool { return ProviderOf(p.Node) != "" }

// ProviderOf is empty for a node that is nil or not virtual.
func ProviderOf(node *corev1.Node) string {
	match, _ := vendors.Recognize(node)
	return match.Provider
}
