package timeline

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// hold is the start of a suspension or, without a phase, its end.
type hold struct {
	from   time.Time
	phase  Phase
	detail string
}

// holds reads when the JobSet was suspended and resumed, in order.
func holds(e runEvidence, start, eventsFrom time.Time) (all []hold) {
	held := Suspended
	if e.underKueue() {
		held = Queued
	}
	var stops []*corev1.Event
	for _, event := range e.Events {
		if event.InvolvedObject.Kind != model.Kind.Kind {
			continue
		}
		for _, at := range slices.Compact([]time.Time{podfacts.FirstSeen(event), podfacts.LastSeen(event)}) {
			switch event.Reason {
			case "SuspendedJobs":
				all = append(all, hold{from: at, phase: held})
			case "ResumeJobs":
				all = append(all, hold{from: at})
			}
		}
		if event.Reason == "Stopped" {
			stops = append(stops, event)
		}
	}
	// The condition outlasts the events.
	c := meta.FindStatusCondition(e.JobSet.Status.Conditions, "Suspended")
	switch {
	case c == nil && e.JobSet.Spec.Suspend:
		all = append(all, hold{from: start, phase: held})
	case c == nil:
	case c.Status == metav1.ConditionTrue:
		all = append(all, hold{from: c.LastTransitionTime.Time, phase: held})
	default:
		all = append(all, hold{from: c.LastTransitionTime.Time})
	}
	slices.SortStableFunc(all, func(a, b hold) int { return a.from.Compare(b.from) })
	all = slices.CompactFunc(all, func(a, b hold) bool { return a.phase == b.phase })
	for i := range all {
		e.explainHold(&all[i], stops)
	}
	// Kueue holds a JobSet from its creation, and may admit it before its controller has seen that.
	switch {
	case len(all) == 0:
	case all[0].phase == "" && (eventsFrom.Equal(start) || held == Queued && !e.everEvicted()):
		all = slices.Insert(all, 0, hold{from: start, phase: held})
	case all[0].phase == "":
		all = slices.Insert(all, 0, hold{from: start, phase: Unknown})
	case all[0].from.Sub(start) <= 2*time.Second:
		all[0].from = start
	}
	return all
}

// explainHold adds the reason that Kueue gave when it stopped the JobSet.
func (e runEvidence) explainHold(h *hold, stops []*corev1.Event) {
	const controllerLag = 5 * time.Second
	for _, stop := range stops {
		near := func(at time.Time) bool { return at.Sub(h.from).Abs() <= controllerLag }
		if h.phase == "" || !near(podfacts.FirstSeen(stop)) && !near(podfacts.LastSeen(stop)) {
			continue
		}
		h.phase, h.detail = Queued, stop.Message
		if strings.HasPrefix(stop.Message, "Preempted") {
			h.detail = "preempted for " + (&kueue.Queues{Workloads: e.Workloads}).Preemptor(stop.Message, e.JobSet.Namespace)
		} else if strings.Contains(stop.Message, "is deactivated") {
			h.phase = Suspended
		}
	}
}

func (e runEvidence) ownWorkloads() []*kueue.Workload {
	return slices.DeleteFunc(slices.Clone(e.Workloads), func(w *kueue.Workload) bool {
		return !slices.ContainsFunc(e.JobSet.QueuedAs(), func(obj metav1.Object) bool { return w.BelongsTo(obj.GetUID()) })
	})
}

func (e runEvidence) underKueue() bool { return e.JobSet.ManagedByKueue() || len(e.ownWorkloads()) > 0 }

func (e runEvidence) everEvicted() bool {
	own := e.ownWorkloads()
	return len(own) == 0 || slices.ContainsFunc(own, func(w *kueue.Workload) bool { return kueue.History(w) != "" })
}
