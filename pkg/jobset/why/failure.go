package why

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/logtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/history"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/containers"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/ending"
)

// CauseJobSetFailed is for a failure that no Job explains.
var CauseJobSetFailed = diagnosis.Declare(diagnosis.Declaration{
	ID: "jobset-failed", Area: diagnosis.JobSets, Verdict: diagnosis.Failing, Final: true,
	Meaning: "The JobSet failed, and not through one of its Jobs.",
	Fix:     "Read the summary, then run it again with `kubectl jobset restart`.",
})

func failed(f *facts) []diagnosis.Finding {
	c := f.JobSet.Condition("Failed")
	if c == nil {
		return nil
	}
	findings := f.failureFindings()
	if len(findings) == 0 {
		findings = diagnosis.Found(CauseJobSetFailed, "the JobSet failed: %s", c.Message).Alone()
		if job := history.BlamedJob(c.Message); job != "" {
			findings = diagnosis.Found(diagnosis.CauseJobFailed, "Job %s failed first, and can no longer be read", job).Alone()
		}
	}
	last := &findings[len(findings)-1]
	*last = f.withHistory(*last).
		Becausef(diagnosis.SourceStatus, "the JobSet failed at %s%s: %s", text.Stamp(c.LastTransitionTime.Time),
			f.afterRestarts(), c.Reason).
		Try(f.JobSet.Command("restart").Changing()).Final()
	return findings
}

// failureFindings gives the first failure and, if it differs, the latest. A restart may follow
// either, so neither is permanent.
func (f *facts) failureFindings() (findings []diagnosis.Finding) {
	restarts := f.events.Restarts()
	if len(restarts) > 0 && len(f.failures) > 0 && f.failures[0].attempt() > 1 {
		if first := history.BlamedJob(restarts[0].Message); first != f.failures[0].Job.Name {
			findings = append(findings, f.goneFailure(first, "caused the first restart on record"))
		}
	}
	for i, failure := range f.failures {
		next := f.explainFailure(failure).As(diagnosis.Failing)
		next.Permanent = false
		last := len(findings) - 1
		if i > 0 && failure.Job.Name == f.failures[i-1].Job.Name && next.Cause == findings[last].Cause {
			findings[last] = findings[last].Becausef(diagnosis.SourceStatus, "it failed the same way in attempt %d",
				failure.attempt()).Try(next.Next...)
			continue
		}
		findings = append(findings, next)
	}
	return findings
}

func (f *facts) goneFailure(job, effect string) diagnosis.Finding {
	finding := diagnosis.Found(diagnosis.CauseJobFailed,
		"Job %s failed and %s; its pods and their logs were deleted with it", job, effect)
	finding.Permanent = false
	return finding.Try(f.JobSet.Command("wait", "--dump", "evidence"))
}

func (f *facts) explainFailure(failure Failure) diagnosis.Finding {
	condition := model.JobFailure(failure.Job)
	when := ""
	if f.JobSet.Restarts() > 0 {
		when = fmt.Sprintf(" in attempt %d", failure.attempt())
	}
	pod := failure.Pod
	if pod == nil {
		return f.failureWithoutPod(failure.Job, condition, when)
	}
	finding := f.diagnoses[pod.UID].Findings[0]
	if verdict := finding.Cause.Verdict(); verdict == diagnosis.Healthy || verdict == diagnosis.Waiting {
		finding = f.lastCrash(pod, finding)
	}
	if !exists(f.Snapshot, pod) {
		finding.Next = nil
	}
	return prefixed(finding, "pod %s failed first%s", pod.Name, when).
		Because(diagnosis.SourcePod, f.followers(failure)).
		Becausef(diagnosis.SourceStatus, "Job %s: %s: %s", failure.Job.Name, condition.Reason, condition.Message)
}

// followers tells the rank that failed first from those that failed with it.
func (f *facts) followers(first Failure) string {
	var ranks []string
	lostPeer := 0
	for _, other := range first.others {
		if rank := rankOf(other); rank != rankOf(first) && !slices.Contains(ranks, rank) {
			ranks = append(ranks, rank)
			if other.lostPeer(f.observed.Logs) {
				lostPeer++
			}
		}
	}
	if len(ranks) == 0 {
		return ""
	}
	fact := fmt.Sprintf("it is %s; %s followed it: %s", rankOf(first), text.Count(len(ranks), "other"), text.Few(ranks))
	if lostPeer > 0 {
		fact += fmt.Sprintf("; the log of %d of them only reports a lost peer", lostPeer)
	}
	return fact
}

// rankOf numbers the pods of a replicated job through all its Jobs.
func rankOf(f Failure) string {
	index := model.PodIndex(f.Pod)
	if index < 0 {
		return "pod " + f.Pod.Name
	}
	rank := max(model.JobIndex(f.Job), 0)*model.JobPods(f.Job) + index
	return fmt.Sprintf("rank %d of %s", rank, f.Job.Labels[model.LabelReplicatedJob])
}

// lastCrash describes a pod whose present state, restarted or terminating, hides its failure.
func (f *facts) lastCrash(pod *corev1.Pod, present diagnosis.Finding) diagnosis.Finding {
	container, ended := model.FirstCrash(pod)
	if ended == nil {
		return present
	}
	finding := diagnosis.Found(containers.CauseContainerCrash, "container %s exited with code %d", container, ended.ExitCode)
	if ended.Reason == "OOMKilled" {
		finding = diagnosis.Found(containers.CauseOOMKilled, "container %s ran out of memory", container)
	}
	for _, line := range f.logExcerpt(pod, container) {
		finding = finding.Because(diagnosis.SourceLog, line)
	}
	return finding.In(container)
}

func (f *facts) logExcerpt(pod *corev1.Pod, container string) []string {
	for _, log := range f.observed.Logs {
		if log.PodUID == pod.UID && log.Container == container {
			return logtext.Explain(logtext.Lines(secrets.Of(&pod.Spec).Mask(log.Text))).Excerpt
		}
	}
	return nil
}

func (f *facts) failureWithoutPod(job *batchv1.Job, condition *batchv1.JobCondition, when string) diagnosis.Finding {
	finding := diagnosis.Found(diagnosis.CauseJobFailed, "Job %s failed first%s: %s", job.Name, when, condition.Message)
	i := slices.IndexFunc(f.run.Attempts, func(a *history.Attempt) bool {
		return a.Failure != nil && a.Failure.Job.Object == job && a.Failure.Pod != nil
	})
	const counts = "a pod that is deleted or evicted counts as a failure"
	switch {
	case condition.Reason == batchv1.JobReasonDeadlineExceeded:
		finding.Cause = ending.CauseDeadlineExceeded
		if deadline := job.Spec.ActiveDeadlineSeconds; deadline != nil {
			finding = finding.Becausef(diagnosis.SourceSpec, "activeDeadlineSeconds is %d", *deadline)
		}
	case i >= 0:
		finding = diagnosis.Found(diagnosis.CauseJobFailed, "Job %s failed first%s: %s", job.Name, when,
			f.run.Attempts[i].Failure.Describe()).
			Becausef(diagnosis.SourceStatus, "%s: %s; %s", condition.Reason, condition.Message, counts)
	case job.Spec.Template.Spec.RestartPolicy == corev1.RestartPolicyOnFailure:
		finding = finding.Because(diagnosis.SourceSpec,
			"with restartPolicy OnFailure the Job deletes the crashing pod and its log; Never keeps them")
	default:
		finding = finding.Because(diagnosis.SourceStatus, "no failed pod can be found; "+counts)
	}
	return finding.Try(f.JobSet.Kubectl("describe", "job", job.Name))
}

// withHistory adds the first and the latest restart on record, and what the failures have in common.
func (f *facts) withHistory(finding diagnosis.Finding) diagnosis.Finding {
	restarts := f.events.Restarts()
	if len(restarts) > 2 {
		restarts = history.Events{restarts[0], restarts[len(restarts)-1]}
	}
	for _, event := range restarts {
		at, job := podfacts.FirstSeen(event), history.BlamedJob(event.Message)
		fact := fmt.Sprintf("restarted at %s, after Job %s failed", text.Stamp(at), job)
		failure := f.run.FailureBefore(at)
		if failure != nil && failure.Job.Name == job && failure.Pod != nil {
			fact += ": " + failure.Describe()
		}
		finding = finding.Because(diagnosis.SourceEvent, fact)
	}
	if node, attempts := f.run.SharedNode(); node != "" {
		finding.Summary += fmt.Sprintf("; %d attempts have failed on node %s", len(attempts), node)
		finding = finding.
			Becausef(diagnosis.SourceNode, "the first failure was on node %s in attempts %s", node, text.Few(attempts)).
			Try(diagnosis.Kubectl("", "describe", "node", node))
	}
	if w := f.Workload(); w != nil {
		finding = finding.Because(diagnosis.SourceQueue, kueue.History(w))
	}
	return finding
}
