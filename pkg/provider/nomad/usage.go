package nomad

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Usage asks for each running task, as Nomad has no call for several. It fails only if no task gave a sample.
func (b *backend) Usage(ctx context.Context) ([]provider.Usage, error) {
	attempts, err := b.attempts(ctx, b.prefix)
	if err != nil {
		return nil, err
	}
	samples := make([]provider.Usage, len(attempts))
	var group errgroup.Group
	group.SetLimit(8)
	for i, a := range attempts {
		if alloc := newest(a.allocs); isRunning(alloc) {
			group.Go(func() error {
				stats, err := b.client.Allocations().Stats(&api.Allocation{ID: alloc.ID}, reading(ctx))
				if err == nil {
					samples[i] = sample(a.id, stats.Tasks[taskName])
				}
				return err
			})
		}
	}
	err = group.Wait()
	samples = slices.DeleteFunc(samples, func(u provider.Usage) bool { return u.Time.IsZero() })
	switch {
	case len(samples) > 0:
		return samples, nil
	case err == nil && slices.ContainsFunc(attempts, (*attempt).overdueForSample):
		return nil, errUnmeasured
	}
	return nil, b.explain("read usage", err)
}

// errUnmeasured keeps tasks that nobody measures from passing for idle.
var errUnmeasured = errors.New("the Nomad clients measure no task; " +
	"from Nomad 1.10.2 they need telemetry.publish_allocation_metrics")

func (a *attempt) overdueForSample() bool {
	alloc := newest(a.allocs)
	return isRunning(alloc) && time.Since(taskOf(alloc).StartedAt) > time.Minute
}

// sample is empty for a task that has not been measured yet.
func sample(id provider.ID, task *api.TaskResourceUsage) provider.Usage {
	if task == nil || task.ResourceUsage == nil || task.ResourceUsage.CpuStats == nil || task.ResourceUsage.MemoryStats == nil {
		return provider.Usage{}
	}
	cpu, memory := task.ResourceUsage.CpuStats, task.ResourceUsage.MemoryStats
	return provider.Usage{
		ID: id, Time: time.Unix(0, task.Timestamp), NanoCores: uint64(max(cpu.Percent, 0) / 100 * 1e9),
		// Under cgroups v2 there is no RSS.
		MemoryBytes: cmp.Or(memory.RSS, memory.Usage-min(memory.Cache, memory.Usage)),
	}
}
