package khjob

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

const (
	// DefaultStartTimeout is how long a run may wait for a controller before it is Unknown.
	DefaultStartTimeout = 30 * time.Second
	// reportGrace is how long after its pod's end a report may still be written: a busy v2
	// controller delays writes by up to 10s.
	reportGrace = 15 * time.Second
	// abandonGrace is how long after its timeout a live controller has surely ended a run.
	abandonGrace = time.Minute
)

// moment is when a verdict is reached.
type moment struct {
	now          time.Time
	startTimeout time.Duration
}

// outcome is a verdict with its grounds.
type outcome struct {
	verdict Verdict
	cause   diagnosis.Cause
	summary string
	errors  []string
	// pod is this very run's checker pod, if it is known.
	pod                         *corev1.Pod
	node                        string
	started, deadline, finished time.Time
	// early marks a verdict read from the pod while the controller still waits for it.
	early bool
	// awaitsReport says that the run has started and no report is stored.
	awaitsReport bool
}

func (o outcome) is(verdict Verdict, cause diagnosis.Cause, format string, args ...any) outcome {
	o.verdict, o.cause, o.summary = verdict, cause, fmt.Sprintf(format, args...)
	return o
}

// judge is the one place where a verdict is reached.
func judge(r record, at moment) *CheckRun {
	var o outcome
	if r.job != nil {
		o = judgeV2(r, at)
	} else {
		o = judgeV3(r, at)
	}
	if r.gone && !o.verdict.Over() {
		o = o.is(Unknown, causeRunDeleted, "the run was deleted before it had a result")
		o.finished = at.now
	}

	object := r.object()
	run := &CheckRun{
		TypeMeta:   client.TypeMeta("CheckRun"),
		Ref:        client.RefOf(object),
		API:        r.api(),
		Check:      cmp.Or(r.labels()[CheckLabel], object.Name),
		Verdict:    o.verdict,
		Summary:    o.summary,
		Errors:     append([]string{}, o.errors...),
		Node:       o.node,
		CreatedAt:  object.CreationTimestamp,
		FinishedAt: metav1.NewTime(o.finished),
		Missing:    slices.Clone(r.missing),
		Managed:    r.managed(),
		record:     r,
		outcome:    o,
	}
	if o.pod != nil {
		run.Pod, run.Node = o.pod.Name, cmp.Or(o.node, o.pod.Spec.NodeName)
	}
	if !o.started.IsZero() {
		run.Duration.Duration = max(cmp.Or(o.finished, at.now).Sub(o.started), 0).Round(time.Second)
	}
	run.Findings = runFindings(run, at.now)
	return run
}

// notStarted judges a run that no controller has touched.
func notStarted(created time.Time, at moment) outcome {
	patience := cmp.Or(at.startTimeout, DefaultStartTimeout)
	// Creation times are cut to whole seconds.
	if at.now.Sub(created) < patience+time.Second {
		return outcome{}.is(Pending, causeInProgress, "waiting for a Kuberhealthy controller to start the run")
	}
	return outcome{finished: created.Add(patience)}.
		is(Unknown, causeNoController, "no Kuberhealthy controller started the run within %s", patience)
}

// unreported judges a started run that has neither a report nor an error from the controller.
func unreported(o outcome, at moment) outcome {
	o.awaitsReport = true
	overdue := at.now.After(o.deadline.Add(abandonGrace))
	switch pod := o.pod; {
	case pod != nil && podfacts.Ended(pod) && at.now.After(endOf(pod).Add(reportGrace)):
		o.finished, o.early = endOf(pod), !overdue
		return o.is(Errored, causeNoReport, "the checker pod ended without reporting")
	case pod != nil && cannotStart(pod, at.now):
		o.finished, o.early = earliest(at.now, o.deadline), !overdue
		return o.is(Errored, causePodNotStarted, "the checker pod cannot start")
	case overdue:
		o.finished = o.deadline
		return o.is(Unknown, causeAbandoned, "the timeout passed and the controller recorded no result: it stopped or restarted mid-run")
	case pod == nil:
		return o.is(Running, causeInProgress, "waiting for the checker pod")
	}
	awaited := "the checker's report"
	if !hasStarted(o.pod) {
		awaited = "the checker pod to start"
	}
	if faults := podFaults(o.pod, at.now); len(faults) > 0 {
		return o.is(Running, causeInProgress, "waiting for %s, but %s", awaited, faults[0].Summary)
	}
	return o.is(Running, causeInProgress, "waiting for %s", awaited)
}

// timeoutOf reads a timeout as the controller does; one that does not parse acts as zero.
func timeoutOf(api API, text string) time.Duration {
	if text == "" {
		return api.defaultTimeout()
	}
	timeout, _ := time.ParseDuration(text)
	return timeout
}

func reportedErrors(o outcome, errors []string) outcome {
	o.errors = errors
	if len(errors) == 1 {
		return o.is(Failed, causeCheckFailed, "the checker reported an error")
	}
	return o.is(Failed, causeCheckFailed, "the checker reported %d errors", len(errors))
}
