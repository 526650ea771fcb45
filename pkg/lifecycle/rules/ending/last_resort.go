package ending

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// CauseNotStartedByNode is found by [NotStarted].
var CauseNotStartedByNode = diagnosis.Declare(diagnosis.Declaration{
	ID: "not-started-by-node", Area: diagnosis.Setup, Verdict: diagnosis.Failing,
	Meaning: "The pod has been bound for a minute and its node has not reported on it, or a virtual node holds it back",
	Fix:     "Check the kubelet or the virtual node's process, and any reason that it gives",
})

// NotStarted covers a bound pod of which no rule found anything to say.
func NotStarted(p *evidence.Subject) []diagnosis.Finding {
	if podfacts.Ended(p.Pod) {
		return nil
	}
	node, bound := p.Spec.NodeName, evidence.Span(p.BoundAt(), p.Now)
	if p.NodeAbsent() {
		f := diagnosis.Found(diagnosis.CauseNodeGone, "bound to node %s, which does not exist", node).Try(getNodes)
		return roots.In(f, evidence.NodeKey(node), "node %s does not exist", node).Alone()
	}
	warning, warned := p.Events.Warnings().Except(harmless).Newest()
	overdue := p.Now.Sub(p.BoundAt()) >= 2*evidence.PickupAllowance
	noStatuses := len(p.Status.ContainerStatuses) == 0
	switch reason := p.Status.Reason; {
	case noStatuses && reason != "" && (overdue || warned):
		return diagnosis.Found(CauseNotStartedByNode, "node %s holds it back as %s", node, reason).
			Saying(cmp.Or(p.Status.Message, warning.Message)).Becausef(diagnosis.SourceStatus, "bound for %s", bound).
			Citing(warning.Evidence()).Try(p.NodeCommand()).Alone()
	case noStatuses && overdue && p.Status.StartTime == nil && len(p.Events.WithReason("ProviderCreateSuccess")) == 0:
		f := diagnosis.Found(CauseNotStartedByNode, "bound to node %s for %s, but the node has not reported on it", node,
			bound).
			Adding("; its last warning is ", text.Labelled(warning.Reason, warning.Message))
		f = roots.In(f, evidence.NodeKey(node), "node %s does not report on the pods that are bound to it", node)
		return p.WithNodeState(f).Try(p.NodeCommand()).Alone()
	}
	last := lastProgress(p)
	if p.Now.Sub(last) >= evidence.SilenceAllowance || warned && warning.Last.Equal(last) {
		return nil
	}
	return diagnosis.Found(diagnosis.CauseStarting, "under way on node %s for %s, with no sign of trouble", node, bound).
		Citing(p.Events.NewestEvidence()).Try(p.WaitCommand()).Alone()
}

// harmless reports a warning that does not keep a bound pod from starting.
func harmless(e evidence.Event) bool {
	switch e.Reason {
	case "FailedScheduling", "FailedScaleUp", "DNSConfigForming", "MissingClusterDNS", "FailedToRetrieveImagePullSecret":
		return true
	}
	return false
}

func lastProgress(p *evidence.Subject) time.Time {
	// The harmless ones are repeated for as long as the pod exists.
	last := podfacts.Latest(p.BoundAt(), p.Events.Except(harmless).LastTime())
	for _, c := range p.Containers() {
		if c.State.Running != nil {
			last = podfacts.Latest(last, c.State.Running.StartedAt.Time)
		} else if c.State.Terminated != nil {
			last = podfacts.Latest(last, c.State.Terminated.FinishedAt.Time)
		}
	}
	return last
}

// Unexplained is the finding for a pod that no rule knows. It quotes whatever complaint there is.
func Unexplained(p *evidence.Subject) diagnosis.Finding {
	status, waiting := text.Labelled(p.Status.Reason, p.Status.Message), ""
	complaint := status
	for _, c := range slices.Backward(p.Containers()) {
		if w := c.State.Waiting; w != nil {
			waiting = fmt.Sprintf("%s is waiting: %s", c, text.Labelled(w.Reason, w.Message))
			if !c.Queued() || w.Message != "" {
				complaint = cmp.Or(status, waiting)
			}
		}
	}
	warning, _ := p.Events.Warnings().Except(harmless).Newest()
	complaint = cmp.Or(complaint, text.Labelled(warning.Reason, warning.Message))
	summary := "the pod is %s and nothing in its status or events says why"
	if complaint != "" {
		summary = "the pod is %s, for a reason that is not known here"
	} else if len(p.Events) == 0 {
		summary = "the pod is %s; its status does not say why, and it has no events (they expire, by default after an hour)"
	}
	return diagnosis.Found(diagnosis.CauseUnknown, summary, describePhase(p.Pod)).Saying(complaint).
		Because(diagnosis.SourceStatus, status).Because(diagnosis.SourceStatus, waiting).Citing(warning.Evidence()).
		Try(p.Describe(), p.NodeLogCommand())
}

func describePhase(pod *corev1.Pod) string {
	switch pod.Status.Phase {
	case corev1.PodRunning:
		return "Running but not ready"
	case "":
		return "without a phase"
	default:
		return string(pod.Status.Phase)
	}
}
