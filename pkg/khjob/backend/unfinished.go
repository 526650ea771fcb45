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

// The causes of a run that has no report.
var (
	CauseInProgress = diagnosis.Declare(diagnosis.Declaration{
		ID: "check-in-progress", Area: diagnosis.Checks, Verdict: diagnosis.Waiting,
		Meaning: "The run is not over, and nothing is wrong so far",
		Fix:     "Wait",
	})
	CauseNoReport = diagnosis.Declare(diagnosis.Declaration{
		ID: "checker-never-reported", Area: diagnosis.Checks, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The checker pod ran, but no valid report arrived",
		Fix:     "Read its log; check that it posts to `KH_REPORTING_URL`, or raise `--run-timeout`",
	})
	CausePodNotStarted = diagnosis.Declare(diagnosis.Declaration{
		ID: "checker-not-started", Area: diagnosis.Checks, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The checker pod did not start, or cannot run on the node that it is meant for",
		Fix:     "Read the pod's events",
	})
	CausePodNotExited = diagnosis.Declare(diagnosis.Declaration{
		ID: "checker-never-exited", Area: diagnosis.Checks, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The checker pod outlived its timeout, which voids an OK everywhere but on v3",
		Fix:     "Make every container exit after the report, or raise `--run-timeout`",
	})
	CauseControllerStopped = diagnosis.Declare(diagnosis.Declaration{
		ID: "controller-stopped", Area: diagnosis.Checks, Verdict: diagnosis.Unknown, Final: true,
		Meaning: "Kuberhealthy stopped or restarted during the run, so a report may be lost",
		Fix:     "Repair Kuberhealthy, then run the check again",
	})
	CauseAbandoned = diagnosis.Declare(diagnosis.Declaration{
		ID: "run-abandoned", Area: diagnosis.Checks, Verdict: diagnosis.Unknown, Final: true,
		Meaning: "The controller had not ended the run a minute after its timeout; a stored report is late or unconfirmed",
		Fix:     "Repair Kuberhealthy, then run the check again",
	})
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
		return o.Is(Errored, CausePodNotStarted, "the checker pod cannot start")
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
		return o.Is(Errored, CauseNoReport, "the checker pod ended without reporting")
	case at.Ignored.After(end):
		o.Finished = end
		return o.Is(Unknown, CauseControllerStopped, "the checker pod has ended, but no Kuberhealthy controller was there to take its report")
	case o.Overdue(at.Now):
		return o.abandoned()
	}
	o.AwaitsProbe = true
	return o.Is(Running, CauseInProgress, "the checker pod has ended and no report is stored; waiting for a sign that Kuberhealthy is alive")
}

func (o Outcome) abandoned() Outcome {
	o.Finished = o.Deadline
	return o.Is(Unknown, CauseAbandoned, "the timeout passed and the controller recorded no result: it stopped or restarted mid-run")
}

// Waiting says how far a run has come that still has time. Once its pod runs, it waits for awaited.
func (o Outcome) Waiting(awaited string, now time.Time) Outcome {
	if o.Pod == nil {
		return o.Is(Running, CauseInProgress, "waiting for the checker pod")
	}
	if !HasStarted(o.Pod) {
		awaited = "the checker pod to start"
	}
	if faults := Faults(o.Pod, now); len(faults) > 0 {
		return o.Is(Running, CauseInProgress, "waiting for %s, but %s", awaited, faults[0].Summary)
	}
	return o.Is(Running, CauseInProgress, "waiting for %s", awaited)
}

// Refused is the outcome of a run whose pod could not be created.
func (o Outcome) Refused() Outcome {
	return o.Is(Errored, diagnosis.CausePodCreateRejected, "the API server refused the checker pod")
}
