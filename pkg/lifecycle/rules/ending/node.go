package ending

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// The causes of a pod that its node stopped.
var (
	CauseDeadlineExceeded = diagnosis.Declare(diagnosis.Declaration{
		ID: "deadline-exceeded", Area: diagnosis.Stopping, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The pod or Job outlived `activeDeadlineSeconds`",
		Fix:     "Raise it, or see `timeline` for where the time went",
	})
	CauseEvictedStorageLimit = diagnosis.Declare(diagnosis.Declaration{
		ID: "evicted-storage-limit", Area: diagnosis.Stopping, Verdict: diagnosis.Failing, Final: true,
		Meaning: "It wrote more than its ephemeral storage or `emptyDir` limit",
		Fix:     "Raise the limit, or use a volume",
	})
	CauseEvictedNodePressure = diagnosis.Declare(diagnosis.Declaration{
		ID: "evicted-node-pressure", Area: diagnosis.Stopping, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The node ran short and evicted it",
		Fix:     "Request what it uses",
	})
	CauseNodeShutdown = diagnosis.Declare(diagnosis.Declaration{
		ID: "node-shutdown", Area: diagnosis.Stopping, Verdict: diagnosis.Failing, Final: true,
		Meaning: "Its node shut down",
		Fix:     "Replace the pod",
	})
)

// stopReason returns why the node, or the garbage collector in its place, ended the pod.
func stopReason(p *evidence.Subject) (source diagnosis.Source, reason, message string) {
	c := podfacts.Condition(p.Pod, corev1.DisruptionTarget)
	if p.Status.Reason != "" {
		return diagnosis.SourceStatus, p.Status.Reason, p.Status.Message
	}
	if c.Status == corev1.ConditionTrue && (c.Reason == corev1.PodReasonTerminationByKubelet ||
		c.Reason == "DeletionByPodGC") {
		return diagnosis.SourceStatus, c.Reason, c.Message
	}
	// An evicted process that exits 0 leaves the pod Succeeded, and only the event tells.
	if e, ok := p.Events.WithReason("Evicted").Newest(); ok && podfacts.Ended(p.Pod) && !announcesEviction(e) {
		return diagnosis.SourceEvent, e.Reason, e.Message
	}
	return "", "", ""
}

// StoppedByNode explains evictions, deadlines and shutdowns, whose exit codes mean nothing.
func StoppedByNode(p *evidence.Subject) []diagnosis.Finding {
	source, reason, message := stopReason(p)
	node := p.Spec.NodeName
	evicted := reason == "Evicted" || reason == corev1.PodReasonTerminationByKubelet
	var f diagnosis.Finding
	switch {
	case reason == "DeletionByPodGC":
		f = diagnosis.Found(diagnosis.CauseNodeGone, "node %s was removed while the pod was on it", node).Try(getNodes)
		f = roots.In(f, evidence.NodeKey(node), "node %s was removed", node)
	case reason == "DeadlineExceeded":
		f = diagnosis.Found(CauseDeadlineExceeded, "stopped after its activeDeadlineSeconds")
		if seconds := p.Spec.ActiveDeadlineSeconds; seconds != nil {
			f = f.Adding(" of ", fmt.Sprint(*seconds))
		}
		f = f.Saying(reason).Try(p.OnPod("vk", "pod", "timeline", p.Name))
	case reason == "NodeShutdown", reason == "Shutdown", reason != "" && errtext.Mentions(message, "node shutdown"):
		f = diagnosis.Found(CauseNodeShutdown, "stopped because node %s shut down", node).
			Saying(trimSentence(strings.TrimPrefix(message, "Pod was rejected: "))).Try(p.DescribeNode())
		f = roots.In(f, evidence.NodeKey(node), "node %s shut down", node)
	case evicted && errtext.Mentions(message, "ephemeral local storage usage exceeds", "Usage of EmptyDir volume",
		"local ephemeral storage limit"):
		return diagnosis.Found(CauseEvictedStorageLimit, "evicted for using more storage than it may").
			Saying(trimSentence(message)).
			Becausef(source, "Evicted; phase %s", p.Status.Phase).Try(p.ShowField(".spec.containers[*].resources")).Alone()
	case evicted:
		first, _, _ := strings.Cut(message, ". ")
		f = diagnosis.Found(CauseEvictedNodePressure, "evicted by node %s", node).Saying(trimSentence(message)).
			Try(p.DescribeNode())
		f = roots.In(f, evidence.NodeKey(node), "node %s evicted pods: %s", node, trimSentence(first))
	default:
		return nil
	}
	return f.Because(source, text.Labelled(reason, message)).Alone()
}

var getNodes = diagnosis.Kubectl("", "get", "nodes")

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
		const basis = "Ready is False although the containers are reported ready, which is how the node controller marks a lost node's pods"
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
