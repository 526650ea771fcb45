package backend

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Verdict is what became of a run.
type Verdict string

// The verdicts.
const (
	// Passed means that this run's checker reported OK.
	Passed Verdict = "Passed"
	// Failed means that this run's checker reported errors.
	Failed Verdict = "Failed"
	// Errored means that the check could not run or never reported.
	Errored Verdict = "Errored"
	// Pending means that no controller has started the run yet.
	Pending Verdict = "Pending"
	// Running means that the run has started and has no result yet.
	Running Verdict = "Running"
	// Unknown means that the run is over or abandoned, with no trustworthy report.
	Unknown Verdict = "Unknown"
)

// Over reports whether there is nothing left to wait for.
func (v Verdict) Over() bool { return v != Pending && v != Running }

// DefaultStartTimeout is how long a run may wait for a controller before it is Unknown.
const DefaultStartTimeout = 30 * time.Second

// Moment is when a verdict is reached, and what is known of the controller then.
type Moment struct {
	Now          time.Time
	StartTimeout time.Duration
	// Answered and Ignored are when the controller was last given a probe that it took up, and
	// one that it did not.
	Answered, Ignored time.Time
	// Active is when the controller was last seen to start another run. One that is working through
	// many is not absent.
	Active time.Time
}

// Outcome is a verdict with its grounds.
type Outcome struct {
	Verdict Verdict
	Cause   diagnosis.Cause
	Summary string
	// Errors are the checker's or the controller's own words.
	Errors []string
	// Background is what those words do not say for themselves.
	Background string
	// Pod is this very run's checker pod, if it is known.
	Pod                         *corev1.Pod
	Node                        string
	Started, Deadline, Finished time.Time

	// AwaitsReport says that the run has started and no report is stored.
	AwaitsReport bool
	// AwaitsProbe says that the verdict depends on whether the controller is alive.
	AwaitsProbe bool
	// FromLog says that Errors quote the end of the log of that container.
	FromLog string
	// Busy says that something may still be written or cleaned up, whatever the verdict.
	Busy bool
	// CleaningUp says that the checker has reported, and has time left to finish.
	CleaningUp bool
	// Stuck says that the controller never marked the run as finished.
	Stuck bool
	// HalfDeleted marks what an interrupted sweep leaves.
	HalfDeleted bool
	// Harmful says that the run does harm if it is left as it is.
	Harmful bool

	// Interval is that of an installed check, and Due when it runs next, if that is known.
	Interval time.Duration
	Due      time.Time
}

// Is sets the verdict.
func (o Outcome) Is(verdict Verdict, cause diagnosis.Cause, format string, args ...any) Outcome {
	o.Verdict, o.Cause, o.Summary = verdict, cause, fmt.Sprintf(format, args...)
	return o
}

// Given adds the background.
func (o Outcome) Given(background string) Outcome {
	o.Background = background
	return o
}

// InProgress is the outcome of a run that has started and has no result yet.
func (o Outcome) InProgress(format string, args ...any) Outcome {
	return o.Is(Running, CauseInProgress, format, args...)
}

// ResultLost is the outcome of a run that is over, but whose result is gone or contradicts itself.
func (o Outcome) ResultLost(format string, args ...any) Outcome {
	return o.Is(Unknown, CauseResultLost, format, args...)
}

// Errored is the outcome of a run that could not be carried out, in that way.
func (o Outcome) Errored(kind ErrorKind) Outcome {
	return o.Is(Errored, kind.Cause, "%s", kind.Summary)
}

// Pass is the outcome of an OK report.
func (o Outcome) Pass() Outcome { return o.Is(Passed, "", "the checker reported OK") }

// Fail is the outcome of a report with errors.
func (o Outcome) Fail(errors []string) Outcome {
	o.Errors = errors
	if len(errors) == 1 {
		return o.Is(Failed, CauseCheckFailed, "the checker reported an error")
	}
	return o.Is(Failed, CauseCheckFailed, "the checker reported %d errors", len(errors))
}

// UnlessStale distrusts the result of an installed check once the next one is overdue.
func (o Outcome) UnlessStale(timeout time.Duration, now time.Time) Outcome {
	age := now.Sub(o.Finished)
	if o.Finished.IsZero() || age <= o.Interval+timeout+AbandonGrace {
		return o
	}
	return o.Given("that result was: "+o.Summary).Is(Unknown, causeResultStale,
		"the last result is %s old, but the check should run every %s", duration.HumanDuration(age), text.Duration(o.Interval))
}
