package lifecycle

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// teardownAllowance is how long after its deadline a healthy kubelet may still be cleaning up.
const teardownAllowance = 10 * time.Second

func deletion(p *subject) []Finding {
	if p.DeletionTimestamp == nil {
		return nil
	}
	f := deletionState(p)
	if preempted := preemption(p); preempted != nil {
		if f.Cause == CauseTerminatingGracePeriod {
			return one(preempted[0].because(SourceStatus, f.Summary))
		}
		return append(preempted, f)
	}
	if c := podfacts.Condition(p.Pod, corev1.DisruptionTarget); c.Status == corev1.ConditionTrue {
		f = f.because(SourceStatus, labelled(c.Reason, c.Message))
	}
	return one(f)
}

func deletionState(p *subject) Finding {
	grace := ptr.Deref(p.DeletionGracePeriodSeconds, 0)
	deadline := p.DeletionTimestamp.Time
	nodeLost := nodeDown(p.node) || p.nodeAbsent()
	switch {
	case grace == 0 && len(p.Finalizers) > 0:
		return heldByFinalizer(p)
	case p.now.Before(deadline) && (p.nodeAbsent() || nodeReadiness(p.node).Status == corev1.ConditionUnknown):
		// A node that is merely not ready still stops its pods. One that is silent does not.
		f := newFinding(CauseTerminatingNodeUnreachable, "being deleted, but node %s is not there to stop the pod", p.Spec.NodeName)
		return p.withNodeState(f).try(p.nodeCommand())
	case p.now.Before(deadline), !nodeLost && p.now.Before(deadline.Add(teardownAllowance)):
		return withinGracePeriod(p, grace)
	case nodeLost, p.node == nil && podfacts.Condition(p.Pod, corev1.DisruptionTarget).Reason == "DeletionByTaintManager":
		f := newFinding(CauseTerminatingNodeUnreachable, "deletion is %s overdue because node %s cannot confirm that the pod has stopped",
			span(deadline, p.now), p.Spec.NodeName)
		return p.withNodeState(f).try(p.nodeCommand())
	}
	return overdueOnLiveNode(p)
}

func heldByFinalizer(p *subject) Finding {
	return newFinding(CauseTerminatingFinalizer, "deleted %s ago, but held by finalizer %s",
		span(p.DeletionTimestamp.Time, p.now), strings.Join(p.Finalizers, ", ")).
		becausef(SourceStatus, "phase %s; only the controller that set a finalizer should remove it", p.Status.Phase).
		try(p.kubectl("get", "pod", p.Name, "-o", "yaml", "--show-managed-fields"))
}

func withinGracePeriod(p *subject, grace int64) Finding {
	f := newFinding(CauseTerminatingGracePeriod, "being deleted, with %s left of its %ds grace period",
		span(p.now, p.DeletionTimestamp.Time), grace)
	for _, c := range containersOf(p.Pod) {
		if c.State.Running == nil {
			continue
		}
		if c.spec.Lifecycle != nil && c.spec.Lifecycle.PreStop != nil {
			f = f.becausef(SourceStatus, "%s still runs; it has a preStop hook", c)
		} else {
			f = f.becausef(SourceStatus, "%s still runs", c)
		}
	}
	if nodeDown(p.node) {
		f = p.withNodeState(f)
	}
	return f.citingNewest(p.events.reason("FailedPreStopHook")).try(p.kubectl("vk", "pod", "wait", p.Name, "--for", "deleted"))
}

func overdueOnLiveNode(p *subject) Finding {
	overdue := span(p.DeletionTimestamp.Time, p.now)
	ended := podfacts.Ended(p.Pod) || !slices.ContainsFunc(containersOf(p.Pod), func(c container) bool { return c.State.Terminated == nil })
	claims := claimNames(p.Pod)
	switch {
	case ended && len(p.Finalizers) > 0:
		return heldByFinalizer(p)
	case ended && len(claims) > 0:
		return newFinding(CauseTerminatingVolume, "deletion is %s overdue, probably because node %s cannot unmount claim %s",
			overdue, p.Spec.NodeName, few(claims)).
			because(SourceStatus, "all containers have ended and no finalizer remains; only the kubelet's log reports a failed unmount").
			try(p.nodeLogCommand())
	}
	f := newFinding(CauseTerminatingStuckOnNode, "deletion is %s overdue: node %s has not finished stopping the pod", overdue, p.Spec.NodeName)
	for _, c := range containersOf(p.Pod) {
		if pull, ok := p.pullUnderWay(c); ok {
			f = f.citing(pull).because(SourceEvent, "an image pull that hangs blocks the deletion")
		} else if c.State.Running != nil {
			f = f.becausef(SourceStatus, "%s still runs", c)
		}
	}
	return f.citingNewest(p.events.reason("FailedKillPod", "FailedPreStopHook", "ProviderDeleteFailed")).try(p.nodeLogCommand())
}

func preemption(p *subject) []Finding {
	c := podfacts.Condition(p.Pod, corev1.DisruptionTarget)
	switch {
	case c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler:
		return one(newFinding(CausePreempted, "the scheduler took its place on node %s for a pod of higher priority than %d",
			p.Spec.NodeName, ptr.Deref(p.Spec.Priority, 0)).
			because(SourceStatus, labelled(c.Reason, c.Message)).
			citingNewest(p.events.reason("Preempted")).
			try(kubectl("", "get", "pods", "-A", "--field-selector", "spec.nodeName="+p.Spec.NodeName, "--sort-by", ".spec.priority")))
	case p.Status.Reason == "Preempting":
		return one(newFinding(CausePreempted, "node %s stopped it to admit a critical pod", p.Spec.NodeName).
			because(SourceStatus, labelled(p.Status.Reason, p.Status.Message)).try(p.describeNode()))
	}
	return nil
}
