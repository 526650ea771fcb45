package model

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// State is where a JobSet is in its life.
type State string

const (
	// StatePending means that no pod has started yet.
	StatePending State = "Pending"
	// StateRunning means that at least one pod runs or has succeeded.
	StateRunning State = "Running"
	// StateRestarting means that Jobs are being recreated after a failure or a restart.
	StateRestarting State = "Restarting"
	// StateSuspended means that spec.suspend is set, or the Workload in Kueue is deactivated.
	StateSuspended State = "Suspended"
	// StateQueued means that Kueue has not admitted the JobSet.
	StateQueued State = "Queued"
	// StateReplacing means that a replacement is under way, or was interrupted.
	StateReplacing State = "Replacing"
	// StateDeleting means that the JobSet is being deleted.
	StateDeleting State = "Deleting"
	// StateCompleted means that the JobSet succeeded.
	StateCompleted State = "Completed"
	// StateFailed means that the JobSet failed.
	StateFailed State = "Failed"
	// StateDeleted is the last state that Watch gives of a JobSet.
	StateDeleted State = "Deleted"
	// StateUnknown means that the JobSet is active and its Jobs are out of sight.
	StateUnknown State = "Unknown"
)

// Summary is one JobSet at a glance.
type Summary struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata names the JobSet.
	Metadata client.Ref `json:"metadata"`
	// State is Pending, Running, Restarting, Suspended, Queued, Replacing, Deleting, Completed,
	// Failed or Unknown. With -w, a JobSet that goes is shown once more as Deleted.
	State State `json:"state"`
	// Jobs counts the Jobs of the current attempt.
	Jobs JobCounts `json:"jobs"`
	// Pods counts the pods of the current attempt.
	Pods PodCounts `json:"pods"`
	// Restarts counts the restarts of the JobSet and of its single Jobs.
	Restarts int32 `json:"restarts"`
	// CountedRestarts is how many of them use up MaxRestarts.
	CountedRestarts int32 `json:"countedRestarts"`
	// MaxRestarts is the limit in the failure policy.
	MaxRestarts int32 `json:"maxRestarts"`
	// CreatedAt is when the JobSet was created.
	CreatedAt time.Time `json:"createdAt"`
	// FinishedAt is when it completed or failed.
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	// Queue is its LocalQueue in Kueue.
	Queue string `json:"queue,omitempty"`
	// Reason is the id of the cause for which Kueue holds it.
	Reason diagnosis.Cause `json:"reason,omitempty"`
	// Message is one sentence with the deciding fact of Reason.
	Message string `json:"message,omitempty"`
	// ReplicatedJobs are in the order of the spec.
	ReplicatedJobs []ReplicatedJobSummary `json:"replicatedJobs"`
	// Unfinished is set in the state Replacing.
	Unfinished *UnfinishedChange `json:"unfinished,omitempty"`
	// Missing lists what could not be read.
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

// JobCounts count the Jobs of the current attempt.
type JobCounts struct {
	// Wanted is how many the spec asks for.
	Wanted int64 `json:"wanted"`
	// Active is how many exist and have not finished.
	Active int64 `json:"active"`
	// Succeeded is how many have completed.
	Succeeded int64 `json:"succeeded"`
	// Failed is how many have failed.
	Failed int64 `json:"failed"`
}

// PodCounts count the pods of the current attempt.
type PodCounts struct {
	// Wanted is how many run at once.
	Wanted int64 `json:"wanted"`
	// Ready is how many are ready now.
	Ready int64 `json:"ready"`
	// Succeeded is how many have ended well.
	Succeeded int64 `json:"succeeded"`
}

// ReplicatedJobSummary is one replicated job at a glance.
type ReplicatedJobSummary struct {
	// Name is its name in the spec.
	Name string `json:"name"`
	// Size is what the spec asks for.
	Size Size `json:"size"`
	// WaitingFor names the dependency that holds its Jobs back.
	WaitingFor string `json:"waitingFor,omitempty"`
	// Jobs is filled in by "describe" only.
	Jobs []JobSummary `json:"jobs,omitempty"`
}

// UnfinishedChange is a replacement that has begun and not ended.
type UnfinishedChange struct {
	// Change says what was asked for.
	Change string `json:"change"`
	// StartedAt is when it began.
	StartedAt time.Time `json:"startedAt"`
	// Command finishes it.
	Command diagnosis.Command `json:"command"`
}

// ExplainQueue adds why Kueue holds the JobSet, if it does.
func (summary *Summary) ExplainQueue(s *Snapshot, now time.Time) {
	if s.Queue == nil || !s.Queued() || s.JobSet.Finished() {
		return
	}
	if f, held := kueue.Explain(s.Queue, now); held {
		summary.Queue, summary.Reason, summary.Message = s.Queue.Queue(), f.Cause, f.Summary
	}
}

// Summarize counts the Jobs and pods, and names the state.
func (s *Snapshot) Summarize() *Summary {
	js := s.JobSet
	summary := &Summary{
		TypeMeta: client.TypeMeta("JobSetSummary"), Metadata: client.RefOf(js),
		CreatedAt: js.CreationTimestamp.UTC(), Queue: js.Labels[kueue.LabelQueue], ReplicatedJobs: []ReplicatedJobSummary{},
	}
	summary.Restarts, summary.CountedRestarts = js.Restarts(), js.CountedRestarts()
	if policy := js.Spec.FailurePolicy; policy != nil {
		summary.MaxRestarts = policy.MaxRestarts
	}
	if end := js.End(); end != nil {
		summary.FinishedAt = end.LastTransitionTime.UTC()
	}
	for _, rjob := range js.ReplicatedJobs() {
		jobs := s.Current(rjob)
		entry := ReplicatedJobSummary{Name: rjob.Name, Size: rjob.Size()}
		if dep := s.BlockedBy(rjob); dep != nil && len(jobs) == 0 && !js.Finished() && !s.JobsUnknown {
			entry.WaitingFor = dep.String()
		}
		summary.ReplicatedJobs = append(summary.ReplicatedJobs, entry)
		summary.Jobs.Wanted += int64(rjob.JobCount())
		summary.Pods.Wanted += int64(rjob.JobCount()) * int64(ConcurrentPods(&rjob.Template.Spec))
		for _, job := range jobs {
			summary.Jobs.add(job)
			summary.Pods.add(job)
		}
	}
	if rec := s.Unfinished; rec != nil {
		summary.Unfinished = &UnfinishedChange{Change: rec.Describe(), StartedAt: rec.StartedAt, Command: rec.Command()}
	}
	summary.State = s.state(summary.Pods)
	return summary
}

func (c *JobCounts) add(job *batchv1.Job) {
	switch {
	case JobSucceeded(job):
		c.Succeeded++
	case JobFailed(job):
		c.Failed++
	default:
		c.Active++
	}
}

func (c *PodCounts) add(job *batchv1.Job) {
	c.Ready += int64(ptr.Deref(job.Status.Ready, 0))
	c.Succeeded += int64(job.Status.Succeeded)
}

func (s *Snapshot) state(counts PodCounts) State {
	js := s.JobSet
	switch {
	case s.Unfinished != nil:
		return StateReplacing
	case js.DeletionTimestamp != nil:
		return StateDeleting
	case js.Completed():
		return StateCompleted
	case js.Failed():
		return StateFailed
	case s.Queued() && (s.Workload() == nil || s.Workload().Active()):
		return StateQueued
	case js.Spec.Suspend:
		return StateSuspended
	case s.JobsUnknown, js.ManagedElsewhere():
		return StateUnknown
	case slices.ContainsFunc(s.Jobs, s.Outdated), js.Condition("RestartingJobSet") != nil:
		return StateRestarting
	case started(counts, s.AllPods()):
		return StateRunning
	default:
		return StatePending
	}
}

// JobSummary is one Job of a JobSet.
type JobSummary struct {
	// Name is the Job's name.
	Name string `json:"name"`
	// State is Pending, Running, Suspended, Completed, Failed, Restarting or Deleting.
	State State `json:"state"`
	// Counts counts its pods.
	Counts PodCounts `json:"counts"`
	// CreatedAt is when the Job was created.
	CreatedAt time.Time `json:"createdAt"`
	// Pods are in the order of their indexes.
	Pods []PodSummary `json:"pods"`
}

// PodSummary is one pod of a JobSet.
type PodSummary struct {
	// Name is the pod's name.
	Name string `json:"name"`
	// Status is the phase, or a more telling reason such as CrashLoopBackOff.
	Status string `json:"status"`
	// Ready is the pod's condition of that name.
	Ready bool `json:"ready"`
	// Restarts counts the restarts of its containers.
	Restarts int32 `json:"restarts"`
	// Node is empty until it is scheduled.
	Node string `json:"node,omitempty"`
	// CreatedAt is when the pod was created.
	CreatedAt time.Time `json:"createdAt"`
}

// started reports whether a pod has succeeded or runs, be it ready or not.
func started(counts PodCounts, pods []*corev1.Pod) bool {
	runs := func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }
	return counts.Ready+counts.Succeeded > 0 || slices.ContainsFunc(pods, runs)
}

// SummarizeJob counts and lists the pods of one Job, and names its state.
func (s *Snapshot) SummarizeJob(job *batchv1.Job) JobSummary {
	counts := PodCounts{Wanted: int64(ConcurrentPods(&job.Spec))}
	counts.add(job)
	summary := JobSummary{Name: job.Name, Counts: counts, CreatedAt: job.CreationTimestamp.UTC(), Pods: []PodSummary{}}
	switch {
	case s.Outdated(job):
		summary.State = StateRestarting
	case job.DeletionTimestamp != nil:
		summary.State = StateDeleting
	case JobSucceeded(job):
		summary.State = StateCompleted
	case JobFailed(job):
		summary.State = StateFailed
	case JobSuspended(job):
		summary.State = StateSuspended
	case started(counts, s.Pods[job.UID]):
		summary.State = StateRunning
	default:
		summary.State = StatePending
	}
	for _, pod := range s.Pods[job.UID] {
		summary.Pods = append(summary.Pods, PodSummary{
			Name: pod.Name, Status: podfacts.Status(pod), Ready: podfacts.Ready(pod), Restarts: ContainerRestarts(pod),
			Node: pod.Spec.NodeName, CreatedAt: pod.CreationTimestamp.UTC(),
		})
	}
	return summary
}
