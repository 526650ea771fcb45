package model

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// State is where a JobSet is in its life.
type State string

const (
	// StatePending means that no pod is ready yet.
	StatePending State = "Pending"
	// StateRunning means that at least one pod is ready or has succeeded.
	StateRunning State = "Running"
	// StateRestarting means that Jobs are being recreated after a failure or a restart.
	StateRestarting State = "Restarting"
	// StateSuspended means that spec.suspend is set.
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
	Metadata        client.Ref `json:"metadata"`
	State           State      `json:"state"`
	Jobs            JobCounts  `json:"jobs"`
	Pods            PodCounts  `json:"pods"`
	// Restarts counts all restarts. CountedRestarts of them use up MaxRestarts.
	Restarts        int32                  `json:"restarts"`
	CountedRestarts int32                  `json:"countedRestarts"`
	MaxRestarts     int32                  `json:"maxRestarts"`
	CreatedAt       time.Time              `json:"createdAt"`
	FinishedAt      time.Time              `json:"finishedAt,omitzero"`
	Queue           string                 `json:"queue,omitempty"`
	ReplicatedJobs  []ReplicatedJobSummary `json:"replicatedJobs"`
	// Unfinished is set in StateReplacing.
	Unfinished *UnfinishedChange `json:"unfinished,omitempty"`
	Missing    diagnosis.Gaps    `json:"missing,omitempty"`
}

// JobCounts count the Jobs of the current attempt.
type JobCounts struct {
	Wanted    int64 `json:"wanted"`
	Active    int64 `json:"active"`
	Succeeded int64 `json:"succeeded"`
	Failed    int64 `json:"failed"`
}

// PodCounts count the pods of the current attempt. Wanted is how many run at once.
type PodCounts struct {
	Wanted    int64 `json:"wanted"`
	Ready     int64 `json:"ready"`
	Succeeded int64 `json:"succeeded"`
}

// ReplicatedJobSummary is one replicated job at a glance.
type ReplicatedJobSummary struct {
	Name string `json:"name"`
	Size Size   `json:"size"`
	// WaitingFor names the dependency that holds its Jobs back.
	WaitingFor string `json:"waitingFor,omitempty"`
	// Jobs is filled in by Describe only.
	Jobs []JobSummary `json:"jobs,omitempty"`
}

// UnfinishedChange is a replacement that has begun and not ended.
type UnfinishedChange struct {
	Change    string    `json:"change"`
	StartedAt time.Time `json:"startedAt"`
	// Command finishes it.
	Command diagnosis.Command `json:"command"`
}

func (s *Snapshot) Summarize() *Summary {
	js := s.JobSet
	summary := &Summary{
		TypeMeta: client.TypeMeta("JobSetSummary"), Metadata: client.RefOf(js),
		CreatedAt: js.CreationTimestamp.UTC(), Queue: js.Labels[LabelQueue], ReplicatedJobs: []ReplicatedJobSummary{},
	}
	summary.Restarts, summary.CountedRestarts = js.Restarts()
	if policy := js.Spec.FailurePolicy; policy != nil {
		summary.MaxRestarts = policy.MaxRestarts
	}
	for _, end := range []string{"Completed", "Failed"} {
		if c := js.Condition(end); c != nil {
			summary.FinishedAt = c.LastTransitionTime.UTC()
		}
	}
	for i := range js.Spec.ReplicatedJobs {
		rjob := &js.Spec.ReplicatedJobs[i]
		jobs := s.Current(rjob)
		entry := ReplicatedJobSummary{Name: rjob.Name, Size: rjob.Size()}
		if dep := s.BlockedBy(rjob); dep != nil && len(jobs) == 0 && !js.Finished() && !s.JobsUnknown {
			entry.WaitingFor = dep.String()
		}
		summary.ReplicatedJobs = append(summary.ReplicatedJobs, entry)
		summary.Jobs.Wanted += int64(rjob.JobCount())
		summary.Pods.Wanted += int64(rjob.JobCount()) * int64(ConcurrentPods(&rjob.Template.Spec))
		for _, job := range jobs {
			summary.Count(job)
		}
	}
	if rec := s.Unfinished; rec != nil {
		summary.Unfinished = &UnfinishedChange{Change: rec.Describe(), StartedAt: rec.StartedAt, Command: rec.Command()}
	}
	summary.State = s.state(summary.Pods)
	return summary
}

func (summary *Summary) Count(job *batchv1.Job) {
	switch {
	case JobSucceeded(job):
		summary.Jobs.Succeeded++
	case JobFailed(job):
		summary.Jobs.Failed++
	default:
		summary.Jobs.Active++
	}
	if job.Status.Ready != nil {
		summary.Pods.Ready += int64(*job.Status.Ready)
	}
	summary.Pods.Succeeded += int64(job.Status.Succeeded)
}

func (s *Snapshot) state(pods PodCounts) State {
	switch js := s.JobSet; {
	case s.Unfinished != nil:
		return StateReplacing
	case js.DeletionTimestamp != nil:
		return StateDeleting
	case js.Completed():
		return StateCompleted
	case js.Failed():
		return StateFailed
	case js.Spec.Suspend && js.ManagedByKueue():
		return StateQueued
	case js.Spec.Suspend:
		return StateSuspended
	case s.JobsUnknown, js.ManagedElsewhere():
		return StateUnknown
	case slices.ContainsFunc(s.Jobs, s.Outdated), js.Condition("RestartingJobSet") != nil:
		return StateRestarting
	case pods.Ready+pods.Succeeded > 0:
		return StateRunning
	default:
		return StatePending
	}
}

// JobSummary is one Job of a JobSet.
type JobSummary struct {
	Name string `json:"name"`
	// State is Pending, Running, Suspended, Completed, Failed, Restarting or Deleting.
	State     State        `json:"state"`
	Counts    PodCounts    `json:"counts"`
	CreatedAt time.Time    `json:"createdAt"`
	Pods      []PodSummary `json:"pods"`
}

// PodSummary is one pod of a JobSet.
type PodSummary struct {
	Name string `json:"name"`
	// Status is the phase, or a more telling reason such as CrashLoopBackOff.
	Status    string    `json:"status"`
	Ready     bool      `json:"ready"`
	Restarts  int32     `json:"restarts"`
	Node      string    `json:"node,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}
