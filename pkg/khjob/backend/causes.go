package backend

import "github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"

// The causes that several backends find.
var (
	CauseCheckFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "check-failed", Area: diagnosis.Checks, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The checker reported errors, or with `--verdict exit-code` exited with a code other than 0",
		Fix:     "Read its errors and its log",
	})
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
	// Some checkers report OK when they are told to stop.
	CausePodDeleted = diagnosis.Declare(diagnosis.Declaration{
		ID: "checker-deleted", Area: diagnosis.Checks, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The checker pod was deleted or evicted while it was at work, so an OK from it does not count",
		Fix:     "Run the check again, and find what drains or deletes its pod",
	})
	CauseResultLost = diagnosis.Declare(diagnosis.Declaration{
		ID: "result-lost", Area: diagnosis.Checks, Verdict: diagnosis.Unknown, Final: true,
		Meaning: "The run is over, but its result is gone, belongs to an earlier run or contradicts itself",
		Fix:     "Run the check again",
	})
	CauseResultsConflict = diagnosis.Declare(diagnosis.Declaration{
		ID: "results-conflict", Area: diagnosis.Checks, Verdict: diagnosis.Unknown, Final: true,
		Meaning: "The run has reported more than once, and its first result was overwritten while nobody watched",
		Fix:     "Run the check again, and wait for it",
	})
	causeResultStale = diagnosis.Declare(diagnosis.Declaration{
		ID: "result-stale", Area: diagnosis.Checks, Verdict: diagnosis.Unknown,
		Meaning: "An installed check has had no result for longer than its interval and timeout allow",
		Fix:     "Check that Kuberhealthy runs; `kubectl khjob run --from-check` gives a fresh answer",
	})
)

// ErrorKind is a way in which a run comes to be Errored.
type ErrorKind struct {
	Cause   diagnosis.Cause
	Summary string
}

// The errors that several backends find, and word alike.
var (
	PodRefused        = ErrorKind{diagnosis.CausePodCreateRejected, "the API server refused the checker pod"}
	PodCannotStart    = ErrorKind{CausePodNotStarted, "the checker pod cannot start"}
	StartTimedOut     = ErrorKind{CausePodNotStarted, "the checker pod did not start within the timeout"}
	ReportTimedOut    = ErrorKind{CauseNoReport, "the checker did not report within its timeout"}
	ExitTimedOut      = ErrorKind{CausePodNotExited, "the checker reported but did not exit within its timeout, which voids the report"}
	EndedUnreported   = ErrorKind{CauseNoReport, "the checker pod ended without reporting"}
	DeletedUnreported = ErrorKind{CausePodDeleted, "the checker pod was deleted before it reported"}
)
