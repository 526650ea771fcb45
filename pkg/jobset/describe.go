package jobset

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/history"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// Description is a Summary with the Jobs and pods, the policies and the events.
type Description struct {
	model.Summary `json:",inline"`
	// SuccessPolicy says for people when the JobSet is complete.
	SuccessPolicy string `json:"successPolicy"`
	// Coordinator is the host name of the coordinator pod.
	Coordinator string `json:"coordinator,omitempty"`
	// Evictions says for people how often Kueue has evicted it, and why.
	Evictions string `json:"evictions,omitempty"`
	// Events are oldest first.
	Events []Event `json:"events"`
}

// Event is an event of a JobSet, or a warning about one of its Jobs.
type Event struct {
	// Time is when it last happened.
	Time time.Time `json:"time"`
	// Type is Normal or Warning.
	Type string `json:"type"`
	// Reason is the controller's word for it.
	Reason string `json:"reason"`
	// Object is the kind and name of what it is about.
	Object string `json:"object"`
	// Message is the controller's text.
	Message string `json:"message"`
}

// Describe reads a JobSet down to its pods.
func Describe(ctx context.Context, c *client.Client, target model.Target) (*Description, error) {
	s, missing, err := model.Inspect(ctx, c, target)
	if err != nil {
		return nil, err
	}
	all, err := history.ReadEvents(ctx, c, s)
	if err = missing.Tolerate("events", err); err != nil {
		return nil, err
	}
	queue, gaps := model.ReadQueueState(ctx, c, s.JobSet)
	s.Queue = queue
	missing.Add(gaps...)
	d := describe(s, all)
	d.ExplainQueue(s, c.Now())
	if w := s.Workload(); w != nil {
		d.Evictions = kueue.History(w)
	}
	d.Missing = missing
	return d, nil
}

func describe(s *model.Snapshot, all history.Events) *Description {
	js := s.JobSet
	d := &Description{Summary: *s.Summarize(), Events: []Event{}}
	d.Kind = "JobSetDescription"
	d.SuccessPolicy = "all Jobs"
	if js.Spec.SuccessPolicy.Operator == "Any" {
		d.SuccessPolicy = "any Job"
	}
	if targets := js.Spec.SuccessPolicy.Targets; len(targets) > 0 {
		d.SuccessPolicy += " of " + strings.Join(targets, ", ")
	}
	if c := js.Spec.Coordinator; c != nil {
		d.Coordinator = fmt.Sprintf("%s-%d", js.JobName(c.ReplicatedJob, c.JobIndex), c.PodIndex)
	}
	for _, job := range s.Jobs {
		if i := js.Position(job.Labels[model.LabelReplicatedJob]); i >= 0 {
			d.ReplicatedJobs[i].Jobs = append(d.ReplicatedJobs[i].Jobs, s.SummarizeJob(job))
		}
	}
	for _, e := range all {
		// Until a replacement has handed over its Jobs, the controller tries to create them.
		nameTaken := e.Reason == "JobCreationFailed" && strings.Contains(e.Message, "already exists")
		if nameTaken && js.Annotations[model.AnnotationReplaces] != "" && js.Reconciled() {
			continue
		}
		d.Events = append(d.Events, Event{
			Time: podfacts.LastSeen(e).UTC(), Type: e.Type, Reason: e.Reason, Message: e.Message,
			Object: e.InvolvedObject.Kind + "/" + e.InvolvedObject.Name,
		})
	}
	return d
}
