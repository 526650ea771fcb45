package khjob

import (
	"context"
	"sync"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

const (
	// How long the rest of a log is waited for, from a pod that has ended and one that has not.
	endedLogPatience, liveLogPatience = 5 * time.Second, time.Second
	// concludeGrace lets a run that is over be diagnosed even if the wait is cut short.
	concludeGrace = 5 * time.Second
)

// WaitOptions tune Wait. The callbacks may be called from several goroutines at once.
type WaitOptions struct {
	// OnProgress is told when a run that is not over changes its verdict or summary.
	OnProgress func(*CheckRun)
	// OnLog gets the checkers' logs as they are written.
	OnLog func(LogLine)
	// OnDone is told once of each run that is over, after it is diagnosed. It may Remove the run.
	OnDone func(*CheckRun)
}

// Wait follows runs until all are over, reading their logs while their pods live. It returns the
// latest form of each in the order given, also together with an error.
func (k *Cluster) Wait(ctx context.Context, runs []*CheckRun, opts WaitOptions) ([]*CheckRun, error) {
	watcher := client.NewWatcher(ctx, k.client)
	defer watcher.Stop()
	lasting, cancel := outlasting(ctx, concludeGrace)
	defer cancel()

	w := &waiter{cluster: k, opts: opts, lasting: lasting}
	groups := map[waitScope][]*awaited{}
	var all []*awaited
	for _, run := range runs {
		a := w.await(run)
		all = append(all, a)
		if run.Verdict.Over() {
			w.conclude(a)
		} else {
			scope := waitScope{run.API, run.Namespace}
			groups[scope] = append(groups[scope], a)
		}
	}
	trackers := map[waitScope]*tracker{}
	for scope, group := range groups {
		name := ""
		if len(group) == 1 {
			name = group[0].run.Name
		}
		trackers[scope] = track(watcher, scope.api, scope.namespace, name)
	}

	err := watcher.Until(ctx, func() (bool, error) {
		done := true
		for scope, group := range groups {
			over, err := w.advance(ctx, trackers[scope], group)
			if err != nil {
				return false, err
			}
			done = done && over
		}
		return done, nil
	})

	w.concluding.Wait()
	results := make([]*CheckRun, len(all))
	for i, a := range all {
		if !a.concluded {
			a.stopLogs()
			a.tap.store(a.run)
		}
		results[i] = a.run
	}
	return results, err
}

type waitScope struct {
	api       API
	namespace string
}

type waiter struct {
	cluster    *Cluster
	opts       WaitOptions
	lasting    context.Context
	concluding sync.WaitGroup
}

// awaited is one run of a wait. Once concluded, it belongs to the goroutine that concludes it.
type awaited struct {
	run       *CheckRun
	shown     string
	concluded bool

	tap      *logTap
	logCtx   context.Context
	stopLogs context.CancelFunc
}

func (w *waiter) await(run *CheckRun) *awaited {
	a := &awaited{run: new(*run), tap: &logTap{client: w.cluster.client, run: run.Ref, emit: w.opts.OnLog, opts: client.LogOptions{Follow: true}}}
	a.logCtx, a.stopLogs = context.WithCancel(w.lasting)
	return a
}

// advance judges a group's open runs, and reports whether all are over.
func (w *waiter) advance(ctx context.Context, t *tracker, group []*awaited) (bool, error) {
	current, allOver := t.byUID(), true
	for _, a := range group {
		if a.concluded {
			continue
		}
		run := judge(t.latest(a.run.record, current), w.cluster.moment())
		// One stream may lag another, so a verdict counts only once a fresh read agrees.
		// A v3 pass is in a single object and needs no second look.
		if run.Verdict.Over() && (run.API == V2 || run.Verdict != Passed || run.Pod == "") {
			fresh, err := w.cluster.reread(ctx, run.record, partial)
			if err != nil {
				return false, err
			}
			run = judge(t.withLeavingPods(fresh), w.cluster.moment())
		}
		a.run = run
		if run.Verdict.Over() {
			w.conclude(a)
			continue
		}
		allOver = false
		a.tap.tap(a.logCtx, run.outcome.pod, false)
		if state := string(run.Verdict) + run.Summary; state != a.shown && w.opts.OnProgress != nil {
			a.shown = state
			w.opts.OnProgress(run)
		}
	}
	return allOver, nil
}

// conclude reads the rest of a run's logs and diagnoses it, without holding up the others.
func (w *waiter) conclude(a *awaited) {
	a.concluded = true
	w.concluding.Go(func() {
		defer a.stopLogs()
		run, pod := a.run, a.run.outcome.pod
		patience := time.Duration(0)
		if pod != nil && (run.Verdict != Passed || w.opts.OnLog != nil) {
			a.tap.tap(a.logCtx, pod, run.Verdict == Passed || run.Verdict == Failed)
			if patience = liveLogPatience; podfacts.Ended(pod) {
				patience = endedLogPatience
			}
		}
		defer time.AfterFunc(patience, a.stopLogs).Stop()
		a.tap.store(run)
		w.cluster.Diagnose(w.lasting, run)
		if w.opts.OnDone != nil {
			w.opts.OnDone(run)
		}
	})
}
