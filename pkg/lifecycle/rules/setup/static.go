package setup

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// CauseStaticPodPredecessor is found by [StaticPredecessor].
var CauseStaticPodPredecessor = diagnosis.Declare(diagnosis.Declaration{
	ID: "static-pod-predecessor", Area: diagnosis.Setup, Verdict: diagnosis.Waiting,
	Meaning: "A static pod is still stopping, which holds up its successor",
	Fix:     "Wait for its grace period; make it handle SIGTERM",
})

// StaticPredecessor explains a static pod whose manifest changed. The kubelet starts the new pod
// only once the old one of that name has stopped, and until then the mirror pod looks unchanged.
func StaticPredecessor(p *evidence.Subject) []diagnosis.Finding {
	if !podfacts.IsMirror(p.Pod) || podfacts.Ended(p.Pod) {
		return nil
	}
	stop, ok := predecessorStop(p)
	if !ok {
		return nil
	}
	const summary = "static pod %s on node %s has been stopping for %s; a new one of that name cannot start until it has stopped"
	grace := ptr.Deref(p.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	return diagnosis.Found(CauseStaticPodPredecessor, summary, p.Name, p.Spec.NodeName, evidence.Span(stop.Last, p.Now)).
		Citing(stop.Evidence()).
		Becausef(diagnosis.SourceSpec, "grace period %ds; deleting the mirror pod does not stop a static pod", grace).
		Try(p.NodeLogCommand()).Alone()
}

func predecessorStop(p *evidence.Subject) (evidence.Event, bool) {
	untouched := len(p.Events) == 0
	for _, c := range p.Containers() {
		untouched = untouched && c.Queued()
		stop, ok := p.Events.Of(c.Name).WithReason("Killing").Saying("Stopping container").Newest()
		if ok && c.State.Running != nil && stop.Last.Unix() > c.State.Running.StartedAt.Unix() {
			return stop, true
		}
	}
	if !untouched {
		return evidence.Event{}, false
	}
	return p.Store.EventsNamed(evidence.KeyOf(p.Pod)).WithReason("Killing", "FailedKillPod").Newest()
}
