package khv2

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

var (
	causeBadTimeout = diagnosis.Declare(diagnosis.Declaration{
		ID: "bad-timeout", Area: diagnosis.Checks, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The khjob's timeout has no unit, or is too short for v2 to create a pod",
		Fix:     "Write a duration of more than 5s, with its unit",
	})
	causeExecutionError = diagnosis.Declare(diagnosis.Declaration{
		ID: "execution-error", Area: diagnosis.Checks, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The v2 controller could not run the check, for a reason that has no cause of its own",
		Fix:     "Read its error",
	})
	causeStateShared = diagnosis.Declare(diagnosis.Declaration{
		ID: "state-shared", Area: diagnosis.Checks, Verdict: diagnosis.Unknown, Final: true,
		Meaning: "A khjob and a khcheck of one name write the same khstate, or that cannot be ruled out without listing khchecks",
		Fix:     "Give the khjob another name, as `kubectl khjob run` does",
	})
)

var timeoutTooShort = backend.ErrorKind{Cause: causeBadTimeout, Summary: "the timeout ran out before a pod was created"}

// executionErrors are the controller's ways of giving up, by a piece of their text.
var executionErrors = []struct {
	text string
	kind backend.ErrorKind
}{
	{"failed to create pod for checker", backend.PodRefused},
	{"timed out waiting for checker pod to report in", backend.ReportTimedOut},
	{"failed to see pod running within timeout", backend.StartTimedOut},
	{"error when waiting for pod to start", backend.PodCannotStart},
	{"timed out waiting for pod to exit", backend.ExitTimedOut},
	{"pod deleted", backend.DeletedUnreported},
	{"failed to see pod cleanup within timeout", timeoutTooShort},
}

const (
	// writesOfOneReport is the generation of a finished run's own state: it is created, given its
	// run id, given the report, and confirmed.
	writesOfOneReport = 4
	// queuedReportGrace is how long a busy controller may hold the report of a checker that has
	// exited without waiting for the answer.
	queuedReportGrace = 45 * time.Second
)

// Judge trusts neither the phase nor OK by itself: a khstate starts as OK, outlives its khjob,
// and is marked OK by a controller that shuts down. Only the write that follows a report and the
// pod's exit sets Node.
func (r *record) Judge(at backend.Moment) backend.Outcome {
	if r.job.Spec.Phase == "" {
		return backend.NotStarted(r.job.CreationTimestamp.Time, "Kuberhealthy", at).
			Given("spec.phase is still empty; " +
				"a khjob made while no controller leads waits until its watch reconnects, which can take an hour")
	}
	o := r.started(at)
	o.Stuck = r.job.Spec.Phase != phaseCompleted
	// The controller never reaps such a run, and its status page fails while the run exists.
	o.Harmful = o.Verdict == backend.Errored
	o.HalfDeleted = r.state == nil && o.Cause == backend.CauseResultLost
	if o.Verdict == backend.Unknown && !r.shared && !o.HalfDeleted {
		o.Busy = o.Busy || r.AnyMayReport(o.Deadline, at.Now)
	}
	return o
}

func (r *record) started(at backend.Moment) backend.Outcome {
	o, result, lastWrite := r.times(), r.result(r.state), backend.LastWrite(r.job)
	switch {
	case result != nil && slices.ContainsFunc(result.Spec.Errors, isExecutionError):
		return r.gaveUp(o, result)
	case r.job.Spec.Phase == phaseCompleted:
		return r.completed(o, result)
	case r.state == nil && len(r.Pods) == 0 && len(r.Missing) == 0 && at.Now.After(lastWrite.Add(2*backend.AbandonGrace)):
		o.Finished = lastWrite
		return o.ResultLost("the khjob is marked Running but has neither a khstate nor a pod")
	case result == nil && o.Pod != nil && o.Pod.Status.Phase == corev1.PodSucceeded:
		return o.Unreported(queuedReportGrace, at)
	case result == nil:
		return o.Unreported(backend.ReportGrace, at)
	case !o.Overdue(at.Now):
		return o.InProgress("the checker has reported; waiting for its pod to exit")
	}
	o.Errors, o.Finished = result.Spec.Errors, podfacts.Latest(o.Deadline, result.Spec.LastRun.Time)
	if len(o.Errors) == 0 {
		o.Background = "the stored report says OK"
	}
	return o.Is(backend.Unknown, backend.CauseAbandoned,
		"a report is stored, but the controller never completed the run: the report came late or the controller restarted")
}

func (r *record) completed(o backend.Outcome, result *state) backend.Outcome {
	o.Finished = backend.LastWrite(r.job)
	switch {
	case r.shared:
		return o.Is(backend.Unknown, causeStateShared,
			"a khcheck of the same name writes the same khstate, so the result cannot be told from that check's")
	case r.state == nil:
		return o.ResultLost("the khjob is marked Completed but its khstate is gone")
	case result == nil:
		return o.ResultLost("the khjob is marked Completed but its khstate holds no result of this run")
	case r.Missing.Has("khchecks") && r.inherits(result):
		return o.Is(backend.Unknown, causeStateShared,
			"the khstate is older than the khjob and may be a khcheck's, and khchecks cannot be listed to rule that out")
	}
	o.Errors, o.Finished, o.Node = result.Spec.Errors, result.Spec.LastRun.Time, result.Spec.Node
	switch earlier := r.overwrittenErrors(); {
	case len(o.Errors) == 0 && len(earlier) > 0:
		return o.Fail(earlier).Given("a later report said OK, and Kuberhealthy keeps only that")
	case len(o.Errors) > 0 && o.Node != "":
		return o.Fail(o.Errors)
	case r.StoppedBy(o.Pod, o.Finished):
		return deletedMidRun(o)
	case o.Node == "":
		return unconfirmed(o)
	case !result.Spec.OK:
		return o.ResultLost("the khstate is not OK but names no error")
	case r.missedAReport():
		return o.Is(backend.Unknown, backend.CauseResultsConflict,
			"the checker reported more than once; its last report says OK, and the others are overwritten")
	}
	return o.Pass()
}

func deletedMidRun(o backend.Outcome) backend.Outcome {
	return o.Is(backend.Errored, backend.CausePodDeleted,
		"the checker pod was deleted before it had finished, so its report does not count")
}

func unconfirmed(o backend.Outcome) backend.Outcome {
	return o.Given("the khstate names no node, so its OK may be the value that it was created with").
		Is(backend.Unknown, backend.CauseControllerStopped,
			"the run was ended with no proof of a report, as happens when the controller shuts down mid-run")
}

// overwrittenErrors are the first errors that a watch saw this run's checker report.
func (r *record) overwrittenErrors() []string {
	for _, write := range r.writes {
		if r.result(write) != nil && write.Spec.UUID == r.state.Spec.UUID && len(write.Spec.Errors) > 0 {
			return write.Spec.Errors
		}
	}
	return nil
}

// missedAReport counts the writes to the state. The last two hold the report that is still there.
func (r *record) missedAReport() bool {
	if r.inherits(r.state) {
		return false
	}
	for generation := int64(writesOfOneReport - 1); generation < r.state.Generation-1; generation++ {
		if !slices.ContainsFunc(r.writes, func(write *state) bool { return write.Generation == generation }) {
			return true
		}
	}
	return false
}

// result returns the state if it holds something that was written for this run.
func (r *record) result(state *state) *state {
	if state == nil || r.shared || state.Spec.LastRun == nil {
		return nil
	}
	created := &r.job.CreationTimestamp
	if pod := podMarks.WithID(r.Pods, state.Spec.UUID); pod != nil && pod.CreationTimestamp.Before(created) {
		return nil
	}
	if r.inherits(state) && !state.Spec.LastRun.After(created.Time) {
		return nil
	}
	return state
}

// inherits reports whether the state was made for an earlier job of the same name.
func (r *record) inherits(state *state) bool {
	return state.CreationTimestamp.Before(&r.job.CreationTimestamp)
}

// times finds the run's pod, start and deadline. A job may start long after its creation.
func (r *record) times() backend.Outcome {
	o := backend.Outcome{Started: r.job.CreationTimestamp.Time, Pod: r.pod()}
	if r.state != nil && !r.inherits(r.state) {
		o.Started = r.state.CreationTimestamp.Time
	} else if o.Pod != nil {
		o.Started = o.Pod.CreationTimestamp.Time
	}
	told := backend.LastWrite(r.job).Add(r.job.timeout())
	if o.Pod != nil {
		told = cmp.Or(backend.Deadline(&o.Pod.Spec), told)
	}
	o.Deadline = podfacts.Latest(o.Started.Add(r.job.timeout()), told)
	return o
}

func (r *record) pod() *corev1.Pod {
	if r.shared {
		return nil
	}
	for _, pod := range slices.Backward(r.Pods) {
		current := r.state == nil || pod.Labels[podMarks.IDLabel] == r.state.Spec.UUID
		if current && !pod.CreationTimestamp.Before(&r.job.CreationTimestamp) {
			return pod
		}
	}
	return nil
}

func isExecutionError(message string) bool {
	return strings.HasPrefix(message, "Job execution error: ") || strings.HasPrefix(message, "Check execution error: ")
}

// gaveUp judges a state that holds an error of the controller's own.
func (r *record) gaveUp(o backend.Outcome, result *state) backend.Outcome {
	o.Errors, o.Finished = result.Spec.Errors, result.Spec.LastRun.Time
	message := o.Errors[slices.IndexFunc(o.Errors, isExecutionError)]
	for _, known := range executionErrors {
		if !strings.Contains(message, known.text) {
			continue
		}
		if known.kind == timeoutTooShort {
			o.Background = "spec.timeout is " + text.Shell(r.job.Spec.Timeout) + "; it needs a unit and must exceed 5s"
		}
		return o.Errored(known.kind)
	}
	return o.Is(backend.Errored, causeExecutionError, "the controller could not run the check")
}
