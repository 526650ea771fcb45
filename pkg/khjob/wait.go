package khjob

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

const (
	// How long the rest of a log is waited for, from a pod that has ended and one that has not.
	endedLogPatience, liveLogPatience = 5 * time.Second, time.Second
	// concludeGrace lets a run that is over be diagnosed even if the wait is cut short.
	concludeGrace = 5 * time.Second
	// watchLag is how long a new run may be missing from a watch before it is looked for.
	watchLag = 3 * time.Second
)

// WaitOptions tune Wait. The callbacks may be called from several goroutines at once.
type WaitOptions struct {
	// OnProgress is told what a run waits for, whenever that changes.
	OnProgress func(run *CheckRun, state string)
	// OnLog gets the checkers' logs as they are written, with credentials masked.
	OnLog func(LogLine)
	// Removes says whether the caller will remove a run that is over. Such a run is followed until
	// its checker has cleaned up.
	Removes func(*CheckRun) bool
	// OnDone is told once of each run that is over, after it is diagnosed. It may Remove the run.
	OnDone func(*CheckRun)
}

// Wait follows runs until all are over, reading their logs while their pods live. It returns the
// latest form of each in the order given, also together with an error. When a checker ends with no
// report, it creates and removes an empty run to learn whether Kuberhealthy is alive.
func (k *Cluster) Wait(ctx context.Context, runs []*CheckRun, opts WaitOptions) ([]*CheckRun, error) {
	all := make([]*awaited, len(runs))
	for i, run := range runs {
		all[i] = &awaited{run: new(*run), stage: followed}
	}
	return k.follow(ctx, all, RunOptions{WaitOptions: opts})
}

type stage int

const (
	queued stage = iota
	followed
	cleaningUp
	// A concluded run belongs to the goroutine that concludes it.
	concluded
)

// awaited is one run of a wait.
type awaited struct {
	stage stage
	run   *CheckRun
	// launch is nil for a run that was started elsewhere.
	launch               *Launch
	startedAt, renewedAt time.Time
	shown                string
	logs                 *logFollower
}

type waitScope struct {
	api       API
	namespace string
}

func (a *awaited) scope() waitScope { return waitScope{a.run.API, a.run.Namespace} }

type waiter struct {
	cluster *Cluster
	opts    RunOptions
	runs    []*awaited
	// lasting outlives the wait's context a little.
	lasting    context.Context
	background sync.WaitGroup

	trackers map[waitScope]backend.Tracker
	// records are the trackers' as of this pass.
	records map[waitScope]map[types.UID]backend.Record
	probes  map[waitScope]*prober
	// absent names, for each backend, a run that no controller started.
	absent map[API]string
	// active is when each backend was last seen to start a run.
	active map[API]time.Time
	// kept counts the runs that are over and stay in the cluster.
	kept int
}

func (k *Cluster) follow(ctx context.Context, runs []*awaited, opts RunOptions) ([]*CheckRun, error) {
	lasting, cancel := grace.Period(ctx, concludeGrace)
	defer cancel()
	w := &waiter{
		cluster: k, opts: opts, runs: runs, lasting: lasting,
		probes: map[waitScope]*prober{}, absent: map[API]string{}, active: map[API]time.Time{},
	}
	for _, a := range runs {
		a.logs = k.newLogFollower(lasting, a.run, client.LogOptions{Follow: true}, opts.OnLog)
		if a.stage == followed && a.run.Verdict.Over() {
			w.finish(a)
		}
	}
	err := w.admit(ctx)
	if err == nil && !w.done() {
		err = w.watch(ctx)
	}
	for _, a := range runs {
		if a.stage == cleaningUp {
			w.conclude(a)
		}
	}
	w.background.Wait()
	results := make([]*CheckRun, len(runs))
	for i, a := range runs {
		if a.stage != concluded {
			a.logs.store(a.run, 0)
		}
		results[i] = a.run
	}
	return results, err
}

func (w *waiter) done() bool {
	return !slices.ContainsFunc(w.runs, func(a *awaited) bool { return a.stage == queued || a.stage != concluded && !w.opts.Detach })
}

func (w *waiter) watch(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher := client.NewWatcher(ctx, w.cluster.client)
	defer watcher.Stop()
	w.track(watcher)
	return watcher.Until(ctx, func() (bool, error) {
		w.records = map[waitScope]map[types.UID]backend.Record{}
		for _, a := range w.runs {
			if a.stage != followed && a.stage != cleaningUp {
				continue
			}
			if err := w.advance(ctx, a); err != nil {
				return false, err
			}
		}
		err := w.admit(ctx)
		return w.done(), err
	})
}

// track watches each namespace once for each backend, or just the name where there is only one.
func (w *waiter) track(watcher *client.Watcher) {
	names := map[waitScope][]string{}
	for _, a := range w.runs {
		if a.stage == concluded {
			continue
		}
		names[a.scope()] = append(names[a.scope()], a.run.Name)
		if scope, isCopy := w.originalScope(a); isCopy {
			names[scope] = append(names[scope], a.launch.check.Original.Name)
		}
	}
	w.trackers = map[waitScope]backend.Tracker{}
	for scope, names := range names {
		watched := backend.Scope{Namespace: scope.namespace}
		if len(names) == 1 {
			watched.Name = names[0]
		}
		w.trackers[scope], w.probes[scope] = w.cluster.Backend(scope.api).Track(watcher, watched), &prober{}
	}
}

func (w *waiter) current(scope waitScope) map[types.UID]backend.Record {
	if w.records[scope] == nil {
		w.records[scope] = map[types.UID]backend.Record{}
		for _, r := range w.trackers[scope].Records() {
			w.records[scope][r.Base().Meta.UID] = r
		}
	}
	return w.records[scope]
}
