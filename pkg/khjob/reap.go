package khjob

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// ReapResult is what became of a ReapItem.
type ReapResult string

// The results.
const (
	// Planned items have not been swept, or only in a dry run.
	Planned ReapResult = "Planned"
	// Kept items are not part of the sweep.
	Kept ReapResult = "Kept"
	// Deleted items have had the deletion of all their objects accepted.
	Deleted ReapResult = "Deleted"
	// Skipped items changed after the plan was made.
	Skipped ReapResult = "Skipped"
	// Incomplete items still have objects, because a deletion failed.
	Incomplete ReapResult = "Incomplete"
)

// SweepOptions tune Reap.
type SweepOptions struct {
	DryRun client.DryRun
	// Archive is a file to which results and log tails are appended before anything is deleted.
	Archive string
	// Done is told of each item as it is finished, never concurrently.
	Done func(*ReapItem)
}

// sweepGrace lets a run whose deletion has begun be finished after an interruption.
const sweepGrace = 3 * time.Second

// Reap carries out a plan and sets the Result of each item. A failed deletion does not end the
// sweep and is no error here: it shows in the item.
func (k *Cluster) Reap(ctx context.Context, plan *ReapPlan, opts SweepOptions) error {
	if len(plan.Take) == 0 || opts.DryRun == client.DryRunClient {
		return nil
	}
	if opts.Archive != "" && opts.DryRun == client.DryRunNone {
		if err := k.archive(ctx, opts.Archive, plan.Take); err != nil {
			return fmt.Errorf("nothing was deleted: %w", err)
		}
	}
	owners, err := k.currentOwners(ctx, plan)
	if err != nil {
		return fmt.Errorf("nothing was deleted: %w", err)
	}

	lasting, cancel := outlasting(ctx, sweepGrace)
	defer cancel()
	client.Bulk(ctx, plan.Take, client.BulkOptions[*ReapItem]{Done: func(item *ReapItem, err error) {
		switch {
		case errors.Is(err, client.ErrChanged):
			item.Result, item.Error = Skipped, err.Error()
		case err != nil:
			item.Result, item.Error = Incomplete, err.Error()
		case opts.DryRun == client.DryRunNone:
			item.Result = Deleted
		}
		if opts.Done != nil {
			opts.Done(item)
		}
	}}, func(item *ReapItem) error {
		if err := owners.stillAsPlanned(item); err != nil {
			return err
		}
		for _, object := range item.Objects {
			if err := k.delete(lasting, object, opts.DryRun); err != nil {
				return err
			}
		}
		return nil
	})
	if opts.DryRun == client.DryRunNone && !slices.ContainsFunc(plan.Take, func(item *ReapItem) bool { return item.Result == Planned }) {
		return nil
	}
	return ctx.Err()
}

// owners are the khjobs and khchecks as they are just before the sweep. A state is tied to them
// by name alone, so no precondition on the state can notice that its name has a new owner.
type owners struct {
	jobs   map[types.NamespacedName]*metav1.PartialObjectMetadata
	checks sets.Set[types.NamespacedName]
}

func (k *Cluster) currentOwners(ctx context.Context, plan *ReapPlan) (owners, error) {
	current := owners{jobs: map[types.NamespacedName]*metav1.PartialObjectMetadata{}}
	if !slices.ContainsFunc(plan.Take, func(item *ReapItem) bool { return item.api == V2 }) {
		return current, nil
	}
	query := client.Query{Namespace: plan.namespace}
	err := client.Each(ctx, k.client, client.As[metav1.PartialObjectMetadata](jobs), query, func(job *metav1.PartialObjectMetadata) error {
		current.jobs[nameOf(job)] = job
		return nil
	})
	if err != nil {
		return current, err
	}
	listed, err := client.List(ctx, k.client, checks, query)
	if err != nil && !client.IsNotInstalled(err) {
		return current, err
	}
	current.checks = namesOf(listed)
	return current, nil
}

func (o owners) stillAsPlanned(item *ReapItem) error {
	if item.api != V2 {
		return nil
	}
	name := types.NamespacedName{Namespace: item.Namespace, Name: item.Name}
	if o.checks.Has(name) && (item.run == nil || !item.run.record.shared) {
		return fmt.Errorf("%s %w: a khcheck now has its name", item.Ref, client.ErrChanged)
	}
	job := o.jobs[name]
	if job != nil && (item.run == nil || job.ResourceVersion != item.run.record.job.ResourceVersion) {
		return fmt.Errorf("khjobs %s %w", item.Ref, client.ErrChanged)
	}
	return nil
}
