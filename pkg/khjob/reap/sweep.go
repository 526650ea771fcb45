package reap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

// Result is what became of an Item.
type Result string

// The results.
const (
	// Planned items have not been swept, or only in a dry run.
	Planned Result = "Planned"
	// Kept items are not part of the sweep.
	Kept Result = "Kept"
	// Deleted items have had the deletion of all their objects accepted.
	Deleted Result = "Deleted"
	// Skipped items changed after the plan was made.
	Skipped Result = "Skipped"
	// Incomplete items still have objects, because a deletion failed.
	Incomplete Result = "Incomplete"
)

// SweepOptions tune Sweep.
type SweepOptions struct {
	DryRun client.DryRun
	// Archive is a file to which results and log tails are appended before anything is deleted.
	Archive string
	// Done is told of each item as it is finished, never concurrently.
	Done func(*Item)
}

// sweepGrace lets a run whose deletion has begun be finished after an interruption.
const sweepGrace = 3 * time.Second

// Sweep carries out a plan and sets the Result of each item. A failed deletion does not end the
// sweep and is no error here: it shows in the item.
func Sweep(ctx context.Context, cluster *khjob.Cluster, plan *Plan, opts SweepOptions) error {
	if len(plan.Take) == 0 || opts.DryRun == client.DryRunClient {
		return nil
	}
	if opts.Archive != "" && opts.DryRun == client.DryRunNone {
		if err := archive(ctx, cluster, opts.Archive, plan.Take); err != nil {
			return fmt.Errorf("nothing was deleted: %w", err)
		}
	}
	owners, err := currentOwners(ctx, cluster, plan)
	if err != nil {
		return fmt.Errorf("nothing was deleted: %w", err)
	}

	lasting, cancel := grace.Period(ctx, sweepGrace)
	defer cancel()
	client.Bulk(ctx, plan.Take, client.BulkOptions[*Item]{Done: opts.finish}, func(item *Item) error {
		return item.delete(lasting, cluster.Client(), owners[item.api], opts.DryRun)
	})
	if opts.DryRun == client.DryRunNone && !slices.ContainsFunc(plan.Take, func(item *Item) bool { return item.Result == Planned }) {
		return nil
	}
	return ctx.Err()
}

// delete stops at the first object that stays. sameOwner is nil for a backend that shares no names.
func (item *Item) delete(ctx context.Context, c *client.Client, sameOwner backend.OwnerCheck, dryRun client.DryRun) error {
	if sameOwner != nil {
		if err := sameOwner(item.Ref, item.record); err != nil {
			return err
		}
	}
	for _, object := range item.Objects {
		if err := object.Delete(ctx, c, dryRun); err != nil {
			return err
		}
	}
	return nil
}

// finish notes how an item's deletion went.
func (o SweepOptions) finish(item *Item, err error) {
	switch {
	case errors.Is(err, client.ErrChanged):
		item.Result, item.Error = Skipped, err.Error()
	case err != nil:
		item.Result, item.Error = Incomplete, err.Error()
	case o.DryRun == client.DryRunNone:
		item.Result = Deleted
	}
	if o.Done != nil {
		o.Done(item)
	}
}

// currentOwners reads, just before the sweep, who has the names that tie a run's objects together.
func currentOwners(ctx context.Context, cluster *khjob.Cluster, plan *Plan) (map[khjob.API]backend.OwnerCheck, error) {
	all := map[khjob.API]backend.OwnerCheck{}
	for _, item := range plan.Take {
		sharer, ok := cluster.Backend(item.api).(backend.NameSharer)
		if !ok || all[item.api] != nil {
			continue
		}
		owners, err := sharer.Owners(ctx, plan.namespace)
		if err != nil {
			return nil, err
		}
		all[item.api] = owners
	}
	return all, nil
}
