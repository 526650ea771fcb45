package ending

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/scheduling"
)

// The causes that the rules in this file find.
var (
	CauseAdmissionOutOfResource = diagnosis.Declare(diagnosis.Declaration{
		ID: "admission-out-of-resource", Area: diagnosis.Admission, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The node had no room",
		Fix:     "Do not set `nodeName`; lower the requests",
	})
	CauseAdmissionNodeAffinity = diagnosis.Declare(diagnosis.Declaration{
		ID: "admission-node-affinity", Area: diagnosis.Admission, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The node's labels do not match",
		Fix:     "Correct the labels, and replace the pod",
	})
	CauseAdmissionSysctl = diagnosis.Declare(diagnosis.Declaration{
		ID: "admission-sysctl", Area: diagnosis.Admission, Verdict: diagnosis.Failing, Final: true,
		Meaning: "A sysctl is not allowed",
		Fix:     "Drop it, or add it to the kubelet's `allowedUnsafeSysctls`",
	})
	CauseAdmissionDevice = diagnosis.Declare(diagnosis.Declaration{
		ID: "admission-device", Area: diagnosis.Admission, Verdict: diagnosis.Failing, Final: true,
		Meaning: "A device plugin had no healthy device",
		Fix:     "Bring the plugin up, and replace the pod",
	})
	CauseAdmissionNodePressure = diagnosis.Declare(diagnosis.Declaration{
		ID: "admission-node-pressure", Area: diagnosis.Admission, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The node was short of disk, memory or process ids",
		Fix:     "Relieve the node, and replace the pod",
	})
	CauseAdmissionOther = diagnosis.Declare(diagnosis.Declaration{
		ID: "admission-other", Area: diagnosis.Admission, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The kubelet gave another reason",
		Fix:     "Read its message in the summary",
	})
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

// Rejection explains a pod that the kubelet refused. A restarted kubelet admits its pods again,
// so this can also end a pod that ran.
func Rejection(p *evidence.Subject) []diagnosis.Finding {
	if p.Status.Phase != corev1.PodFailed {
		return nil
	}
	reason := p.Status.Reason
	message, rejected := strings.CutPrefix(p.Status.Message, "Pod was rejected: ")
	cause, next := CauseAdmissionOther, p.DescribeNode()
	switch {
	case strings.HasPrefix(reason, "OutOf"):
		cause = CauseAdmissionOutOfResource
	case reason == "NodeAffinity":
		cause, next = CauseAdmissionNodeAffinity, diagnosis.Kubectl("", "get", "node", p.Spec.NodeName, "--show-labels")
	case reason == "SysctlForbidden":
		cause, next = CauseAdmissionSysctl, p.ShowField(".spec.securityContext.sysctls")
	case reason == "UnexpectedAdmissionError" && errtext.Mentions(message, "device", "Allocate failed", "plugin") && !errtext.Mentions(message, "cpus", "memorymanager"):
		cause = CauseAdmissionDevice
	case reason == "Evicted" && errtext.Mentions(message, "node had condition") && !podfacts.Holds(p.Pod, corev1.DisruptionTarget):
		cause = CauseAdmissionNodePressure
	case reason == "NodeShutdown", !rejected && reason != "UnexpectedAdmissionError":
		return nil
	}
	f := diagnosis.Found(cause, "node %s refused the pod: %s", p.Spec.NodeName, trimSentence(message)).
		Becausef(diagnosis.SourceStatus, "phase Failed, reason %s", reason)
	if cause == CauseAdmissionNodeAffinity && p.Node != nil {
		f = f.Because(diagnosis.SourceNode, scheduling.ExplainAffinity(p.Pod, []*corev1.Node{p.Node}))
	}
	for _, c := range evidence.ContainersOf(p.Pod) {
		if run := c.State.Terminated; run != nil && run.StartedAt.Unix() > 0 {
			f = f.Becausef(diagnosis.SourceStatus, "%s had been running: a kubelet that restarts admits its pods again", c)
			break
		}
	}
	return f.Try(next).Alone()
}

// StoppedByNode explains evictions, deadlines and shutdowns, whose exit codes mean nothing.
func StoppedByNode(p *evidence.Subject) []diagnosis.Finding {
	reason, message := p.Status.Reason, p.Status.Message
	source := diagnosis.SourceStatus
	disruption := podfacts.Condition(p.Pod, corev1.DisruptionTarget)
	if reason == "" && disruption.Status == corev1.ConditionTrue && disruption.Reason == corev1.PodReasonTerminationByKubelet {
		reason, message = disruption.Reason, disruption.Message
	}
	// An evicted process that exits 0 leaves the pod Succeeded, and only the event tells.
	if e, ok := p.Events.WithReason("Evicted").Newest(); ok && reason == "" && podfacts.Ended(p.Pod) && !errtext.Mentions(e.Message, "descheduler", "Evicted pod") {
		reason, message, source = e.Reason, e.Message, diagnosis.SourceEvent
	}
	evicted := reason == "Evicted" || reason == corev1.PodReasonTerminationByKubelet
	var f diagnosis.Finding
	switch {
	case reason == "" && disruption.Status == corev1.ConditionTrue && disruption.Reason == "DeletionByPodGC":
		reason, message = disruption.Reason, disruption.Message
		f = diagnosis.Found(diagnosis.CauseNodeGone, "node %s was removed while the pod was on it", p.Spec.NodeName).Try(diagnosis.Kubectl("", "get", "nodes"))
	case reason == "DeadlineExceeded":
		f = diagnosis.Found(CauseDeadlineExceeded, "stopped after its activeDeadlineSeconds of %d", ptr.Deref(p.Spec.ActiveDeadlineSeconds, 0)).
			Try(p.OnPod("vk", "pod", "timeline", p.Name))
	case reason == "NodeShutdown", reason == "Shutdown", reason != "" && errtext.Mentions(message, "node shutdown"):
		f = diagnosis.Found(CauseNodeShutdown, "stopped because node %s shut down", p.Spec.NodeName).Try(p.DescribeNode())
	case evicted && errtext.Mentions(message, "ephemeral local storage usage exceeds", "Usage of EmptyDir volume", "local ephemeral storage limit"):
		return diagnosis.Found(CauseEvictedStorageLimit, "evicted for using more storage than it may: %s", trimSentence(message)).
			Becausef(source, "Evicted; phase %s", p.Status.Phase).Try(p.ShowField(".spec.containers[*].resources")).Alone()
	case evicted:
		first, _, _ := strings.Cut(message, ". ")
		f = diagnosis.Found(CauseEvictedNodePressure, "evicted by node %s: %s", p.Spec.NodeName, trimSentence(first)).Try(p.DescribeNode())
	default:
		return nil
	}
	return f.Because(source, text.Labelled(reason, message)).Alone()
}

// NodeHealth comes before the container rules because a dead node's statuses are frozen.
func NodeHealth(p *evidence.Subject) []diagnosis.Finding {
	if p.Spec.NodeName == "" || podfacts.Ended(p.Pod) {
		return nil
	}
	f := diagnosis.Found(diagnosis.CauseNodeNotReady, "node %s is not ready, so the pod's status may be out of date", p.Spec.NodeName)
	switch {
	case evidence.NodeDown(p.Node):
		return p.WithNodeState(f).Try(p.NodeCommand()).Alone()
	case p.Node != nil:
		return nil
	case p.Status.Reason == "NodeLost":
		return f.Because(diagnosis.SourceStatus, text.Labelled(p.Status.Reason, p.Status.Message)).Try(p.DescribeNode()).Alone()
	case markedByNodeController(p.Pod) && !p.NodeAbsent():
		return f.Because(diagnosis.SourceStatus, "Ready is False although the containers are reported ready, which is how the node controller marks a lost node's pods").
			Citing(p.Events.WithReason("NodeNotReady").NewestEvidence()).Try(p.DescribeNode()).Alone()
	}
	return nil
}

func markedByNodeController(pod *corev1.Pod) bool {
	ready := podfacts.Condition(pod, corev1.PodReady)
	return ready.Status == corev1.ConditionFalse && ready.Reason != "ReadinessGatesNotReady" &&
		podfacts.Holds(pod, corev1.ContainersReady) && len(evidence.UnmetGates(pod)) == 0
}

func trimSentence(text string) string { return strings.TrimRight(text, ". ") }
