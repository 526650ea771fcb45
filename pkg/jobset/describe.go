package jobset

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// Description is a Summary with the Jobs and pods, the policies and the events.
type Description struct {
	Summary `json:",inline"`
	// SuccessPolicy and Coordinator are for people.
	SuccessPolicy string  `json:"successPolicy"`
	Coordinator   string  `json:"coordinator,omitempty"`
	Events        []Event `json:"events"`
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

// Event is an event of a JobSet, or a warning about one of its Jobs.
type Event struct {
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Reason  string    `json:"reason"`
	Object  string    `json:"object"`
	Message string    `json:"message"`
}

// Describe reads a JobSet down to its pods.
func Describe(ctx context.Context, c *client.Client, target Target) (*Description, error) {
	s, missing, err := inspect(ctx, c, target)
	if err != nil {
		return nil, err
	}
	all, err := readEvents(ctx, c, s)
	if err = missing.Tolerate("events", err); err != nil {
		return nil, err
	}
	d := s.describe(all)
	d.Missing = missing
	return d, nil
}

func (s *snapshot) describe(all events) *Description {
	js := s.js
	d := &Description{Summary: *s.summarize(), Events: []Event{}}
	d.Kind = "JobSetDescription"
	d.SuccessPolicy = "all Jobs"
	if js.Spec.SuccessPolicy.Operator == "Any" {
		d.SuccessPolicy = "any Job"
	}
	if targets := js.Spec.SuccessPolicy.Targets; len(targets) > 0 {
		d.SuccessPolicy += " of " + strings.Join(targets, ", ")
	}
	if c := js.Spec.Coordinator; c != nil {
		d.Coordinator = fmt.Sprintf("%s-%d", js.jobName(c.ReplicatedJob, c.JobIndex), c.PodIndex)
	}
	for _, job := range s.jobs {
		if _, i := js.replicatedJob(job.Labels[labelReplicatedJob]); i >= 0 {
			d.ReplicatedJobs[i].Jobs = append(d.ReplicatedJobs[i].Jobs, s.describeJob(job))
		}
	}
	for _, e := range all {
		// Until a replacement has handed over its Jobs, the controller tries to create them.
		if js.Annotations[annotationReplaces] != "" && js.reconciled() && e.Reason == "JobCreationFailed" && strings.Contains(e.Message, "already exists") {
			continue
		}
		d.Events = append(d.Events, Event{
			Time: podfacts.LastSeen(e).UTC(), Type: e.Type, Reason: e.Reason, Message: e.Message,
			Object: e.InvolvedObject.Kind + "/" + e.InvolvedObject.Name,
		})
	}
	return d
}

func (s *snapshot) describeJob(job *batchv1.Job) JobSummary {
	var tally Summary
	tally.count(job)
	summary := JobSummary{Name: job.Name, Counts: tally.Pods, CreatedAt: job.CreationTimestamp.UTC(), Pods: []PodSummary{}}
	summary.Counts.Wanted = int64(concurrentPods(&job.Spec))
	switch {
	case s.outdated(job):
		summary.State = StateRestarting
	case job.DeletionTimestamp != nil:
		summary.State = StateDeleting
	case jobSucceeded(job):
		summary.State = StateCompleted
	case jobFailed(job):
		summary.State = StateFailed
	case jobSuspended(job):
		summary.State = StateSuspended
	case summary.Counts.Ready+summary.Counts.Succeeded > 0:
		summary.State = StateRunning
	default:
		summary.State = StatePending
	}
	for _, pod := range s.pods[job.UID] {
		summary.Pods = append(summary.Pods, PodSummary{
			Name: pod.Name, Status: podStatus(pod), Ready: podfacts.Ready(pod), Restarts: containerRestarts(pod),
			Node: pod.Spec.NodeName, CreatedAt: pod.CreationTimestamp.UTC(),
		})
	}
	return summary
}

func podStatus(pod *corev1.Pod) string {
	if pod.DeletionTimestamp != nil && !podfacts.Ended(pod) {
		return "Terminating"
	}
	if pod.Status.Reason != "" || pod.Status.Phase == corev1.PodSucceeded {
		return cmp.Or(pod.Status.Reason, "Completed")
	}
	for _, status := range containerStatuses(pod) {
		if waiting := status.State.Waiting; waiting != nil && waiting.Reason != "" && waiting.Reason != "PodInitializing" {
			return waiting.Reason
		}
		if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return cmp.Or(ended.Reason, "Error")
		}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason != "" {
			return c.Reason
		}
	}
	return string(pod.Status.Phase)
}
