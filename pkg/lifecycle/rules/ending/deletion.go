package ending

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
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

func Deletion(p *evidence.Subject) []diagnosis.Finding {
	if p.DeletionTimestamp == nil {
		return nil
	}
	f := deletionState(p)
	if preempted := Preemption(p); preempted != nil {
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

func deletionState(p *evidence.Subject) diagnosis.Finding {
	grace := ptr.Deref(p.DeletionGracePeriodSeconds, 0)
	deadline := p.DeletionTimestamp.Time
	nodeLost := evidence.NodeDown(p.Node) || p.NodeAbsent()
	switch {
	case grace == 0 && len(p.Finalizers) > 0:
		return heldByFinalizer(p)
	case p.Now.Before(deadline) && (p.NodeAbsent() || evidence.NodeReadiness(p.Node).Status == corev1.ConditionUnknown):
		// A node that is merely not ready still stops its pods. One that is silent does not.
		f := diagnosis.Found(CauseTerminatingNodeUnreachable, "being deleted, but node %s is not there to stop the pod", p.Spec.NodeName)
		return p.WithNodeState(f).Try(p.NodeCommand())
	case p.Now.Before(deadline), !nodeLost && p.Now.Before(deadline.Add(teardownAllowance)):
		return withinGracePeriod(p, grace)
	case nodeLost, p.Node == nil && podfacts.Condition(p.Pod, corev1.DisruptionTarget).Reason == "DeletionByTaintManager":
		f := diagnosis.Found(CauseTerminatingNodeUnreachable, "deletion is %s overdue because node %s cannot confirm that the pod has stopped",
			evidence.Span(deadline, p.Now), p.Spec.NodeName)
		return p.WithNodeState(f).Try(p.NodeCommand())
	}
	return overdueOnLiveNode(p)
}

func heldByFinalizer(p *evidence.Subject) diagnosis.Finding {
	return diagnosis.Found(CauseTerminatingFinalizer, "deleted %s ago, but held by finalizer %s",
		evidence.Span(p.DeletionTimestamp.Time, p.Now), strings.Join(p.Finalizers, ", ")).
		Becausef(diagnosis.SourceStatus, "phase %s; only the controller that set a finalizer should remove it", p.Status.Phase).
		Try(p.OnPod("get", "pod", p.Name, "-o", "yaml", "--show-managed-fields"))
}

func withinGracePeriod(p *evidence.Subject, grace int64) diagnosis.Finding {
	f := diagnosis.Found(CauseTerminatingGracePeriod, "being deleted, with %s left of its %ds grace period",
		evidence.Span(p.Now, p.DeletionTimestamp.Time), grace)
	for _, c := range evidence.ContainersOf(p.Pod) {
		if c.State.Running == nil {
			continue
		}
		if c.Spec.Lifecycle != nil && c.Spec.Lifecycle.PreStop != nil {
			f = f.Becausef(diagnosis.SourceStatus, "%s still runs; it has a preStop hook", c)
		} else {
			f = f.Becausef(diagnosis.SourceStatus, "%s still runs", c)
		}
	}
	if evidence.NodeDown(p.Node) {
		f = p.WithNodeState(f)
	}
	return f.Citing(p.Events.WithReason("FailedPreStopHook").NewestEvidence()).Try(p.OnPod("vk", "pod", "wait", p.Name, "--for", "deleted"))
}

func overdueOnLiveNode(p *evidence.Subject) diagnosis.Finding {
	overdue := evidence.Span(p.DeletionTimestamp.Time, p.Now)
	ended := podfacts.Ended(p.Pod) || !slices.ContainsFunc(evidence.ContainersOf(p.Pod), func(c evidence.Container) bool { return c.State.Terminated == nil })
	claims := evidence.ClaimNames(p.Pod)
	switch {
	case ended && len(p.Finalizers) > 0:
		return heldByFinalizer(p)
	case ended && len(claims) > 0:
		return diagnosis.Found(CauseTerminatingVolume, "deletion is %s overdue, probably because node %s cannot unmount claim %s",
			overdue, p.Spec.NodeName, text.Few(claims)).
			Because(diagnosis.SourceStatus, "all containers have ended and no finalizer remains; only the kubelet's log reports a failed unmount").
			Try(p.NodeLogCommand())
	}
	f := diagnosis.Found(CauseTerminatingStuckOnNode, "deletion is %s overdue: node %s has not finished stopping the pod", overdue, p.Spec.NodeName)
	for _, c := range evidence.ContainersOf(p.Pod) {
		if pull, ok := p.PullUnderWay(c); ok {
			f = f.Citing(pull.Evidence()).Because(diagnosis.SourceEvent, "an image pull that hangs blocks the deletion")
		} else if c.State.Running != nil {
			f = f.Becausef(diagnosis.SourceStatus, "%s still runs", c)
		}
	}
	return f.Citing(p.Events.WithReason("FailedKillPod", "FailedPreStopHook", "ProviderDeleteFailed").NewestEvidence()).Try(p.NodeLogCommand())
}

func Preemption(p *evidence.Subject) []diagnosis.Finding {
	c := podfacts.Condition(p.Pod, corev1.DisruptionTarget)
	switch {
	case c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler:
		return diagnosis.Found(CausePreempted, "the scheduler took its place on node %s for a pod of higher priority than %d",
			p.Spec.NodeName, ptr.Deref(p.Spec.Priority, 0)).
			Because(diagnosis.SourceStatus, text.Labelled(c.Reason, c.Message)).
			Citing(p.Events.WithReason("Preempted").NewestEvidence()).
			Try(diagnosis.Kubectl("", "get", "pods", "-A", "--field-selector", "spec.nodeName="+p.Spec.NodeName, "--sort-by", ".spec.priority")).Alone()
	case p.Status.Reason == "Preempting":
		return diagnosis.Found(CausePreempted, "node %s stopped it to admit a critical pod", p.Spec.NodeName).
			Because(diagnosis.SourceStatus, text.Labelled(p.Status.Reason, p.Status.Message)).Try(p.DescribeNode()).Alone()
	}
	return nil
}
