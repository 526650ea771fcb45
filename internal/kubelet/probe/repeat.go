package probe

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Schedule is one probe of one attempt.
type Schedule struct {
	Kind      provider.ProbeKind
	Probe     *corev1.Probe
	StartedAt time.Time
	// Paused, while true, discards results: the backend is down.
	Paused func() bool
	// OnFailure sees every check that does not pass.
	OnFailure func(error)
	// OnVerdict is called whenever a run of like results has reached its
	// threshold. It returns whether to go on.
	OnVerdict func(healthy bool) bool
}

// Repeat probes the target until ctx ends or OnVerdict says to stop.
func (t Target) Repeat(ctx context.Context, s Schedule) {
	timer := time.NewTimer(time.Until(s.StartedAt.Add(seconds(s.Probe.InitialDelaySeconds, 0))))
	defer timer.Stop()
	var healthy bool
	var run int32
	for {
		select {
		case <-timer.C:
			timer.Reset(seconds(s.Probe.PeriodSeconds, 1))
		case <-ctx.Done():
			return
		}
		checkCtx, cancel := context.WithTimeout(ctx, seconds(s.Probe.TimeoutSeconds, 1))
		err := t.check(checkCtx, s.Kind, s.Probe.ProbeHandler)
		cancel()
		// These failures end the container, and the node notices a backend that hangs only later.
		if err != nil && !errors.Is(err, ErrNoResult) && s.Kind != provider.Readiness {
			err = cmp.Or(t.CheckBackend(ctx), err)
		}
		if ctx.Err() != nil || s.Paused() {
			continue
		}
		threshold := s.Probe.SuccessThreshold
		if err != nil {
			s.OnFailure(err)
			threshold = s.Probe.FailureThreshold
		}
		if errors.Is(err, ErrNoResult) {
			continue
		}
		if healthy != (err == nil) {
			healthy, run = err == nil, 0
		}
		run++
		if run == max(threshold, 1) && !s.OnVerdict(healthy) {
			return
		}
	}
}

func seconds(n, least int32) time.Duration { return time.Duration(max(n, least)) * time.Second }
