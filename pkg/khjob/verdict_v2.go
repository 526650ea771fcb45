package khjob

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

const executionError = "Job execution error: "

// executionErrors are the controller's ways of giving up, by a piece of their text.
var executionErrors = []struct {
	text    string
	cause   diagnosis.Cause
	summary string
}{
	{"failed to create pod for checker", diagnosis.CausePodCreateRejected, "the API server refused the checker pod"},
	{"timed out waiting for checker pod to report in", causeNoReport, "the checker did not report within its timeout"},
	{"failed to see pod running within timeout", causePodNotStarted, "the checker pod did not start within the timeout"},
	{"error when waiting for pod to start", causePodNotStarted, "the checker pod cannot start"},
	{"timed out waiting for pod to exit", causePodNotExited, "the checker reported but did not exit within its timeout, which voids the report"},
	{"pod deleted", causePodDeleted, "the checker pod was deleted before it reported"},
	{"failed to see pod cleanup within timeout", causeBadTimeout, "the timeout ran out before a pod was created"},
}

// judgeV2 trusts neither the phase nor OK by itself: a khstate starts as OK, outlives its khjob,
// and is marked OK by a controller that shuts down. Only the write that follows a report and the
// pod's exit sets Node.
func judgeV2(r record, at moment) outcome {
	if r.job.Spec.Phase == "" {
		return notStarted(r.job.CreationTimestamp.Time, at)
	}
	o := timesV2(r)
	result := resultV2(r)

	if result != nil {
		if i := slices.IndexFunc(result.Spec.Errors, isExecutionError); i >= 0 {
			o.errors, o.finished = result.Spec.Errors, result.Spec.LastRun.Time
			return explainExecutionError(o, result.Spec.Errors[i])
		}
	}
	if r.job.Spec.Phase == phaseCompleted {
		return completedV2(o, r, result)
	}

	overdue := at.now.After(o.deadline.Add(abandonGrace))
	switch {
	case r.state == nil && len(r.pods) == 0 && len(r.missing) == 0 && at.now.After(lastWrite(r.job).Add(2*abandonGrace)):
		o.finished = lastWrite(r.job)
		return o.is(Unknown, causeResultLost, "the khjob is marked Running but has neither a khstate nor a pod")
	case result == nil:
		return unreported(o, at)
	case !overdue:
		return o.is(Running, causeInProgress, "the checker has reported; waiting for its pod to exit")
	}
	o.errors, o.finished = result.Spec.Errors, podfacts.Latest(o.deadline, result.Spec.LastRun.Time)
	return o.is(Unknown, causeAbandoned, "a report is stored, but the controller never completed the run: the report came late or the controller restarted")
}

func completedV2(o outcome, r record, result *state) outcome {
	o.finished = lastWrite(r.job)
	switch {
	case r.shared:
		return o.is(Unknown, causeStateShared, "a khcheck of the same name writes the same khstate, so the result cannot be told from that check's")
	case r.state == nil:
		return o.is(Unknown, causeResultLost, "the khjob is marked Completed but its khstate is gone")
	case result == nil:
		return o.is(Unknown, causeResultLost, "the khjob is marked Completed but its khstate holds no result of this run")
	case r.checksUnread && inheritedState(r):
		return o.is(Unknown, causeStateShared, "the khstate is older than the khjob and may be a khcheck's, and khchecks cannot be listed to rule that out")
	}
	o.errors, o.finished, o.node = result.Spec.Errors, result.Spec.LastRun.Time, result.Spec.Node
	switch {
	case result.Spec.Node == "":
		return o.is(Unknown, causeControllerStopped, "the khjob is marked Completed with no proof of a report, as happens when the controller shuts down mid-run")
	case len(result.Spec.Errors) > 0:
		return reportedErrors(o, result.Spec.Errors)
	case !result.Spec.OK:
		return o.is(Unknown, causeResultLost, "the khstate is not OK but names no error")
	}
	return o.is(Passed, "", "the checker reported OK")
}

// resultV2 returns the state if it holds something that was written for this run.
func resultV2(r record) *state {
	if r.state == nil || r.shared || r.state.Spec.LastRun == nil {
		return nil
	}
	created := &r.job.CreationTimestamp
	if pod := r.podWithID(r.state.Spec.UUID); pod != nil && pod.CreationTimestamp.Before(created) {
		return nil
	}
	if inheritedState(r) && !r.state.Spec.LastRun.After(created.Time) {
		return nil
	}
	return r.state
}

// inheritedState reports whether the state was made for an earlier job of the same name.
func inheritedState(r record) bool {
	return r.state.CreationTimestamp.Before(&r.job.CreationTimestamp)
}

// timesV2 finds the run's pod, start and deadline. A job may start long after its creation.
func timesV2(r record) outcome {
	o := outcome{started: r.job.CreationTimestamp.Time, pod: podV2(r)}
	if r.state != nil && !inheritedState(r) {
		o.started = r.state.CreationTimestamp.Time
	} else if o.pod != nil {
		o.started = o.pod.CreationTimestamp.Time
	}
	timeout := timeoutOf(V2, r.job.Spec.Timeout)
	o.deadline = o.started.Add(timeout)
	var told time.Time
	if o.pod != nil {
		told = podDeadline(o.pod)
	}
	o.deadline = podfacts.Latest(o.deadline, cmp.Or(told, lastWrite(r.job).Add(timeout)))
	return o
}

func podV2(r record) *corev1.Pod {
	if r.shared {
		return nil
	}
	for _, pod := range slices.Backward(r.pods) {
		current := r.state == nil || pod.Labels[v2RunLabel] == r.state.Spec.UUID
		if current && !pod.CreationTimestamp.Before(&r.job.CreationTimestamp) {
			return pod
		}
	}
	return nil
}

func isExecutionError(text string) bool { return strings.HasPrefix(text, executionError) }

func explainExecutionError(o outcome, text string) outcome {
	for _, known := range executionErrors {
		if strings.Contains(text, known.text) {
			return o.is(Errored, known.cause, "%s", known.summary)
		}
	}
	return o.is(Errored, causeExecutionError, "the controller could not run the check")
}
