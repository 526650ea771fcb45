package why

import (
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/scheduling"
)

// CauseExclusivePlacement is a scheduling failure that JobSet itself has arranged.
var CauseExclusivePlacement = diagnosis.Declare(diagnosis.Declaration{
	ID: "exclusive-placement", Area: diagnosis.JobSets, Verdict: diagnosis.Failing,
	Meaning: "Each Job wants a topology domain of its own, and none is free, or no node has the label.",
	Fix:     "Add a domain, run fewer Jobs, or correct the annotation's label key.",
})

// shortJobs are the running Jobs that lack ready pods.
func shortJobs(s *model.Snapshot) (jobs []*batchv1.Job) {
	unready := func(pod *corev1.Pod) bool { return !podfacts.Ended(pod) && !podfacts.Ready(pod) }
	for _, job := range s.Jobs {
		short := slices.ContainsFunc(s.Pods[job.UID], unready) || model.PodsUp(job) < model.ConcurrentPods(&job.Spec)
		if short && s.IsCurrent(job) && !model.JobFinished(job) && !model.JobSuspended(job) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// unreadyPods returns a few pods for each way of not being ready, failed ones first and by time.
func unreadyPods(s *model.Snapshot) (pods []*corev1.Pod) {
	for _, job := range shortJobs(s) {
		recovered := sets.New[int32]()
		for _, pod := range s.Pods[job.UID] {
			if model.ReadyOrSucceeded(pod) && model.PodIndex(pod) >= 0 {
				recovered.Insert(model.PodIndex(pod))
			}
		}
		for _, pod := range s.Pods[job.UID] {
			if !model.ReadyOrSucceeded(pod) && !recovered.Has(model.PodIndex(pod)) {
				pods = append(pods, pod)
			}
		}
	}
	// A container that keeps crashing is ready in between.
	for _, pod := range s.AllPods() {
		if podfacts.Ready(pod) && model.ContainerRestarts(pod) > 0 {
			pods = append(pods, pod)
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
		key := pod.Labels[model.LabelReplicatedJob] + "/" + podfacts.Status(pod)
		alike[key]++
		return alike[key] > perSymptom
	})
}

// podsNotReady reports each cause that keeps pods from being created or from being ready, once.
func podsNotReady(f *facts) (findings []diagnosis.Finding) {
	note := func(finding diagnosis.Finding) {
		same := func(other diagnosis.Finding) bool {
			return other.Cause == finding.Cause && other.Verdict == finding.Verdict
		}
		if !slices.ContainsFunc(findings, same) {
			findings = append(findings, finding)
		}
	}
	for _, job := range shortJobs(f.Snapshot) {
		if finding, refused := f.podsRefused(job); refused {
			note(finding)
		}
	}
	progress := f.Converge("").Progress().Message
	for _, pod := range f.unready {
		d, job := f.diagnoses[pod.UID], f.jobOf(pod)
		if d.Verdict == diagnosis.Healthy || f.gatedByKueue(pod) {
			continue
		}
		for _, finding := range d.Findings {
			finding = prefixed(withExclusivePlacement(finding, job, pod), "pod %s", pod.Name).As(d.Verdict)
			finding.Permanent = finding.Permanent && !jobActsOn(job, pod) && areaOf(finding) != diagnosis.Stopping
			note(finding.Becausef(diagnosis.SourceStatus, "the JobSet has %s", progress))
		}
	}
	worst := diagnosis.VerdictOf(findings)
	return slices.DeleteFunc(findings, func(finding diagnosis.Finding) bool { return finding.Verdict != worst })
}

// jobActsOn reports whether a pod's trouble is not the JobSet's last word: its Job replaces a pod
// that has failed, is going or has lost its node, and itself fails when containers have crashed often enough.
func jobActsOn(job *batchv1.Job, pod *corev1.Pod) bool {
	const defaultLimit, asGoodAsNone = 6, 100
	limited := ptr.Deref(job.Spec.BackoffLimit, defaultLimit) < asGoodAsNone
	return podfacts.Ended(pod) || pod.DeletionTimestamp != nil || model.ContainerRestarts(pod) > 0 && limited
}

// podsRefused reads why a Job has fewer pods than it wants.
func (f *facts) podsRefused(job *batchv1.Job) (diagnosis.Finding, bool) {
	event := f.events.Latest(job.UID, "FailedCreate")
	if event == nil || job.Status.Active+model.PlacesDone(job) >= model.ConcurrentPods(&job.Spec) {
		return diagnosis.Finding{}, false
	}
	// Under exclusive placement the others are turned away until pod 0 is scheduled.
	if strings.Contains(event.Message, "follower pod") || strings.Contains(event.Message, "leader pod") {
		return diagnosis.Finding{}, false
	}
	_, reason, _ := strings.Cut(event.Message, "is forbidden: ")
	if reason == "" {
		reason = strings.TrimPrefix(event.Message, "Error creating: ")
	}
	finding := diagnosis.Found(diagnosis.RefusalCause(event.Message), "Job %s cannot create its pods: %s", job.Name, reason).
		Becausef(diagnosis.SourceEvent, "FailedCreate, last at %s", text.Stamp(podfacts.LastSeen(event))).
		Becausef(diagnosis.SourceStatus, "it has %d of %s", job.Status.Active,
			text.Count(model.ConcurrentPods(&job.Spec), "pod"))
	if finding.Cause == diagnosis.CauseQuotaExceeded {
		return finding.Try(f.JobSet.Kubectl("describe", "resourcequota")), true
	}
	return finding.Try(f.JobSet.Kubectl("describe", "job", job.Name)), true
}

// withExclusivePlacement rewords a scheduling failure that comes from the affinity which JobSet's
// webhook gives the first pod of each Job.
func withExclusivePlacement(finding diagnosis.Finding, job *batchv1.Job, pod *corev1.Pod) diagnosis.Finding {
	topology := job.Annotations[model.AnnotationExclusive]
	if topology == "" || model.PodIndex(pod) != 0 || pod.Spec.NodeName != "" {
		return finding
	}
	if finding.Cause != scheduling.CauseUnschedulablePodAffinity {
		return finding.Becausef(diagnosis.SourceSpec,
			"with exclusive placement, the Job's other pods are created only once this one is scheduled")
	}
	finding.Cause = CauseExclusivePlacement
	finding.Summary = fmt.Sprintf("Job %s needs a %s of its own, and each that would fit holds pods of another Job, "+
		"or no node has that label", job.Name, topology)
	finding.Next = []diagnosis.Command{diagnosis.Kubectl("", "get", "nodes", "-L", topology),
		diagnosis.Kubectl("", "get", "pods", "-A", "-o", "wide", "-l", model.LabelName)}
	return finding
}

// leavingPods returns a few of the pods that have been told to stop and are still there, the
// most overdue first.
func leavingPods(s *model.Snapshot) []*corev1.Pod {
	const most = 10
	pods := slices.DeleteFunc(s.AllPods(), func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return a.DeletionTimestamp.Compare(b.DeletionTimestamp.Time) })
	return pods[:min(len(pods), most)]
}

// stuckPods explains the pods that do not go, one for each cause.
func (f *facts) stuckPods(waiter string, matters func(*corev1.Pod) bool) (findings []diagnosis.Finding) {
	for _, pod := range f.leaving {
		// Why the pod was stopped may come first.
		causes := f.diagnoses[pod.UID].Findings
		finding := causes[len(causes)-1]
		if areaOf(finding) != diagnosis.Deletion {
			continue
		}
		known := slices.ContainsFunc(findings, func(other diagnosis.Finding) bool { return other.Cause == finding.Cause })
		// A pod that has ended waits a moment for its Job to count it.
		leaves := podfacts.Ended(pod) && f.now.Sub(pod.DeletionTimestamp.Time) < controllerPatience
		if finding.Verdict == diagnosis.Failing && matters(pod) && !known && !leaves {
			findings = append(findings, prefixed(finding, "%s waits for pod %s to go", waiter, pod.Name))
		}
	}
	return findings
}

func areaOf(finding diagnosis.Finding) diagnosis.Area {
	declaration, _ := finding.Cause.Declaration()
	return declaration.Area
}

func anyPod(*corev1.Pod) bool { return true }
