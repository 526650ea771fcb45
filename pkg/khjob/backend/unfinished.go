package backend

import (
	"cmp"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

const (
	// ReportGrace is how long after its pod's end a report may still be on its way.
	ReportGrace = 15 * time.Second
	// AbandonGrace is how long after its timeout a live controller has surely ended a run.
	AbandonGrace = time.Minute
)

// NotStarted judges a run that no controller has touched. Left in place, it may start at any time.
func NotStarted(created time.Time, controller string, at Moment) Outcome {
	o := Outcome{Stuck: true, Harmful: true}
	patience := cmp.Or(at.StartTimeout, DefaultStartTimeout)
	// Creation times are cut to whole seconds.
	if at.Now.Sub(podfacts.Latest(created, at.Active)) < patience+time.Second {
		return o.Is(Pending, CauseInProgress, "waiting for a %s controller to start the run", controller)
	}
	o.Finished = created.Add(patience)
	return o.Is(Unknown, diagnosis.CauseNoController, "no %s controller started the run within %s", controller, patience)
}

// Overdue reports whether a live controller would have ended the run by now.
func (o Outcome) Overdue(now time.Time) bool { return now.After(o.Deadline.Add(AbandonGrace)) }

// Unreported judges a started run that has neither a report nor an error from Kuberhealthy. A
// report may arrive for as long as grace after the pod's end.
func (o Outcome) Unreported(grace time.Duration, at Moment) Outcome {
	o.AwaitsReport, o.Stuck, o.Busy = true, true, !o.Overdue(at.Now)
	switch pod := o.Pod; {
	case pod != nil && podfacts.Ended(pod) && at.Now.After(EndOf(pod).Add(grace)):
		return o.endedSilently(at)
	case pod != nil && CannotStart(pod, at.Now):
		o.Finished = Earliest(at.Now, o.Deadline)
		return o.Errored(PodCannotStart)
	case o.Overdue(at.Now):
		return o.abandoned()
	}
	return o.Waiting("the checker's report", at.Now)
}

// endedSilently blames a checker that ended by itself only if the controller is known to be
// alive: one whose report was refused ends in just the same way.
func (o Outcome) endedSilently(at Moment) Outcome {
	end := EndOf(o.Pod)
	switch {
	case !EndedByItself(o.Pod) || at.Answered.After(end):
		o.Finished = end
		return o.Errored(EndedUnreported)
	case at.Ignored.After(end):
		o.Finished = end
		return o.Is(Unknown, CauseControllerStopped,
			"the checker pod has ended, but no Kuberhealthy controller was there to take its report")
	case o.Overdue(at.Now):
		return o.abandoned()
	}
	o.AwaitsProbe = true
	return o.InProgress("the checker pod has ended and no report is stored; waiting for a sign that Kuberhealthy is alive")
}

func (o Outcome) abandoned() Outcome {
	o.Finished = o.Deadline
	return o.Is(Unknown, CauseAbandoned, "the timeout passed and the controller recorded no result: it stopped or restarted mid-run")
}

// Waiting says how far a run has come that still has time. Once its pod runs, it waits for awaited.
func (o Outcome) Waiting(awaited string, now time.Time) Outcome {
	if o.Pod == nil {
		return o.InProgress("waiting for the checker pod")
	}
	if !HasStarted(o.Pod) {
		awaited = "the checker pod to start"
	}
	if faults := Faults(o.Pod, now); len(faults) > 0 {
		return o.InProgress("waiting for %s, but %s", awaited, faults[0].Summary)
	}
	return o.InProgress("waiting for %s", awaited)
}
