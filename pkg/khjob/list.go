package khjob

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// ListOptions select runs.
type ListOptions struct {
	// Namespace is empty for all namespaces.
	Namespace string
	// Selector is matched against a run's labels together with its spec.extraLabels.
	Selector string
}

// List judges the runs in scope, oldest first. On v3 those are the HealthChecks that ask to run
// only once. It makes the same few requests however many runs there are.
func (k *Cluster) List(ctx context.Context, opts ListOptions) ([]*CheckRun, error) {
	selector, err := labels.Parse(opts.Selector)
	if err != nil {
		return nil, err
	}
	var records []record
	for _, api := range k.apis {
		in, err := k.collect(ctx, api, opts.Namespace, "", partial)
		if err != nil {
			return nil, err
		}
		records = append(records, in.records()...)
	}
	return judgeSelected(records, selector, k.moment()), nil
}

func judgeSelected(records []record, selector labels.Selector, at moment) []*CheckRun {
	var runs []*CheckRun
	for _, r := range records {
		if r.oneOff() && selector.Matches(r.labels()) {
			runs = append(runs, judge(r, at))
		}
	}
	slices.SortFunc(runs, func(a, b *CheckRun) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), a.CreatedAt.Compare(b.CreatedAt.Time), cmp.Compare(a.Name, b.Name))
	})
	return runs
}

// Get judges the khjob or HealthCheck of that name.
func (k *Cluster) Get(ctx context.Context, namespace, name string) (*CheckRun, error) {
	var records []record
	for _, api := range k.apis {
		in, err := k.collect(ctx, api, namespace, name, partial)
		if err != nil {
			return nil, err
		}
		records = append(records, in.records()...)
	}
	switch len(records) {
	case 0:
		return nil, apierrors.NewNotFound(k.apis[0].runResource().GroupResource(), name)
	case 1:
		return judge(records[0], k.moment()), nil
	}
	return nil, fmt.Errorf("%q is a khjob and a HealthCheck: %w", name, ErrBothAPIs)
}

// Watch calls show with what List would return, and again whenever that may have changed, until
// ctx ends or show fails. A run that is deleted appears once more, with Removed set.
func (k *Cluster) Watch(ctx context.Context, opts ListOptions, show func([]*CheckRun) error) error {
	selector, err := labels.Parse(opts.Selector)
	if err != nil {
		return err
	}
	watcher := client.NewWatcher(ctx, k.client)
	defer watcher.Stop()
	var trackers []*tracker
	for _, api := range k.apis {
		trackers = append(trackers, track(watcher, api, opts.Namespace, ""))
	}
	// shown holds the verdicts given so far.
	shown := map[client.Ref]Verdict{}
	return watcher.Until(ctx, func() (bool, error) {
		var records []record
		for _, t := range trackers {
			records = append(records, t.records()...)
			t.forgetDeleted()
		}
		runs, verdicts := judgeSelected(records, selector, k.moment()), map[client.Ref]Verdict{}
		for i, run := range runs {
			// One stream may lag another, which for a moment makes a good run look Unknown.
			if was, known := shown[run.Ref]; known && was != Unknown && run.Verdict == Unknown && !run.record.gone {
				fresh, err := k.reread(ctx, run.record, partial)
				if err != nil {
					return false, err
				}
				runs[i] = judge(fresh, k.moment())
			}
			runs[i].Removed = run.record.gone
			verdicts[run.Ref] = runs[i].Verdict
		}
		shown = verdicts
		return false, show(runs)
	})
}
