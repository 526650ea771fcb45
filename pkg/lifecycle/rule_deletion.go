package lifecycle

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// The causes that the rules in this file find.
var (
	CausePreempted = diagnosis.Declare(diagnosis.Declaration{
		ID: "preempted", Area: diagnosis.Stopping, Verdict: diagnosis.Failing, Final: true,
		Meaning: "A pod of higher priority took its place",
		Fix:     "Raise its priority, or add capacity",
	})
	CauseTerminatingGracePeriod = diagnosis.Declare(diagnosis.Declaration{
		ID: "terminating-grace-period", Area: diagnosis.Deletion, Verdict: diagnosis.Waiting,
		Meaning: "Its grace period runs",
		Fix:     "Wait; handle SIGTERM to stop sooner",
	})
	CauseTerminatingFinalizer = diagnosis.Declare(diagnosis.Declaration{
		ID: "terminating-finalizer", Area: diagnosis.Deletion, Verdict: diagnosis.Failing,
		Meaning: "A finalizer holds it",
		Fix:     "Repair the controller that owns the finalizer",
	})
	CauseTerminatingNodeUnreachable = diagnosis.Declare(diagnosis.Declaration{
		ID: "terminating-node-unreachable", Area: diagnosis.Deletion, Verdict: diagnosis.Failing,
		Meaning: "Its node cannot confirm that it stopped",
		Fix:     "Bring the node back, or remove it once you know that it is off",
	})
	CauseTerminatingVolume = diagnosis.Declare(diagnosis.Declaration{
		ID: "terminating-volume", Area: diagnosis.Deletion, Verdict: diagnosis.Failing,
		Meaning: "Inferred: a volume cannot be unmounted",
		Fix:     "Look for `UnmountVolume` in the kubelet's log",
	})
	CauseTerminatingStuckOnNode = diagnosis.Declare(diagnosis.Declaration{
		ID: "terminating-stuck-on-node", Area: diagnosis.Deletion, Verdict: diagnosis.Failing,
		Meaning: "A ready node has not stopped it in time",
		Fix:     "Check the runtime, and for a pull that hangs",
	})
)

// teardownAllowance is how long after its deadline a healthy kubelet may still be cleaning up.
const teardownAllowance = 10 * time.Second

func deletion(p *subject) []diagnosis.Finding {
	if p.DeletionTimestamp == nil {
		return nil
	}
	f := deletionState(p)
	if preempted := preemption(p); preempted != nil {
		if f.Cause == CauseTerminatingGracePeriod {
			return preempted[0].Because(diagnosis.SourceStatus, f.Summary).Alone()
		}
		return append(preempted, f)
	}
	if c := podfacts.Condition(p.Pod, corev1.DisruptionTarget); c.Status == corev1.ConditionTrue {
		f = f.Because(diagnosis.SourceStatus, text.Labelled(c.Reason, c.Message))
	}
	return f.Alone()
}

func deletionState(p *subject) diagnosis.Finding {
	grace := ptr.Deref(p.DeletionGracePeriodSeconds, 0)
	deadline := p.DeletionTimestamp.Time
	nodeLost := nodeDown(p.node) || p.nodeAbsent()
	switch {
	case grace == 0 && len(p.Finalizers) > 0:
		return heldByFinalizer(p)
	case p.now.Before(deadline) && (p.nodeAbsent() || nodeReadiness(p.node).Status == corev1.ConditionUnknown):
		// A node that is merely not ready still stops its pods. One that is silent does not.
		f := diagnosis.Found(CauseTerminatingNodeUnreachable, "being deleted, but node %s is not there to stop the pod", p.Spec.NodeName)
		return p.withNodeState(f).Try(p.nodeCommand())
	case p.now.Before(deadline), !nodeLost && p.now.Before(deadline.Add(teardownAllowance)):
		return withinGracePeriod(p, grace)
	case nodeLost, p.node == nil && podfacts.Condition(p.Pod, corev1.DisruptionTarget).Reason == "DeletionByTaintManager":
		f := diagnosis.Found(CauseTerminatingNodeUnreachable, "deletion is %s overdue because node %s cannot confirm that the pod has stopped",
			span(deadline, p.now), p.Spec.NodeName)
		return p.withNodeState(f).Try(p.nodeCommand())
	}
	return overdueOnLiveNode(p)
}

func heldByFinalizer(p *subject) diagnosis.Finding {
	return diagnosis.Found(CauseTerminatingFinalizer, "deleted %s ago, but held by finalizer %s",
		span(p.DeletionTimestamp.Time, p.now), strings.Join(p.Finalizers, ", ")).
		Becausef(diagnosis.SourceStatus, "phase %s; only the controller that set a finalizer should remove it", p.Status.Phase).
		Try(p.onPod("get", "pod", p.Name, "-o", "yaml", "--show-managed-fields"))
}

func withinGracePeriod(p *subject, grace int64) diagnosis.Finding {
	f := diagnosis.Found(CauseTerminatingGracePeriod, "being deleted, with %s left of its %ds grace period",
		span(p.now, p.DeletionTimestamp.Time), grace)
	for _, c := range containersOf(p.Pod) {
		if c.State.Running == nil {
			continue
		}
		if c.spec.Lifecycle != nil && c.spec.Lifecycle.PreStop != nil {
			f = f.Becausef(diagnosis.SourceStatus, "%s still runs; it has a preStop hook", c)
		} else {
			f = f.Becausef(diagnosis.SourceStatus, "%s still runs", c)
		}
	}
	if nodeDown(p.node) {
		f = p.withNodeState(f)
	}
	return f.Citing(p.events.reason("FailedPreStopHook").newestEvidence()).Try(p.onPod("vk", "pod", "wait", p.Name, "--for", "deleted"))
}

func overdueOnLiveNode(p *subject) diagnosis.Finding {
	overdue := span(p.DeletionTimestamp.Time, p.now)
	ended := podfacts.Ended(p.Pod) || !slices.ContainsFunc(containersOf(p.Pod), func(c container) bool { return c.State.Terminated == nil })
	claims := claimNames(p.Pod)
	switch {
	case ended && len(p.Finalizers) > 0:
		return heldByFinalizer(p)
	case ended && len(claims) > 0:
		return diagnosis.Found(CauseTerminatingVolume, "deletion is %s overdue, probably because node %s cannot unmount claim %s",
			overdue, p.Spec.NodeName, text.Few(claims)).
			Because(diagnosis.SourceStatus, "all containers have ended and no finalizer remains; only the kubelet's log reports a failed unmount").
			Try(p.nodeLogCommand())
	}
	f := diagnosis.Found(CauseTerminatingStuckOnNode, "deletion is %s overdue: node %s has not finished stopping the pod", overdue, p.Spec.NodeName)
	for _, c := range containersOf(p.Pod) {
		if pull, ok := p.pullUnderWay(c); ok {
			f = f.Citing(pull.evidence()).Because(diagnosis.SourceEvent, "an image pull that hangs blocks the deletion")
		} else if c.State.Running != nil {
			f = f.Becausef(diagnosis.SourceStatus, "%s still runs", c)
		}
	}
	return f.Citing(p.events.reason("FailedKillPod", "FailedPreStopHook", "ProviderDeleteFailed").newestEvidence()).Try(p.nodeLogCommand())
}

func preemption(p *subject) []diagnosis.Finding {
	c := podfacts.Condition(p.Pod, corev1.DisruptionTarget)
	switch {
	case c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler:
		return diagnosis.Found(CausePreempted, "the scheduler took its place on node %s for a pod of higher priority than %d",
			p.Spec.NodeName, ptr.Deref(p.Spec.Priority, 0)).
			Because(diagnosis.SourceStatus, text.Labelled(c.Reason, c.Message)).
			Citing(p.events.reason("Preempted").newestEvidence()).
			Try(diagnosis.Kubectl("", "get", "pods", "-A", "--field-selector", "spec.nodeName="+p.Spec.NodeName, "--sort-by", ".spec.priority")).Alone()
	case p.Status.Reason == "Preempting":
		return diagnosis.Found(CausePreempted, "node %s stopped it to admit a critical pod", p.Spec.NodeName).
			Because(diagnosis.SourceStatus, text.Labelled(p.Status.Reason, p.Status.Message)).Try(p.describeNode()).Alone()
	}
	return nil
}
