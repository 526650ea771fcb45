package khjob

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

// ListOptions select runs or installed checks.
type ListOptions struct {
	// Namespace is empty for all namespaces.
	Namespace string
	// Selector is matched against an object's labels together with its spec.extraLabels.
	Selector string
}

// List judges the runs in scope, oldest first. On v3 those are the HealthChecks that ask to run
// only once. It makes the same few requests however many runs there are.
func (k *Cluster) List(ctx context.Context, opts ListOptions) ([]*CheckRun, error) {
	selector, err := labels.Parse(opts.Selector)
	if err != nil {
		return nil, err
	}
	inventories, err := k.Collect(ctx, backend.Scope{Namespace: opts.Namespace}, backend.Partial)
	if err != nil {
		return nil, err
	}
	return JudgeRuns(Records(inventories), selector, k.Moment()), nil
}

// Records are those of all inventories.
func Records(inventories map[API]backend.Inventory) []backend.Record {
	var records []backend.Record
	for _, api := range slices.Sorted(maps.Keys(inventories)) {
		records = append(records, inventories[api].Records...)
	}
	return records
}

// JudgeRuns judges the records that match and are no installed checks, oldest first.
func JudgeRuns(records []backend.Record, selector labels.Selector, at backend.Moment) []*CheckRun {
	var runs []*CheckRun
	for _, r := range records {
		if !r.Base().Recurring && selector.Matches(r.Base().Labels()) {
			runs = append(runs, Judge(r, at))
		}
	}
	slices.SortFunc(runs, func(a, b *CheckRun) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), a.CreatedAt.Compare(b.CreatedAt.Time), cmp.Compare(a.Name, b.Name))
	})
	return runs
}

// Get judges the run of that name, or else the latest result of the installed check.
func (k *Cluster) Get(ctx context.Context, namespace, name string) (*CheckRun, error) {
	inventories, err := k.Collect(ctx, backend.Scope{Namespace: namespace, Name: name, Recurring: true}, backend.Partial)
	if err != nil {
		return nil, err
	}
	// A label holds 63 characters, so a longer name selects no Job in particular.
	records := slices.DeleteFunc(Records(inventories), func(r backend.Record) bool { return r.Base().Meta.Name != name })
	runs := slices.DeleteFunc(slices.Clone(records), func(r backend.Record) bool { return r.Base().Recurring })
	if len(runs) > 0 {
		records = runs
	}
	switch len(records) {
	case 0:
		return nil, apierrors.NewNotFound(k.read()[0].Traits().Runs.Resource.GroupResource(), name)
	case 1:
		return Judge(records[0], k.Moment()), nil
	}
	return nil, fmt.Errorf("%q is a %s and a %s: %w", name, records[0].Base().Kind.Noun, records[1].Base().Kind.Noun, ErrBothAPIs)
}

// Watch calls show with what List would return, and again whenever that may have changed, until
// show says that it is done, show fails or ctx ends. A deleted run appears once more, with Removed set.
func (k *Cluster) Watch(ctx context.Context, opts ListOptions, show func([]*CheckRun) (done bool, err error)) error {
	selector, err := labels.Parse(opts.Selector)
	if err != nil {
		return err
	}
	scope := backend.Scope{Namespace: opts.Namespace}
	readable, err := k.Collect(ctx, scope, backend.Partial)
	if err != nil {
		return err
	}
	watcher := client.NewWatcher(ctx, k.client)
	defer watcher.Stop()
	trackers := map[API]backend.Tracker{}
	for api := range readable {
		trackers[api] = k.Backend(api).Track(watcher, scope)
	}
	// shown holds the verdicts given so far.
	shown := map[client.Ref]Verdict{}
	return watcher.Until(ctx, func() (bool, error) {
		var records []backend.Record
		for _, t := range trackers {
			for _, r := range t.Records() {
				t.Recall(r)
				records = append(records, r)
			}
			t.ForgetDeleted()
		}
		runs, verdicts := JudgeRuns(records, selector, k.Moment()), map[client.Ref]Verdict{}
		for i, run := range runs {
			// One stream may lag another, which for a moment makes a good run look bad.
			was, known := shown[run.Ref]
			if known && was != run.Verdict && (run.Verdict == Unknown || run.Verdict == Errored) && !run.record.Base().Gone {
				if runs[i], err = k.confirm(ctx, run, trackers[run.API], k.Moment()); err != nil {
					return false, err
				}
			}
			runs[i].Removed = run.record.Base().Gone
			verdicts[run.Ref] = runs[i].Verdict
		}
		shown = verdicts
		return show(runs)
	})
}

// confirm judges a run again from a fresh read.
func (k *Cluster) confirm(ctx context.Context, run *CheckRun, tracker backend.Tracker, at backend.Moment) (*CheckRun, error) {
	fresh, err := k.reread(ctx, run.record)
	if err != nil {
		return run, err
	}
	tracker.Recall(fresh)
	return Judge(fresh, at), nil
}
