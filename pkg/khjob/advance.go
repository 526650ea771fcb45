package khjob

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

// advance judges one run that is under way.
func (w *waiter) advance(ctx context.Context, a *awaited) (err error) {
	scope := a.scope()
	tracker, at := w.trackers[scope], w.probes[scope].inform(w.cluster.Moment())
	at.Active = w.active[scope.api]
	record, watched := w.current(scope)[a.run.UID]
	if !watched && time.Since(a.startedAt) < watchLag {
		return nil
	}
	run := a.run
	if watched {
		tracker.Recall(record)
		run = Judge(record, at)
	}
	if a.stage == cleaningUp {
		if watched && run.outcome.CleaningUp {
			w.renew(ctx, a, record)
			return nil
		}
		a.run.outcome.CleaningUp = false
		w.conclude(a)
		return nil
	}
	// One stream may lag another, so a verdict counts only once a fresh read agrees.
	if !watched || run.Verdict.Over() {
		if run, err = w.cluster.confirm(ctx, run, tracker, at); err != nil {
			return err
		}
	}
	if a.run.Verdict == Pending && run.Verdict != Pending && run.Verdict != Unknown {
		w.active[scope.api] = at.Now
	}
	a.run = run
	if run.Verdict.Over() {
		w.finish(a)
		return nil
	}
	if w.opts.Detach {
		return nil
	}
	if run.outcome.AwaitsProbe {
		w.probe(ctx, scope)
	}
	a.logs.readStarted(run.outcome.Pod)
	w.renew(ctx, a, run.record)
	w.progress(a, run.Summary)
	return nil
}

// renew goes on after a failure: the run may then repeat, but only its first result counts.
func (w *waiter) renew(ctx context.Context, a *awaited, record backend.Record) {
	renewer, ok := w.cluster.Backend(a.run.API).(backend.Renewer)
	if !ok || time.Since(a.renewedAt) < time.Second {
		return
	}
	a.renewedAt = time.Now()
	if err := renewer.Renew(ctx, record); apierrors.IsForbidden(err) {
		a.renewedAt = time.Now().Add(time.Hour)
	}
}

func (w *waiter) progress(a *awaited, state string) {
	if state != a.shown && w.opts.OnProgress != nil {
		a.shown = state
		w.opts.OnProgress(a.run, state)
	}
}

// finish takes a run that has its verdict.
func (w *waiter) finish(a *awaited) {
	if a.run.outcome.Cause == diagnosis.CauseNoController {
		w.absent[a.run.API] = a.run.Name
	}
	removed := w.opts.Removes != nil && w.opts.Removes(a.run)
	if !removed {
		w.kept++
	}
	if removed && a.run.outcome.CleaningUp {
		a.stage = cleaningUp
		a.logs.readStarted(a.run.outcome.Pod)
		w.progress(a, string(a.run.Verdict)+"; waiting for the checker to clean up and exit")
		return
	}
	w.conclude(a)
}

// conclude reads the rest of a run's logs and diagnoses it, without holding up the others.
func (w *waiter) conclude(a *awaited) {
	a.stage = concluded
	if w.opts.Detach {
		a.logs.store(a.run, 0)
		return
	}
	w.background.Go(func() {
		run, pod := a.run, a.run.outcome.Pod
		patience := time.Duration(0)
		if pod != nil && (run.Verdict != Passed || w.opts.OnLog != nil) {
			a.logs.readRest(run)
			patience = liveLogPatience
			if podfacts.Ended(pod) {
				patience = endedLogPatience
			}
		}
		a.logs.store(run, patience)
		w.cluster.Diagnose(w.lasting, run)
		if w.opts.OnDone != nil {
			w.opts.OnDone(run)
		}
	})
}
