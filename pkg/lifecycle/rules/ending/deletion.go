package ending

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// The causes of a pod that is being deleted.
var (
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

const (
	// teardownAllowance is how long after its deadline a healthy kubelet may still be cleaning up.
	teardownAllowance = 10 * time.Second
	// finalizerAllowance is how long a finalizer of an evicted pod is not yet the greater news.
	finalizerAllowance = time.Minute
)

// Deletion is the rule for a pod that is being deleted.
func Deletion(p *evidence.Subject) []diagnosis.Finding {
	if p.DeletionTimestamp == nil {
		return nil
	}
	f := deletionState(p)
	onTime := f.Cause == CauseTerminatingGracePeriod ||
		f.Cause == CauseTerminatingFinalizer && p.Now.Sub(p.DeletionTimestamp.Time) < finalizerAllowance
	disrupted := Disruption(p)
	switch {
	case disrupted != nil && onTime:
		return disrupted[0].Because(diagnosis.SourceStatus, f.Summary).Alone()
	case disrupted != nil && disrupted[0].Cause == CausePreempted:
		return append(disrupted, f)
	}
	if c := podfacts.Condition(p.Pod, corev1.DisruptionTarget); c.Status == corev1.ConditionTrue {
		if f.Cause == CauseTerminatingGracePeriod {
			f = f.Saying(c.Message)
		}
		f = f.Because(diagnosis.SourceStatus, text.Labelled(c.Reason, c.Message))
	}
	return f.Alone()
}

func deletionState(p *evidence.Subject) diagnosis.Finding {
	grace := ptr.Deref(p.DeletionGracePeriodSeconds, 0)
	deadline, node := p.DeletionTimestamp.Time, p.Spec.NodeName
	nodeLost := evidence.NodeDown(p.Node) || p.NodeAbsent()
	// A node that is merely not ready still stops its pods. One that is silent does not.
	nodeSilent := p.NodeAbsent() || evidence.NodeReadiness(p.Node).Status == corev1.ConditionUnknown
	var f diagnosis.Finding
	switch {
	case grace == 0 && len(p.Finalizers) > 0:
		return heldByFinalizer(p)
	case p.Now.Before(deadline) && nodeSilent:
		f = diagnosis.Found(CauseTerminatingNodeUnreachable, "being deleted, but node %s is not there to stop the pod",
			node)
	case p.Now.Before(deadline), !nodeLost && p.Now.Before(deadline.Add(teardownAllowance)):
		return withinGracePeriod(p, grace)
	case nodeLost, p.Node == nil && podfacts.Condition(p.Pod, corev1.DisruptionTarget).Reason == "DeletionByTaintManager":
		const summary = "deletion is %s overdue because node %s cannot confirm that the pod has stopped"
		f = diagnosis.Found(CauseTerminatingNodeUnreachable, summary, evidence.Span(deadline, p.Now), node)
	default:
		return overdueOnLiveNode(p)
	}
	return onLostNode(p, f)
}

func heldByFinalizer(p *evidence.Subject) diagnosis.Finding {
	return diagnosis.Found(CauseTerminatingFinalizer, "deleted %s ago, but held by finalizer %s",
		evidence.Span(p.DeletionTimestamp.Time, p.Now), strings.Join(p.Finalizers, ", ")).
		Becausef(diagnosis.SourceStatus, "phase %s; only the controller that set a finalizer should remove it",
			p.Status.Phase).
		Try(p.OnPod("get", "pod", p.Name, "-o", "yaml", "--show-managed-fields"))
}

func withinGracePeriod(p *evidence.Subject, grace int64) diagnosis.Finding {
	f := diagnosis.Found(CauseTerminatingGracePeriod, "being deleted, with %s left of its %ds grace period",
		evidence.Span(p.Now, p.DeletionTimestamp.Time), grace)
	for _, c := range p.Containers() {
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
	return f.Citing(p.Events.WithReason("FailedPreStopHook").NewestEvidence()).
		Try(p.OnPod("vk", "pod", "wait", p.Name, "--for", "deleted"))
}

// killWrapper is what the kubelet puts before the runtime's error.
var killWrapper = regexp.MustCompile(`error killing pod: |failed to "\w+" for "[^"]*" with \w+: "?|\\?"$`)

func overdueOnLiveNode(p *evidence.Subject) diagnosis.Finding {
	overdue, node := evidence.Span(p.DeletionTimestamp.Time, p.Now), p.Spec.NodeName
	containers, claims := p.Containers(), evidence.ClaimNames(p.Pod)
	ended := podfacts.Ended(p.Pod) || !slices.ContainsFunc(containers, func(c evidence.Container) bool {
		return c.State.Terminated == nil
	})
	f := diagnosis.Found(CauseTerminatingStuckOnNode, "deletion is %s overdue: node %s has not finished stopping the pod",
		overdue, node)
	failure, failed := p.Events.WithReason("FailedKillPod", "ProviderDeleteFailed").Newest()
	switch {
	case failed:
		f = f.Saying(killWrapper.ReplaceAllString(failure.Message, "")).Citing(failure.Evidence())
	case ended && len(p.Finalizers) > 0:
		return heldByFinalizer(p)
	case ended && len(claims) > 0:
		const summary = "deletion is %s overdue, probably because node %s cannot unmount claim %s"
		const basis = "all containers have ended and no finalizer remains; only the kubelet's log reports a failed unmount"
		return diagnosis.Found(CauseTerminatingVolume, summary, overdue, node, text.Few(claims)).
			Because(diagnosis.SourceStatus, basis).Try(p.NodeLogCommand())
	}
	for _, c := range containers {
		if pull, ok := p.PullUnderWay(c); ok {
			f = f.Adding("; an image pull that hangs blocks it: ", c.Spec.Image).Citing(pull.Evidence())
		} else if c.State.Running != nil {
			f = f.Becausef(diagnosis.SourceStatus, "%s still runs", c)
		}
	}
	f = roots.In(f, evidence.NodeKey(node), "node %s does not finish stopping its pods", node)
	return f.Citing(p.Events.WithReason("FailedPreStopHook").NewestEvidence()).Try(p.NodeLogCommand())
}
