package khv2

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

// uncounted is what the controller subtracts from the duration of a run.
const uncounted = 10 * time.Second

// recurring is a khcheck, which takes the place of the record's job.
type recurring struct{ *record }

// Parts is empty: an installed check is never deleted.
func (recurring) Parts() []backend.Object { return nil }

// Judge gives the check's latest result.
func (r recurring) Judge(at backend.Moment) backend.Outcome {
	timeout := r.job.timeout()
	o := backend.Outcome{Interval: cmp.Or(backend.Duration(r.job.Spec.RunInterval, 0), check.DefaultInterval)}
	o.Busy = r.AnyMayReport(time.Time{}, at.Now)
	result := r.result(r.state)
	switch {
	case len(r.Pods) > 0:
		o.Due = r.Pods[len(r.Pods)-1].CreationTimestamp.Add(o.Interval)
	case result != nil:
		o.Due = result.Spec.LastRun.Add(o.Interval - uncounted - backend.Duration(result.Spec.RunDuration, 0))
	default:
		o.Due = backend.LastWrite(r.job).Add(2 * setupTime)
	}

	switch {
	case r.shared:
		return o.Is(backend.Unknown, causeStateShared,
			"a khjob of the same name writes the same khstate, so the result may be that job's")
	case result == nil:
		return r.awaitingFirst(o, at)
	}
	o.Finished, o.Node = result.Spec.LastRun.Time, result.Spec.Node
	if took, err := time.ParseDuration(result.Spec.RunDuration); err == nil {
		o.Started = o.Finished.Add(-took - uncounted)
	}
	if pod := r.pod(); pod != nil && !pod.CreationTimestamp.After(o.Finished) {
		o.Pod = pod
	}
	return r.latest(o, result, at).UnlessStale(timeout, at.Now)
}

// awaitingFirst ignores the OK that the controller gives a state before the first run.
func (r recurring) awaitingFirst(o backend.Outcome, at backend.Moment) backend.Outcome {
	o.Pod, o.Deadline = r.pod(), backend.LastWrite(r.job).Add(r.job.timeout())
	switch {
	case !o.Overdue(at.Now) && r.state == nil:
		return o.Is(backend.Pending, backend.CauseInProgress, "waiting for a Kuberhealthy controller to start the check")
	case !o.Overdue(at.Now) || o.Busy:
		return o.InProgress("waiting for the check's first result")
	case r.state == nil:
		return o.Is(backend.Unknown, diagnosis.CauseNoController, "no Kuberhealthy controller has ever run the check")
	}
	return o.Given("an OK in its khstate is not from a run of this check").
		Is(backend.Unknown, backend.CauseAbandoned, "the check has never had a result")
}

func (r recurring) latest(o backend.Outcome, result *state, at backend.Moment) backend.Outcome {
	switch {
	case slices.ContainsFunc(result.Spec.Errors, isExecutionError):
		return r.gaveUp(o, result)
	case len(result.Spec.Errors) > 0:
		return o.Fail(result.Spec.Errors)
	case !result.Spec.OK:
		return o.ResultLost("the khstate is not OK but names no error")
	case o.Pod != nil && r.StoppedBy(o.Pod, o.Finished):
		return deletedMidRun(o)
	case result.Spec.Node != "":
		return o.Pass()
	case at.Now.Before(o.Finished.Add(r.job.timeout() + backend.AbandonGrace)):
		o.Finished = time.Time{}
		return o.InProgress("the khstate says OK; waiting for the controller to confirm it")
	}
	return unconfirmed(o)
}
