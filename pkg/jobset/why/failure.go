package why

import (
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/containers"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/ending"
)

// The rules in this file find the first failure.

func failed(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	c := e.JobSet.Condition("Failed")
	if c == nil {
		return nothing()
	}
	findings := e.failureFindings()
	if len(findings) == 0 {
		f := found(CauseJobSetFailed, "the JobSet failed: %s", c.Message)
		if job := blamedJob(c.Message); job != "" {
			f = found(diagnosis.CauseJobFailed, "Job %s failed first, and can no longer be read", job)
		}
		findings = []finding{f}
	}
	last := &findings[len(findings)-1]
	*last = e.withHistory(*last).
		because(diagnosis.SourceStatus, "the JobSet failed at %s%s: %s", clock(c.LastTransitionTime.Time), e.afterRestarts(), c.Reason).
		try(e.JobSet.Command("restart")).permanent()
	return diagnosis.Failing, finish(findings)
}

// beingRestarted covers a JobSet that has not yet recovered from a failure.
func beingRestarted(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	pending := slices.ContainsFunc(e.Jobs, model.JobFailed) || e.JobSet.Condition("RestartingJobSet") != nil && !e.Converge("").Reached()
	if !pending {
		return nothing()
	}
	findings := e.failureFindings()
	verdict, now := podsUnwell(e)
	if len(findings) == 0 {
		// The failed Job is gone. What holds up the new pods comes next, if anything does.
		if c := e.JobSet.Condition("RestartingJobSet"); c != nil {
			findings = append(findings, e.goneFailure(blamedJob(c.Message), "restarted the JobSet"))
		}
	}
	if len(findings) == 0 {
		return nothing()
	}
	last := &findings[len(findings)-1]
	*last = e.withHistory(*last)
	last.Permanent = false
	if verdict != diagnosis.Failing || slices.ContainsFunc(e.Jobs, model.JobFailed) {
		now = nil
	}
	return diagnosis.Failing, append(finish(findings), now...)
}

func finish(findings []finding) []diagnosis.Finding {
	out := make([]diagnosis.Finding, len(findings))
	for i, f := range findings {
		out[i] = diagnosis.Finding(f)
	}
	return out
}

// failureFindings gives the first failure and, if it differs, the latest.
func (e *evidence) failureFindings() (findings []finding) {
	if restarts := e.events.restarts(); len(restarts) > 0 && len(e.failures) > 0 && e.failures[0].attempt() > 1 {
		if first := blamedJob(restarts[0].Message); first != e.failures[0].Job.Name {
			findings = append(findings, e.goneFailure(first, "caused the first restart on record"))
		}
	}
	for i, f := range e.failures {
		next := e.explainFailure(f)
		if i > 0 && f.Job.Name == e.failures[i-1].Job.Name && next.Cause == findings[len(findings)-1].Cause {
			again := findings[len(findings)-1].because(diagnosis.SourceStatus, "it failed the same way in attempt %d", f.attempt())
			findings[len(findings)-1] = again.try(next.Next...)
			continue
		}
		findings = append(findings, next)
	}
	return findings
}

func (e *evidence) goneFailure(job, effect string) finding {
	return found(diagnosis.CauseJobFailed, "Job %s failed and %s; its pods and their logs were deleted with it", job, effect).
		try(e.JobSet.Command("wait", "--dump", "evidence"))
}

func (e *evidence) explainFailure(f Failure) finding {
	condition := model.JobFailure(f.Job)
	when := ""
	if restarts, _ := e.JobSet.Restarts(); restarts > 0 {
		when = fmt.Sprintf(" in attempt %d", f.attempt())
	}
	if f.Pod == nil {
		return e.failureWithoutPod(f.Job, condition, when)
	}
	cause := finding(e.diagnoses[f.Pod.UID].Findings[0])
	if verdict := cause.Cause.Verdict(); verdict == diagnosis.Healthy || verdict == diagnosis.Waiting {
		cause = e.lastCrash(f.Pod, cause)
	}
	cause.Summary = fmt.Sprintf("pod %s failed first%s: %s", f.Pod.Name, when, cause.Summary)
	if !slices.ContainsFunc(e.Pods[f.Job.UID], func(pod *corev1.Pod) bool { return pod.UID == f.Pod.UID }) {
		// Commands about a pod that is gone would only fail.
		cause.Next = nil
	}
	return cause.because(diagnosis.SourceStatus, "Job %s: %s: %s", f.Job.Name, condition.Reason, condition.Message)
}

// lastCrash describes a pod whose present state, restarted or terminating, hides its failure.
func (e *evidence) lastCrash(pod *corev1.Pod, present finding) finding {
	for _, status := range model.ContainerStatuses(pod) {
		if ended := model.Crash(status); ended != nil {
			f := found(containers.CauseContainerCrash, "container %s exited with code %d", status.Name, ended.ExitCode)
			if ended.Reason == "OOMKilled" {
				f = found(containers.CauseOOMKilled, "container %s ran out of memory", status.Name)
			}
			f.Container = status.Name
			for _, line := range e.logTail(pod, status.Name) {
				f = f.because(diagnosis.SourceLog, "%s", text.Truncate(line, 500))
			}
			return f
		}
	}
	return present
}

func (e *evidence) logTail(pod *corev1.Pod, container string) []string {
	const shown = 5
	for _, log := range e.logs {
		if log.PodUID == pod.UID && log.Container == container && log.Text != "" {
			lines := strings.Split(strings.TrimSpace(log.Text), "\n")
			return lines[max(len(lines)-shown, 0):]
		}
	}
	return nil
}

func (e *evidence) failureWithoutPod(job *batchv1.Job, condition *batchv1.JobCondition, when string) finding {
	f := found(diagnosis.CauseJobFailed, "Job %s failed first%s: %s", job.Name, when, condition.Message)
	switch {
	case condition.Reason == batchv1.JobReasonDeadlineExceeded:
		f.Cause = ending.CauseDeadlineExceeded
		if deadline := job.Spec.ActiveDeadlineSeconds; deadline != nil {
			f = f.because(diagnosis.SourceSpec, "activeDeadlineSeconds is %d", *deadline)
		}
	case job.Spec.Template.Spec.RestartPolicy == corev1.RestartPolicyOnFailure:
		f = f.because(diagnosis.SourceSpec, "with restartPolicy OnFailure the Job deletes the crashing pod and its log; Never keeps them")
	default:
		f = f.because(diagnosis.SourceStatus, "no failed pod can be found; a pod that is deleted or evicted counts as a failure")
	}
	return f.try(e.JobSet.Kubectl("describe", "job", job.Name))
}

// withHistory adds the first and the latest restart on record.
func (e *evidence) withHistory(f finding) finding {
	restarts := e.events.restarts()
	if len(restarts) > 2 {
		restarts = Events{restarts[0], restarts[len(restarts)-1]}
	}
	for _, event := range restarts {
		f = f.because(diagnosis.SourceEvent, "restarted at %s, after Job %s failed", clock(podfacts.FirstSeen(event)), blamedJob(event.Message))
	}
	return f
}
