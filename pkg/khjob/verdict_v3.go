package khjob

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

const podRefusedV3 = "failed to create check pod: "

var timedOutV3 = regexp.MustCompile(`^check run (\S+) timed out after \S+ \(started at `)

// judgeV3 goes by the counters, because ok is false before the first result and stale during a
// repeat. A HealthCheck repeats whatever its spec says, and only its first result counts.
func judgeV3(r record, at moment) outcome {
	check := r.healthCheck
	status := check.Status
	if r.first != nil {
		status = *r.first
	}
	timeout := timeoutOf(V3, check.Spec.Timeout)
	if status.results() > 0 {
		return resultV3(r, status, timeout)
	}
	if status.CurrentUUID == "" {
		return notStarted(check.CreationTimestamp.Time, at)
	}
	o := outcome{pod: r.podWithID(status.CurrentUUID), started: lastWrite(check)}
	if o.pod != nil {
		o.started = o.pod.CreationTimestamp.Time
	}
	o.deadline = o.started.Add(timeout)
	return unreported(o, at)
}

func resultV3(r record, status healthStatus, timeout time.Duration) outcome {
	o := outcome{
		started:  r.healthCheck.CreationTimestamp.Time,
		finished: time.Unix(max(status.LastOKUnix, status.LastFailureUnix), 0),
		errors:   status.Errors,
	}
	if o.finished.Unix() == 0 {
		o.finished = lastWrite(r.healthCheck)
	}
	if status.results() > 1 {
		// The stamps move with every repeat. The first result came within the timeout.
		o.finished = earliest(o.finished, o.started.Add(timeout))
	} else if lastRun := time.Unix(status.LastRunUnix, 0); status.LastRunUnix > 0 && !lastRun.After(o.finished) {
		o.started = lastRun
	}
	o.pod = podV3(r, o.finished)

	switch {
	case status.SuccessCount > 0 && status.FailureCount > 0:
		return o.is(Unknown, causeResultsConflict, "the check has repeated, with %d passed and %d failed, and its first result is overwritten",
			status.SuccessCount, status.FailureCount)
	case status.SuccessCount > 0 && status.OK && len(status.Errors) == 0:
		return o.is(Passed, "", "the checker reported OK")
	case status.SuccessCount > 0 || len(status.Errors) == 0:
		return o.is(Unknown, causeResultLost, "the HealthCheck's counters and its result contradict each other")
	case strings.HasPrefix(status.Errors[0], podRefusedV3):
		return o.is(Errored, diagnosis.CausePodCreateRejected, "the API server refused the checker pod")
	case !timedOutV3.MatchString(status.Errors[0]):
		return reportedErrors(o, status.Errors)
	case o.pod != nil && !hasStarted(o.pod):
		return o.is(Errored, causePodNotStarted, "the checker pod did not start within the timeout")
	}
	return o.is(Errored, causeNoReport, "the checker did not report within its timeout")
}

// podV3 is the last pod made before the result, whose write cleared the run id.
func podV3(r record, finished time.Time) *corev1.Pod {
	for _, pod := range slices.Backward(r.pods) {
		if !pod.CreationTimestamp.After(finished) {
			return pod
		}
	}
	return nil
}
