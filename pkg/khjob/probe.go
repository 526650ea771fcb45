package khjob

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

// prober finds out whether a Kuberhealthy controller is alive, which nothing that it writes shows.
// It starts a run with no containers: a live controller refuses that within a second.
type prober struct {
	mu                sync.Mutex
	answered, ignored time.Time
	// busy stays set if a probe cannot be made. The run then waits for the controller's own timeout.
	busy bool
}

func (p *prober) inform(at backend.Moment) backend.Moment {
	p.mu.Lock()
	defer p.mu.Unlock()
	at.Answered, at.Ignored = p.answered, p.ignored
	return at
}

// probe starts a probe unless one is under way.
func (w *waiter) probe(ctx context.Context, scope waitScope) {
	p := w.probes[scope]
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.busy {
		return
	}
	p.busy = true
	began := w.cluster.client.Now()
	w.background.Go(func() {
		run := w.cluster.runProbe(ctx, scope)
		if run == nil {
			return
		}
		p.mu.Lock()
		switch {
		case run.Verdict == Errored:
			p.answered, p.busy = began, false
		case run.outcome.Cause == diagnosis.CauseNoController:
			p.ignored, p.busy = began, false
		}
		p.mu.Unlock()
		lasting, cancel := grace.Period(ctx, concludeGrace)
		defer cancel()
		// What cannot be removed is left for reap --stuck.
		_ = w.cluster.Remove(lasting, run)
	})
}

// runProbe returns the probe as it ended or was last seen, or nil if it could not be started.
func (k *Cluster) runProbe(ctx context.Context, scope waitScope) *CheckRun {
	nothing := check.Check{Name: "controller-probe", Namespace: scope.namespace, Timeout: time.Minute}
	nothing.Pod.Containers = []corev1.Container{}
	lasting, cancel := grace.Period(ctx, createGrace)
	defer cancel()
	terms := backend.Terms{Attended: true, StartTimeout: k.opts.StartTimeout, Warn: func(string) {}}
	record, err := k.Backend(scope.api).Start(lasting, nothing.Once(), terms)
	if err != nil {
		return nil
	}
	_ = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		record, err = k.reread(ctx, record)
		return Judge(record, k.Moment()).Verdict.Over(), err
	})
	return Judge(record, k.Moment())
}
