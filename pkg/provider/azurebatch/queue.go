package azurebatch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/azurebatch/internal/batch"
)

// queue is what explains a queued task. The service itself gives no reason.
type queue struct {
	pool *pool
	// machines counts the pool's machines by state. The pool's own counts include preempted and broken ones.
	machines map[string]int
	err      error
	// busy counts the slots that this node's tasks hold.
	busy int
}

func (b *backend) queueOf(ctx context.Context, tasks []batch.Task) queue {
	q := queue{machines: map[string]int{}}
	if !slices.ContainsFunc(tasks, func(t batch.Task) bool { return t.State == batch.TaskActive }) {
		return q
	}
	var nodes []batch.Node
	if q.pool, q.err = b.readPool(ctx); q.err == nil {
		nodes, q.err = b.client.ListNodes(ctx, b.pool)
	}
	for _, node := range nodes {
		q.machines[node.State]++
	}
	for _, task := range tasks {
		if task.State == batch.TaskRunning || task.State == batch.TaskPreparing {
			q.busy += max(task.RequiredSlots, 1)
		}
	}
	return q
}

func (q queue) explain(task batch.Task) (reason, message string) {
	if q.err != nil {
		return "", "the task is queued: " + q.err.Error()
	}
	p, slots := q.pool, max(task.RequiredSlots, 1)
	working := q.machines["idle"] + q.machines["running"]
	broken := q.machines["unusable"] + q.machines["starttaskfailed"]
	switch {
	case q.busy+slots <= working*p.slots():
		return "", fmt.Sprintf("the task is queued for %d free slot(s) in the pool %s", slots, p.ID)
	case len(p.ResizeErrors) > 0:
		return provider.ReasonBackendRefused, fmt.Sprintf("the pool %s has no room and could not grow: %s",
			p.ID, p.ResizeErrors[0])
	case p.wanted() > working+broken:
		return "", fmt.Sprintf("the task is queued until the pool %s gets its machines: it has %d of %d%s",
			p.ID, working, p.wanted(), q.otherMachines())
	case p.EnableAutoScale && broken == 0:
		return "", fmt.Sprintf("the task is queued until the pool %s scales up from %d machine(s)", p.ID, working)
	default:
		return provider.ReasonBackendRefused, fmt.Sprintf(
			"the pool %s has no room: the task needs %d slot(s), and %d of %d are taken%s",
			p.ID, slots, q.busy, working*p.slots(), q.otherMachines())
	}
}

// otherMachines names the states of the machines that take no tasks, as a clause.
func (q queue) otherMachines() string {
	var counts []string
	for _, state := range slices.Sorted(maps.Keys(q.machines)) {
		if state != "idle" && state != "running" {
			counts = append(counts, fmt.Sprintf("%d %s", q.machines[state], state))
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return "; machines that take no tasks: " + strings.Join(counts, ", ")
}
