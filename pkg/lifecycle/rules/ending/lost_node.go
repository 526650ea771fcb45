package ending

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// NodeHealth comes before the container rules because a dead node's statuses are frozen.
func NodeHealth(p *evidence.Subject) []diagnosis.Finding {
	if p.Spec.NodeName == "" || podfacts.Ended(p.Pod) || p.Node != nil && !evidence.NodeDown(p.Node) {
		return nil
	}
	f := diagnosis.Found(diagnosis.CauseNodeNotReady, "node %s is not ready, so the pod's status may be out of date",
		p.Spec.NodeName)
	switch {
	case p.Node != nil:
		f = f.Saying(trimSentence(evidence.NodeReadiness(p.Node).Message))
	case p.Status.Reason == "NodeLost":
		f = f.Because(diagnosis.SourceStatus, text.Labelled(p.Status.Reason, p.Status.Message))
	case markedByNodeController(p.Pod) && !p.NodeAbsent():
		const basis = "Ready is False although the containers are reported ready, " +
			"which is how the node controller marks a lost node's pods"
		f = f.Because(diagnosis.SourceStatus, basis).Citing(p.Events.WithReason("NodeNotReady").NewestEvidence())
	default:
		return nil
	}
	return onLostNode(p, f).Alone()
}

// NodeNotReady is the finding for a node that is down.
func NodeNotReady(node *corev1.Node) diagnosis.Finding {
	return diagnosis.Found(diagnosis.CauseNodeNotReady, "node %s is not ready", node.Name).
		Saying(trimSentence(evidence.NodeReadiness(node).Message))
}

// onLostNode completes the finding of a pod whose node is down or gone, with that node as its root.
func onLostNode(p *evidence.Subject, f diagnosis.Finding) diagnosis.Finding {
	name := p.Spec.NodeName
	root := diagnosis.Found(diagnosis.CauseNodeNotReady, "node %s is not ready", name)
	if p.Node != nil {
		root = NodeNotReady(p.Node)
	} else if p.NodeAbsent() {
		root = diagnosis.Found(diagnosis.CauseNodeGone, "node %s does not exist", name)
	}
	f.Root = roots.Of(evidence.NodeKey(name), root)
	return p.WithNodeState(f).Try(p.NodeCommand())
}

func markedByNodeController(pod *corev1.Pod) bool {
	ready := podfacts.Condition(pod, corev1.PodReady)
	return ready.Status == corev1.ConditionFalse && ready.Reason != "ReadinessGatesNotReady" &&
		podfacts.Holds(pod, corev1.ContainersReady) && len(evidence.UnmetGates(pod)) == 0
}
