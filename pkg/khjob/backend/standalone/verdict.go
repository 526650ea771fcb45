package standalone

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/logtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

// lateness is how far a node's clock and the runtime's stamps may lag the deadline.
const lateness = 5 * time.Second

// Judge goes by the pod, and by the Job only where there is none.
func (r *record) Judge(at backend.Moment) backend.Outcome {
	o := backend.Outcome{Started: r.Meta.CreationTimestamp.Time, Deadline: backend.Deadline(&r.job.Spec.Template.Spec)}
	if len(r.Pods) > 0 {
		o.Pod = r.Pods[0]
		o = r.byPod(o, at.Now)
	} else {
		o = r.byJob(o, at)
	}
	// Until its deadline, the Job would go on trying.
	trying := r.ending() == nil && (o.Pod == nil || !podfacts.Ended(o.Pod))
	o.Harmful = o.Harmful || trying && o.Verdict == backend.Errored
	o.Busy = trying && at.Now.Before(o.Deadline)
	return o
}

func (r *record) byExitCode() bool { return r.job.Labels[verdictLabel] == byExitCode }

// ending is the condition with which the Job has ended, or nil.
func (r *record) ending() *batchv1.JobCondition {
	for _, condition := range r.job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed) {
			return &condition
		}
	}
	return nil
}

func (r *record) byPod(o backend.Outcome, now time.Time) backend.Outcome {
	pod := o.Pod
	leaving := r.Gone || r.Meta.DeletionTimestamp != nil
	switch {
	case r.StoppedBy(pod, o.Deadline) && !leaving:
		o.Finished = r.StoppedAt(pod)
		return o.Is(backend.Errored, backend.CausePodDeleted,
			"the checker pod was deleted before it had finished, so a report does not count")
	case podfacts.Ended(pod) && !r.StoppedBy(pod, o.Deadline):
		o.Finished = backend.EndOf(pod)
		if r.byExitCode() {
			return exited(o)
		}
		return reported(o)
	case backend.CannotStart(pod, now):
		o.Finished = backend.Earliest(now, o.Deadline)
		return o.Errored(backend.PodCannotStart)
	case !backend.HasStarted(pod) && now.After(o.Deadline):
		o.Finished = o.Deadline
		return o.Errored(backend.StartTimedOut)
	case now.After(o.Deadline.Add(windDown(&pod.Spec))):
		o.Finished = o.Deadline
		return o.Is(backend.Errored, backend.CausePodNotExited, "the checker pod did not end within its timeout")
	}
	o.AwaitsReport = true
	if r.byExitCode() {
		return o.Waiting("the checker to exit", now)
	}
	return o.Waiting("the checker's report", now)
}

// outlived reports whether the checker was still at work after its deadline.
func outlived(o backend.Outcome) bool {
	var ended time.Time
	for _, status := range o.Pod.Status.ContainerStatuses {
		if exit := status.State.Terminated; exit != nil {
			ended = podfacts.Latest(ended, exit.FinishedAt.Time)
		}
	}
	return o.Pod.Status.Reason == "DeadlineExceeded" || ended.After(o.Deadline.Add(lateness))
}

// exited judges an ended pod by its exit codes.
func exited(o backend.Outcome) backend.Outcome {
	switch {
	case outlived(o):
		return o.Is(backend.Errored, backend.CausePodNotExited, "the checker did not exit within its timeout")
	case o.Pod.Status.Phase == corev1.PodSucceeded:
		return o.Is(backend.Passed, "", "the checker exited with 0")
	}
	for _, status := range o.Pod.Status.ContainerStatuses {
		exit := status.State.Terminated
		if exit == nil || exit.ExitCode == 0 || exit.Reason != "Error" || o.Pod.Status.Reason != "" {
			continue
		}
		o.FromLog = status.Name
		o.Errors = []string{cmp.Or(logtext.Explain(logtext.Lines(exit.Message)).Line, fmt.Sprintf("exit code %d", exit.ExitCode))}
		return o.Is(backend.Failed, backend.CauseCheckFailed, "the checker exited with %d", exit.ExitCode)
	}
	return o.Is(backend.Errored, backend.CausePodNotStarted, "the checker could not run to its end")
}

// reported judges an ended pod by what its receiver took. Any report of errors outweighs an OK.
func reported(o backend.Outcome) backend.Outcome {
	got := parseReports(receiverMessage(o.Pod))
	switch {
	case len(got.errors) > 0 && got.cut:
		return o.Fail(got.errors).Given(fmt.Sprintf("only the first %d bytes of the report are kept", messageLimit))
	case len(got.errors) > 0:
		return o.Fail(got.errors)
	case got.cut:
		return o.ResultLost("the checker's reports exceed the %d bytes that are kept", messageLimit)
	case got.invalid != "":
		return o.Given("it sent: "+got.invalid).
			Is(backend.Errored, backend.CauseNoReport, "the checker's report says neither OK nor what failed")
	case got.ok && outlived(o):
		return o.Errored(backend.ExitTimedOut)
	case got.ok:
		return o.Pass()
	case outlived(o):
		return o.Errored(backend.ReportTimedOut)
	}
	return o.Given("for a program that is no Kuberhealthy checker, use --verdict exit-code").Errored(backend.EndedUnreported)
}

func receiverMessage(pod *corev1.Pod) string {
	for _, status := range pod.Status.InitContainerStatuses {
		exit := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		// The runtime puts words of its own there for a container that it could not run.
		if status.Name == receiverName && exit != nil && (exit.ExitCode == 0 || strings.HasPrefix(exit.Message, "{")) {
			return exit.Message
		}
	}
	return ""
}

func (r *record) byJob(o backend.Outcome, at backend.Moment) backend.Outcome {
	status, ending := r.job.Status, r.ending()
	hadPod := status.Active+status.Succeeded+status.Failed > 0
	switch {
	case r.refusal != nil && !hadPod:
		o.Errors, o.Finished = []string{r.refusal.Message}, podfacts.FirstSeen(r.refusal)
		return o.Errored(backend.PodRefused)
	case ending != nil:
		o.Finished = ending.LastTransitionTime.Time
		return r.endedWithoutPod(o, ending)
	case status.StartTime == nil && !ptr.Deref(r.job.Spec.Suspend, false) && !r.Missing.Has("events"):
		return backend.NotStarted(o.Started, "Job", at)
	case hadPod && !at.Now.After(o.Deadline.Add(windDown(&r.job.Spec.Template.Spec))) || !at.Now.After(o.Deadline):
		return o.Waiting("", at.Now)
	}
	o.Finished = o.Deadline
	if hadPod {
		o.Stuck = true
		return o.Is(backend.Unknown, backend.CauseAbandoned,
			"the timeout passed, the checker pod is not to be seen, and its Job has not ended")
	}
	return o.Is(backend.Errored, backend.CausePodNotStarted, "the Job created no checker pod within the timeout")
}

func (r *record) endedWithoutPod(o backend.Outcome, ending *batchv1.JobCondition) backend.Outcome {
	switch {
	case ending.Type == batchv1.JobComplete && r.byExitCode() && !o.Finished.After(o.Deadline.Add(lateness)):
		return o.Is(backend.Passed, "", "the checker exited with 0")
	case ending.Type == batchv1.JobComplete || r.Missing.Has("pods"):
		return o.ResultLost("the Job has ended, but the pod that holds the result is gone or cannot be read")
	case ending.Reason == batchv1.JobReasonDeadlineExceeded:
		return o.Is(backend.Errored, backend.CausePodNotStarted, "no node ran the checker pod within the timeout")
	}
	return o.Is(backend.Errored, backend.CausePodDeleted, "the Job has failed, and its checker pod is gone")
}
