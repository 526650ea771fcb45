package khjob

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

// createGrace is how long a create may outlive its context: one that is cut short may still
// succeed, and nobody would know of the run.
const createGrace = 5 * time.Second

// RunOptions tune Run.
type RunOptions struct {
	WaitOptions
	// Parallel is how many runs may be under way at once. The default is what the backend keeps up with.
	Parallel int
	// Detach returns as soon as the last run has been started.
	Detach bool
	// OnWarning is told, once each, what the user should know about how the runs were started.
	OnWarning func(message string)
}

// Run starts the launches in order, a few at a time, and waits as Wait does. The copy of an
// installed check is held back while its original runs. It returns a run for each launch, also
// together with an error.
func (k *Cluster) Run(ctx context.Context, launches []Launch, opts RunOptions) ([]*CheckRun, error) {
	warned := sets.New[string]()
	warn := func(message string) {
		if !warned.Has(message) && opts.OnWarning != nil {
			opts.OnWarning(message)
		}
		warned.Insert(message)
	}
	runs := make([]*awaited, len(launches))
	for i, launch := range launches {
		launch.terms.Attended, launch.terms.Warn = !opts.Detach, warn
		run := launch.unstarted(Pending, backend.CauseInProgress, "the run has not been started")
		runs[i] = &awaited{run: run, launch: &launch}
	}
	return k.follow(ctx, runs, opts)
}

// admit starts the queued runs that there is room for. On a slow server it leaves some for the
// next pass, so that those under way are not neglected.
func (w *waiter) admit(ctx context.Context) error {
	const turn = 2 * time.Second
	began := time.Now()
	underWay := map[API]int{}
	for _, a := range w.runs {
		if w.takesRoom(a) {
			underWay[a.run.API]++
		}
	}
	for _, a := range w.runs {
		if a.stage != queued {
			continue
		}
		launch, absent := a.launch, w.absent[a.run.API]
		switch {
		// Whoever waits for detached runs later must find one for every node.
		case launch.obstacle != "" && !w.opts.Detach:
			a.run = launch.unstarted(Errored, backend.CausePodNotStarted, launch.obstacle)
			w.conclude(a)
		case absent != "" && !w.opts.Detach:
			a.run = launch.unstarted(Unknown, diagnosis.CauseNoController, "not started, since no controller started "+absent)
			w.conclude(a)
		case underWay[a.run.API] < w.limit(launch.Traits()) && !w.heldBack(a):
			if err := w.start(ctx, a); err != nil {
				return err
			}
			underWay[a.run.API]++
			if time.Since(began) > turn {
				return nil
			}
		}
	}
	return nil
}

// limit is how many runs may be under way. The default halves once kept runs slow the controller.
func (w *waiter) limit(traits backend.Traits) int {
	const slowFrom = 5
	if traits.SlowedByRuns && w.kept >= slowFrom {
		return cmp.Or(w.opts.Parallel, traits.Parallel/2)
	}
	return cmp.Or(w.opts.Parallel, traits.Parallel)
}

// takesRoom leaves out a detached run that no controller takes up, so that the rest are not kept
// waiting for one.
func (w *waiter) takesRoom(a *awaited) bool {
	const pickUp = 5 * time.Second
	ignored := w.opts.Detach && a.run.Verdict == Pending && time.Since(a.startedAt) > pickUp
	return (a.stage == followed || a.stage == cleaningUp) && !ignored
}

// originalScope is where the installed check is that the run is a copy of.
func (w *waiter) originalScope(a *awaited) (scope waitScope, ok bool) {
	if a.launch == nil {
		return scope, false
	}
	original := a.launch.check.Original
	operator := w.cluster.operatorOf(original)
	if operator == nil {
		return scope, false
	}
	return waitScope{operator.Traits().API, original.Namespace}, true
}

// heldBack reports whether the run is a copy that has to wait for its original.
func (w *waiter) heldBack(a *awaited) bool {
	scope, isCopy := w.originalScope(a)
	if !isCopy {
		return false
	}
	if w.trackers == nil {
		return true
	}
	name := a.launch.check.Original
	original := w.current(scope)[name.UID]
	if original == nil {
		return false
	}
	at := w.cluster.Moment()
	reason := overlap(original.Judge(at), at.Now)
	if reason != "" {
		a.run = a.launch.unstarted(Pending, backend.CauseInProgress, "waiting to start, since "+name.Name+" itself "+reason)
		w.progress(a, a.run.Summary)
	}
	return reason != ""
}

func (w *waiter) start(ctx context.Context, a *awaited) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	lasting, cancel := grace.Period(ctx, createGrace)
	defer cancel()
	record, err := a.launch.backend.Start(lasting, a.launch.check, a.launch.terms)
	switch {
	case err != nil && lasting.Err() != nil:
		return fmt.Errorf("%s may or may not have been created: %w", a.run.Name, ctx.Err())
	case err != nil:
		return fmt.Errorf("starting %s: %w", a.run.Name, err)
	}
	a.stage, a.startedAt, a.run = followed, time.Now(), Judge(record, w.cluster.Moment())
	// After a lost reply the run may be found already over, and the object alone cannot say how.
	if a.run.Verdict.Over() {
		a.run.conclude(backend.Outcome{}.InProgress("waiting for its result"), time.Time{})
	}
	return nil
}
