package khv3

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

const (
	podRefused = "failed to create check pod: "
	// timeoutDelay passes between a run's timeout and the controller's error.
	timeoutDelay = 2 * time.Second
	// leastCleanUp is the time that a checker gets after its report, however late that came.
	leastCleanUp = 30 * time.Second
)

var timedOut = regexp.MustCompile(`^check run \S+ timed out after \S+ \(started at ([^)]*)`)

// Judge goes by the counters, because ok is false before the first result and stale during a
// repeat. Of a run only the first result counts, and of an installed check the last.
func (r *record) Judge(at backend.Moment) backend.Outcome {
	current := r.check.Status
	repeating := current.CurrentUUID != "" && at.Now.Before(backend.LastWrite(r.check).Add(r.check.timeout()+backend.AbandonGrace))
	var o backend.Outcome
	switch first := cmp.Or(r.seen.first, &current); {
	case first.results() == 0:
		o = r.unfinished(at)
	case r.Recurring:
		o = r.latest(at)
		o.Busy = repeating
	default:
		o = r.firstResult(*first)
		o.CleaningUp = r.cleaningUp(o, at.Now)
		o.Busy = repeating || o.CleaningUp
	}
	o.Harmful = true
	if r.Recurring {
		o.Interval, o.Due = r.check.interval(), time.Unix(current.LastRunUnix, 0).Add(r.check.interval())
		o.Busy = o.Busy || r.AnyMayReport(time.Time{}, at.Now)
		if current.results() == 0 && current.LastRunUnix == 0 {
			o.Due = r.Meta.CreationTimestamp.Time
		}
	}
	return o
}

func (r *record) unfinished(at backend.Moment) backend.Outcome {
	current := r.check.Status
	if current.CurrentUUID == "" {
		return backend.NotStarted(r.Meta.CreationTimestamp.Time, "Kuberhealthy", at).Given("status.currentUUID is still empty")
	}
	o := backend.Outcome{Pod: podMarks.WithID(r.Pods, current.CurrentUUID), Started: backend.LastWrite(r.check)}
	if o.Pod != nil {
		o.Started = o.Pod.CreationTimestamp.Time
	} else if current.LastRunUnix > 0 {
		o.Started = time.Unix(current.LastRunUnix, 0)
	}
	o.Deadline = o.Started.Add(r.check.timeout())
	if o.Pod != nil && r.stoppedByOthers(o.Pod, o.Deadline) {
		o.Finished, o.Stuck, o.Busy = r.StoppedAt(o.Pod), true, !o.Overdue(at.Now)
		return o.Errored(backend.DeletedUnreported)
	}
	return o.Unreported(backend.ReportGrace, at)
}

// stoppedByOthers leaves out a pod that goes with its HealthCheck.
func (r *record) stoppedByOthers(pod *corev1.Pod, when time.Time) bool {
	if deleted := r.Meta.DeletionTimestamp; deleted != nil {
		when = backend.Earliest(when, deleted.Add(-time.Second))
	} else if r.Gone {
		return false
	}
	return r.StoppedBy(pod, when)
}

func (r *record) firstResult(first status) backend.Outcome {
	o := backend.Outcome{Started: r.Meta.CreationTimestamp.Time, Finished: cmp.Or(first.lastResult(), backend.LastWrite(r.check))}
	lastRun := time.Unix(first.LastRunUnix, 0)
	if first.results() > 1 {
		// The stamps move with every repeat. The first result came within the timeout.
		o.Finished = backend.Earliest(o.Finished, o.Started.Add(r.check.timeout()))
	} else if first.LastRunUnix > 0 && !lastRun.After(o.Finished) {
		o.Started = lastRun
	}
	o.Pod, o.Errors = r.podBefore(o.Finished), first.Errors

	switch {
	case first.SuccessCount > 0 && first.FailureCount > 0:
		return o.Is(backend.Unknown, backend.CauseResultsConflict,
			"the check has repeated, with %d passed and %d failed, and its first result is overwritten",
			first.SuccessCount, first.FailureCount)
	case (first.SuccessCount > 0) != first.OK:
		return contradiction(o)
	}
	o = r.result(o, first)
	if o.Verdict == backend.Passed && r.restarted() {
		return o.Is(backend.Unknown, backend.CauseControllerStopped,
			"the controller restarted mid-run and began again: the second pod reported OK, but what the first found is lost")
	}
	return o
}

func (r *record) latest(at backend.Moment) backend.Outcome {
	current := r.check.Status
	o := backend.Outcome{Finished: cmp.Or(current.lastResult(), backend.LastWrite(r.check)), Interval: r.check.interval()}
	o.Pod, o.Errors = r.podBefore(o.Finished), current.Errors
	if current.CurrentUUID == "" && current.LastRunUnix > 0 {
		o.Started = time.Unix(current.LastRunUnix, 0)
	} else if o.Pod != nil {
		o.Started = o.Pod.CreationTimestamp.Time
	}
	return r.result(o, current).UnlessStale(r.check.timeout(), at.Now)
}

// result judges the result that a status holds.
func (r *record) result(o backend.Outcome, s status) backend.Outcome {
	if s.OK != (len(s.Errors) == 0) {
		return contradiction(o)
	}
	if s.OK && r.stoppedByOthers(o.Pod, o.Finished) {
		return o.Is(backend.Errored, backend.CausePodDeleted,
			"the checker pod was being deleted when it reported OK, so the report does not count")
	}
	if s.OK {
		return o.Pass()
	}
	timeout := timedOut.FindStringSubmatch(s.Errors[0])
	switch {
	case strings.HasPrefix(s.Errors[0], podRefused):
		return o.Errored(backend.PodRefused)
	case timeout == nil:
		return o.Fail(s.Errors)
	case r.noticedLate(timeout[1], s):
		return o.Is(backend.Unknown, backend.CauseControllerStopped,
			"the controller was away when the timeout passed, so a report may be lost")
	case o.Pod != nil && !backend.HasStarted(o.Pod):
		return o.Errored(backend.StartTimedOut)
	}
	return o.Errored(backend.ReportTimedOut)
}

// noticedLate recognises the timeout that a controller records when it comes back.
func (r *record) noticedLate(startedAt string, s status) bool {
	started, err := time.Parse(time.RFC3339, startedAt)
	return err == nil && s.lastResult().After(started.Add(r.check.timeout()+timeoutDelay+backend.ReportGrace))
}

func contradiction(o backend.Outcome) backend.Outcome {
	return o.ResultLost("the HealthCheck's counters and its result contradict each other")
}

// restarted reports whether there were more attempts than results.
func (r *record) restarted() bool {
	current := r.check.Status
	var attempts int64
	for _, pod := range r.Pods {
		if pod.Labels[podMarks.IDLabel] != current.CurrentUUID && pod.CreationTimestamp.Time.Before(current.lastResult()) {
			attempts++
		}
	}
	return len(r.seen.attempts) > 1 || attempts > current.results()
}

// podBefore is the pod of a result, whose write cleared the run id: the last one made before it.
func (r *record) podBefore(finished time.Time) *corev1.Pod {
	if ids := r.seen.attempts; len(ids) > 0 {
		if pod := podMarks.WithID(r.Pods, ids[len(ids)-1]); pod != nil {
			return pod
		}
	}
	current := r.check.Status
	for _, pod := range slices.Backward(r.Pods) {
		// A timeout is recorded first, and its run id cleared afterwards.
		next := pod.Labels[podMarks.IDLabel] == current.CurrentUUID && pod.CreationTimestamp.Time.Equal(finished)
		if !pod.CreationTimestamp.After(finished) && !next {
			return pod
		}
	}
	return nil
}

// cleaningUp is true until the deadline that the checker was told: some clean up after they report.
func (r *record) cleaningUp(o backend.Outcome, now time.Time) bool {
	if o.Pod == nil || o.Verdict == backend.Errored || podfacts.Ended(o.Pod) || !r.StoppedAt(o.Pod).IsZero() || r.Gone {
		return false
	}
	return now.Before(podfacts.Latest(o.Started.Add(r.check.timeout()), o.Finished.Add(leastCleanUp)))
}
