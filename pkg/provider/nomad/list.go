package nomad

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/record"
)

// attempt is what Nomad knows of one job.
type attempt struct {
	id     provider.ID
	job    *api.JobListStub
	allocs []*api.AllocationListStub
	// refusal is the latest evaluation that could not place the job, if any.
	refusal *api.Evaluation
}

// List costs two requests, and a third while some job has no place.
func (b *backend) List(ctx context.Context) ([]provider.Status, error) {
	attempts, err := b.attempts(ctx, b.prefix)
	statuses := make([]provider.Status, len(attempts))
	for i, a := range attempts {
		statuses[i] = a.status()
	}
	return statuses, err
}

func (b *backend) attempt(ctx context.Context, id provider.ID) (*attempt, error) {
	attempts, err := b.attempts(ctx, b.jobID(id))
	if err != nil {
		return nil, err
	}
	if len(attempts) == 0 {
		return nil, provider.ErrNotFound
	}
	return attempts[0], nil
}

// attempts reads jobs before allocations, so that a job is never seen as over while its allocation is not seen at all.
func (b *backend) attempts(ctx context.Context, prefix string) ([]*attempt, error) {
	attempts, err := b.jobs(ctx, prefix)
	if len(attempts) == 0 {
		return nil, err
	}
	byJob := make(map[string]*attempt, len(attempts))
	for _, a := range attempts {
		byJob[a.job.ID] = a
	}

	query := reading(ctx)
	query.Filter = fmt.Sprintf("JobID matches %q", "^"+prefix)
	var allocs []*api.AllocationListStub
	if len(attempts) == 1 {
		// Logs and probes ask often, and the filter makes the server scan the whole namespace.
		allocs, _, err = b.client.Jobs().Allocations(attempts[0].job.ID, false, reading(ctx))
	} else {
		allocs, _, err = b.client.Allocations().List(query)
	}
	if err != nil {
		return nil, b.explain("list allocations", err)
	}
	for _, alloc := range allocs {
		// Allocations outlive a purged job of the same id.
		if a := byJob[alloc.JobID]; a != nil && alloc.CreateIndex > a.job.CreateIndex {
			a.allocs = append(a.allocs, alloc)
		}
	}
	if !slices.ContainsFunc(attempts, (*attempt).unplaced) {
		return attempts, nil
	}

	query.Filter += ` and Status == "blocked"`
	evals, _, err := b.client.Evaluations().List(query)
	if err != nil {
		return nil, b.explain("list evaluations", err)
	}
	for _, eval := range evals {
		if a := byJob[eval.JobID]; a != nil && (a.refusal == nil || eval.ModifyIndex > a.refusal.ModifyIndex) {
			a.refusal = eval
		}
	}
	return attempts, nil
}

// jobs passes over a job that merely has a name like ours.
func (b *backend) jobs(ctx context.Context, prefix string) ([]*attempt, error) {
	query := reading(ctx)
	query.Prefix = prefix
	jobs, _, err := b.client.Jobs().ListOptions(&api.JobListOptions{Fields: &api.JobListFields{Meta: true}}, query)
	if err != nil {
		return nil, b.explain("list jobs", err)
	}
	var attempts []*attempt
	for _, job := range jobs {
		id, err := record.Decode(job.Meta[recordMeta])
		switch {
		case errors.Is(err, record.ErrForeign):
		case err != nil:
			return nil, fmt.Errorf("cannot read the Nomad job %s: %w", job.ID, err)
		case b.jobID(id) == job.ID:
			attempts = append(attempts, &attempt{id: id, job: job})
		}
	}
	return attempts, nil
}

// Notify follows Nomad's event stream.
func (b *backend) Notify(ctx context.Context, changed func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	topics := map[api.Topic][]string{api.TopicAllocation: nil, api.TopicEvaluation: nil}
	stream, err := b.client.EventStream().Stream(ctx, topics, 0, reading(ctx))
	if err != nil {
		return b.explain("follow events", err)
	}
	ours := func(event api.Event) bool {
		return slices.ContainsFunc(event.FilterKeys, func(key string) bool { return strings.HasPrefix(key, b.prefix) })
	}
	for batch := range stream {
		if batch.Err != nil && ctx.Err() == nil {
			return b.explain("follow events", batch.Err)
		}
		if slices.ContainsFunc(batch.Events, ours) {
			changed()
		}
	}
	return ctx.Err()
}
