package why

import (
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/scheduling"
)

// shortJobs are the running Jobs that lack ready pods.
func shortJobs(s *model.Snapshot) (jobs []*batchv1.Job) {
	for i := range s.JobSet.Spec.ReplicatedJobs {
		for _, job := range s.Current(&s.JobSet.Spec.ReplicatedJobs[i]) {
			unready := slices.ContainsFunc(s.Pods[job.UID], func(pod *corev1.Pod) bool { return !podfacts.Ended(pod) && !podfacts.Ready(pod) })
			if !model.JobFinished(job) && !model.JobSuspended(job) && (unready || model.PodsUp(job) < model.ConcurrentPods(&job.Spec)) {
				jobs = append(jobs, job)
			}
		}
	}
	return jobs
}

// unwellPods returns a few pods for each way of not being ready, failed ones first and by time.
func unwellPods(s *model.Snapshot) (pods []*corev1.Pod) {
	for _, job := range shortJobs(s) {
		recovered := map[int32]bool{}
		for _, pod := range s.Pods[job.UID] {
			recovered[model.PodIndex(pod)] = recovered[model.PodIndex(pod)] || model.PodIndex(pod) >= 0 && (podfacts.Ready(pod) || pod.Status.Phase == corev1.PodSucceeded)
		}
		for _, pod := range s.Pods[job.UID] {
			if !recovered[model.PodIndex(pod)] && !podfacts.Ready(pod) && pod.Status.Phase != corev1.PodSucceeded {
				pods = append(pods, pod)
			}
		}
	}
	never := time.Unix(1<<40, 0)
	failedAt := func(pod *corev1.Pod) time.Time {
		if at, failed := model.FailureTime(pod); failed {
			return at
		}
		return never
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return failedAt(a).Compare(failedAt(b)) })

	// Each pod may cost a request for its log, and a large JobSet has thousands that are alike.
	const perSymptom = 5
	alike := map[string]int{}
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		key := pod.Labels[model.LabelReplicatedJob] + "/" + model.PodStatus(pod)
		alike[key]++
		return alike[key] > perSymptom
	})
}

// podsUnwell reports each cause that keeps pods from being created or from being ready, once.
func podsUnwell(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	byVerdict := map[diagnosis.Verdict][]diagnosis.Finding{}
	var worst diagnosis.Verdict
	note := func(verdict diagnosis.Verdict, f finding) {
		if !slices.ContainsFunc(byVerdict[verdict], func(other diagnosis.Finding) bool { return other.Cause == f.Cause }) {
			byVerdict[verdict], worst = append(byVerdict[verdict], diagnosis.Finding(f)), worst.Worse(verdict)
		}
	}
	short := map[string]*batchv1.Job{}
	for _, job := range shortJobs(e.Snapshot) {
		short[string(job.UID)] = job
		if f, refused := e.podsRefused(job); refused {
			note(diagnosis.Failing, f)
		}
	}
	for _, pod := range e.suspects {
		d, job := e.diagnoses[pod.UID], short[string(model.ControllerUID(pod))]
		if job == nil || d.Verdict == diagnosis.Healthy {
			continue
		}
		for _, cause := range d.Findings {
			f := exclusively(finding(cause), job, pod)
			f.Summary = fmt.Sprintf("pod %s: %s", pod.Name, f.Summary)
			// The Job replaces a failed pod, so its failure is not the JobSet's last word.
			f.Permanent = f.Permanent && !podfacts.Ended(pod)
			note(d.Verdict, f.because(diagnosis.SourceStatus, "the JobSet has %s", e.Converge("").Progress(false).Message))
		}
	}
	return worst, byVerdict[worst]
}

// podsRefused reads why a Job has fewer pods than it wants.
func (e *evidence) podsRefused(job *batchv1.Job) (finding, bool) {
	event := e.events.latest(job.UID, "FailedCreate")
	if event == nil || job.Status.Active+model.PlacesDone(job) >= model.ConcurrentPods(&job.Spec) {
		return finding{}, false
	}
	// Under exclusive placement the others are turned away until pod 0 is scheduled.
	for _, symptom := range []string{"follower pod", "leader pod"} {
		if strings.Contains(event.Message, symptom) {
			return finding{}, false
		}
	}
	_, reason, _ := strings.Cut(event.Message, "is forbidden: ")
	if reason == "" {
		reason = strings.TrimPrefix(event.Message, "Error creating: ")
	}
	f := found(diagnosis.CausePodCreateRejected, "Job %s cannot create its pods: %s", job.Name, reason).
		because(diagnosis.SourceEvent, "FailedCreate, last at %s", clock(podfacts.LastSeen(event))).
		because(diagnosis.SourceStatus, "it has %d of %s", job.Status.Active, text.Count(model.ConcurrentPods(&job.Spec), "pod"))
	if strings.Contains(reason, "quota") {
		f.Cause = diagnosis.CauseQuotaExceeded
		return f.try(e.JobSet.Kubectl("describe", "resourcequota")), true
	}
	return f.try(e.JobSet.Kubectl("describe", "job", job.Name)), true
}

// exclusively rewords a scheduling failure that comes from the affinity which JobSet's webhook
// gives the first pod of each Job.
func exclusively(f finding, job *batchv1.Job, pod *corev1.Pod) finding {
	topology := job.Annotations[model.AnnotationExclusive]
	if topology == "" || model.PodIndex(pod) != 0 || pod.Spec.NodeName != "" {
		return f
	}
	if f.Cause != scheduling.CauseUnschedulablePodAffinity {
		return f.because(diagnosis.SourceSpec, "with exclusive placement, the Job's other pods are created only once this one is scheduled")
	}
	f.Cause = CauseExclusivePlacement
	f.Summary = fmt.Sprintf("Job %s needs a %s of its own, and each that would fit holds pods of another Job, or no node has that label", job.Name, topology)
	f.Next = []diagnosis.Command{diagnosis.Kubectl("", "get", "nodes", "-L", topology), diagnosis.Kubectl("", "get", "pods", "-A", "-o", "wide", "-l", model.LabelName)}
	return f
}
