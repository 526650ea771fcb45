package nomad

import (
	"context"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Start registers the attempt's job, unless it exists.
func (b *backend) Start(ctx context.Context, c provider.Container) error {
	fleet, err := b.knownFleet(ctx)
	if err != nil {
		return err
	}
	job, err := b.jobFor(c, fleet)
	if err != nil {
		return err
	}
	_, _, err = b.client.Jobs().EnforceRegister(job, 0, writing(ctx))
	status, text := answer(err)
	switch {
	case strings.Contains(text, "job already exists"):
		return nil
	case status != 0:
		// The status does not tell a bad job from a passing fault: both are 500.
		return &provider.WaitError{Reason: provider.ReasonBackendRefused, Message: b.explain("register the job", err).Error()}
	}
	return b.explain("register the job", err)
}

// Stop signals the task itself. Stopping the job would cut the grace to the client's max_kill_timeout,
// and could not shorten it later.
func (b *backend) Stop(ctx context.Context, id provider.ID, grace time.Duration) error {
	job := b.jobID(id)
	alloc, err := b.currentAllocation(ctx, job)
	if err != nil {
		return err
	}
	if grace <= 0 {
		return b.kill(ctx, job)
	}
	// A task that cannot be signalled, as it has not started or its client is cut off, is left to the scheduler.
	if !b.kills.has(job) && (!isRunning(alloc) || b.signal(ctx, alloc, "SIGTERM") != nil) {
		if err := b.deregister(ctx, job, false); err != nil {
			return err
		}
	}
	b.kills.set(job, grace, func(ctx context.Context) error { return b.kill(ctx, job) })
	return nil
}

// kill ends the job at once, and keeps it and its logs.
func (b *backend) kill(ctx context.Context, job string) error {
	if err := b.deregister(ctx, job, false); err != nil {
		return err
	}
	alloc, err := b.currentAllocation(ctx, job)
	if err == nil && isRunning(alloc) {
		// This only hastens what stopping the job has begun, and fails if the task has just ended.
		_ = b.signal(ctx, alloc, "SIGKILL")
	}
	return err
}

// Remove purges the job last, so that a removal that is cut short can be found and repeated.
func (b *backend) Remove(ctx context.Context, id provider.ID) error {
	job := b.jobID(id)
	b.kills.drop(job)
	allocs, err := b.allocations(ctx, job)
	if err != nil {
		return err
	}
	if alloc := newest(allocs); alloc != nil && !hasEnded(alloc) {
		if err := b.kill(ctx, job); err != nil {
			return err
		}
		b.awaitEnd(ctx, job)
	}
	for _, alloc := range allocs {
		// Purging leaves logs and files on the client. One that cannot be reached collects them later itself.
		_ = b.client.Allocations().GC(&api.Allocation{ID: alloc.ID}, reading(ctx))
	}
	return b.deregister(ctx, job, true)
}

// awaitEnd gives up quietly: a purged job is stopped all the same.
func (b *backend) awaitEnd(ctx context.Context, job string) {
	_ = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 10*time.Second, false, func(ctx context.Context) (bool, error) {
		alloc, err := b.currentAllocation(ctx, job)
		return alloc == nil || hasEnded(alloc), err
	})
}

func (b *backend) deregister(ctx context.Context, job string, purge bool) error {
	if _, _, err := b.client.Jobs().Deregister(job, purge, writing(ctx)); !notFound(err) {
		return b.explain("stop the job "+job, err)
	}
	return nil
}

func (b *backend) signal(ctx context.Context, alloc *api.AllocationListStub, name string) error {
	return b.client.Allocations().Signal(&api.Allocation{ID: alloc.ID}, reading(ctx), taskName, name)
}

func (b *backend) allocations(ctx context.Context, job string) ([]*api.AllocationListStub, error) {
	allocs, _, err := b.client.Jobs().Allocations(job, false, reading(ctx))
	return allocs, b.explain("list the allocations of "+job, err)
}

// currentAllocation is nil for a job that has not been placed.
func (b *backend) currentAllocation(ctx context.Context, job string) (*api.AllocationListStub, error) {
	allocs, err := b.allocations(ctx, job)
	return newest(allocs), err
}
