package lifecycle

import (
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// rejection explains a pod that the kubelet refused. A restarted kubelet admits its pods again,
// so this can also end a pod that ran.
func rejection(p *subject) []Finding {
	if p.Status.Phase != corev1.PodFailed {
		return nil
	}
	reason := p.Status.Reason
	message, rejected := strings.CutPrefix(p.Status.Message, "Pod was rejected: ")
	cause, next := CauseAdmissionOther, p.describeNode()
	switch {
	case strings.HasPrefix(reason, "OutOf"):
		cause = CauseAdmissionOutOfResource
	case reason == "NodeAffinity":
		cause, next = CauseAdmissionNodeAffinity, kubectl("", "get", "node", p.Spec.NodeName, "--show-labels")
	case reason == "SysctlForbidden":
		cause, next = CauseAdmissionSysctl, p.showField(".spec.securityContext.sysctls")
	case reason == "UnexpectedAdmissionError" && mentions(message, "device", "Allocate failed", "plugin") && !mentions(message, "cpus", "memorymanager"):
		cause = CauseAdmissionDevice
	case reason == "Evicted" && mentions(message, "node had condition") && !podfacts.Holds(p.Pod, corev1.DisruptionTarget):
		cause = CauseAdmissionNodePressure
	case reason == "NodeShutdown", !rejected && reason != "UnexpectedAdmissionError":
		return nil
	}
	f := newFinding(cause, "node %s refused the pod: %s", p.Spec.NodeName, trimSentence(message)).
		becausef(SourceStatus, "phase Failed, reason %s", reason)
	if cause == CauseAdmissionNodeAffinity && p.node != nil {
		f = f.because(SourceNode, explainAffinity(p.Pod, []*corev1.Node{p.node}))
	}
	for _, c := range containersOf(p.Pod) {
		if run := c.State.Terminated; run != nil && run.StartedAt.Unix() > 0 {
			f = f.becausef(SourceStatus, "%s had been running: a kubelet that restarts admits its pods again", c)
			break
		}
	}
	return one(f.try(next))
}

// stoppedByNode explains evictions, deadlines and shutdowns, whose exit codes mean nothing.
func stoppedByNode(p *subject) []Finding {
	reason, message := p.Status.Reason, p.Status.Message
	source := SourceStatus
	disruption := podfacts.Condition(p.Pod, corev1.DisruptionTarget)
	if reason == "" && disruption.Status == corev1.ConditionTrue && disruption.Reason == corev1.PodReasonTerminationByKubelet {
		reason, message = disruption.Reason, disruption.Message
	}
	// An evicted process that exits 0 leaves the pod Succeeded, and only the event tells.
	if e, ok := p.events.reason("Evicted").newest(); ok && reason == "" && podfacts.Ended(p.Pod) && !mentions(e.message, "descheduler", "Evicted pod") {
		reason, message, source = e.reason, e.message, SourceEvent
	}
	evicted := reason == "Evicted" || reason == corev1.PodReasonTerminationByKubelet
	var f Finding
	switch {
	case reason == "" && disruption.Status == corev1.ConditionTrue && disruption.Reason == "DeletionByPodGC":
		reason, message = disruption.Reason, disruption.Message
		f = newFinding(CauseNodeGone, "node %s was removed while the pod was on it", p.Spec.NodeName).try(kubectl("", "get", "nodes"))
	case reason == "DeadlineExceeded":
		f = newFinding(CauseDeadlineExceeded, "stopped after its activeDeadlineSeconds of %d", ptr.Deref(p.Spec.ActiveDeadlineSeconds, 0)).
			try(p.kubectl("vk", "pod", "timeline", p.Name))
	case reason == "NodeShutdown", reason == "Shutdown", reason != "" && mentions(message, "node shutdown"):
		f = newFinding(CauseNodeShutdown, "stopped because node %s shut down", p.Spec.NodeName).try(p.describeNode())
	case evicted && mentions(message, "ephemeral local storage usage exceeds", "Usage of EmptyDir volume", "local ephemeral storage limit"):
		return one(newFinding(CauseEvictedStorageLimit, "evicted for using more storage than it may: %s", trimSentence(message)).
			becausef(source, "Evicted; phase %s", p.Status.Phase).try(p.showField(".spec.containers[*].resources")))
	case evicted:
		first, _, _ := strings.Cut(message, ". ")
		f = newFinding(CauseEvictedNodePressure, "evicted by node %s: %s", p.Spec.NodeName, trimSentence(first)).try(p.describeNode())
	default:
		return nil
	}
	return one(f.because(source, labelled(reason, message)))
}

// nodeHealth comes before the container rules because a dead node's statuses are frozen.
func nodeHealth(p *subject) []Finding {
	if p.Spec.NodeName == "" || podfacts.Ended(p.Pod) {
		return nil
	}
	f := newFinding(CauseNodeNotReady, "node %s is not ready, so the pod's status may be out of date", p.Spec.NodeName)
	switch {
	case nodeDown(p.node):
		return one(p.withNodeState(f).try(p.nodeCommand()))
	case p.node != nil:
		return nil
	case p.Status.Reason == "NodeLost":
		return one(f.because(SourceStatus, labelled(p.Status.Reason, p.Status.Message)).try(p.describeNode()))
	case markedByNodeController(p.Pod) && !p.nodeAbsent():
		return one(f.because(SourceStatus, "Ready is False although the containers are reported ready, which is how the node controller marks a lost node's pods").
			citingNewest(p.events.reason("NodeNotReady")).try(p.describeNode()))
	}
	return nil
}

func markedByNodeController(pod *corev1.Pod) bool {
	ready := podfacts.Condition(pod, corev1.PodReady)
	return ready.Status == corev1.ConditionFalse && ready.Reason != "ReadinessGatesNotReady" &&
		podfacts.Holds(pod, corev1.ContainersReady) && len(unmetGates(pod)) == 0
}

func nodeReadiness(node *corev1.Node) corev1.NodeCondition {
	if node != nil {
		for _, c := range node.Status.Conditions {
			if c.Type == corev1.NodeReady {
				return c
			}
		}
	}
	return corev1.NodeCondition{}
}

func nodeDown(node *corev1.Node) bool {
	status := nodeReadiness(node).Status
	return status == corev1.ConditionFalse || status == corev1.ConditionUnknown
}

// nodeAbsent is false for a pod that is gone, since its node may have outlived it.
func (p *subject) nodeAbsent() bool {
	return p.gone.IsZero() && p.snapshot.absent[objectKey{kind: "Node", name: p.Spec.NodeName}]
}

func (p *subject) withNodeState(f Finding) Finding {
	if p.nodeAbsent() {
		return f.becausef(SourceNode, "node %s no longer exists", p.Spec.NodeName)
	}
	if c := nodeReadiness(p.node); c.Status != "" {
		f = f.becausef(SourceNode, "Ready=%s for %s: %s", c.Status, span(c.LastTransitionTime.Time, p.now), labelled(c.Reason, c.Message))
	}
	// A healthy node's lastHeartbeatTime can be minutes old; its Lease is not.
	if lease := lookup[*coordinationv1.Lease](p.snapshot, "Lease", corev1.NamespaceNodeLease, p.Spec.NodeName); lease != nil && lease.Spec.RenewTime != nil {
		f = f.becausef(SourceNode, "last heartbeat %s ago", span(lease.Spec.RenewTime.Time, p.now))
	}
	return f
}

func (p *subject) nodeCommand() string {
	if p.onVirtualNode() {
		return kubectl("", "vk", "doctor", p.Spec.NodeName)
	}
	return p.describeNode()
}

func (p *subject) nodeLogCommand() string {
	if p.onVirtualNode() {
		return kubectl("", "vk", "logs", p.Spec.NodeName)
	}
	return p.kubectl("vk", "pod", "dump", p.Name, "--dir", "pod-dump")
}

func trimSentence(text string) string { return strings.TrimRight(text, ". ") }
