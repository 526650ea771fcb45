package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/probe"
	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// hookTries is how often a postStart hook is tried when a backend that is up cannot run it.
const hookTries = 5

// monitor takes a running attempt through its postStart hook, its startup
// probe, and then its liveness and readiness probes.
type monitor struct {
	w      *Worker
	c      *container
	a      *attempt
	ctx    context.Context
	target probe.Target
}

func (w *Worker) monitor(c *container) {
	ctx, cancel := context.WithCancel(w.ctx)
	c.current.stopMonitor = cancel
	m := &monitor{w: w, c: c, a: c.current, ctx: ctx, target: w.target(c)}
	m.postStart()
}

func (w *Worker) target(c *container) probe.Target {
	return probe.Target{Provider: w.host.Provider, ID: c.current.ID, Container: c.spec, IP: cmp.Or(w.setup.podIPs...)}
}

// post drops a result that arrives after the attempt has ended.
func (m *monitor) post(result func()) {
	m.w.post(func() {
		if m.ctx.Err() == nil {
			result()
		}
	})
}

func (m *monitor) postStart() {
	lifecycle := m.c.spec.Lifecycle
	if m.a.postStartDone || lifecycle == nil || lifecycle.PostStart == nil {
		m.startup()
		return
	}
	m.w.tasks.Go(func() {
		err := m.target.Hook(m.ctx, provider.PostStart, lifecycle.PostStart)
		for try := 1; errors.Is(err, probe.ErrNoResult) && try < hookTries; {
			if !sleep.For(m.ctx, doubled(firstRetry, try, longestRetry)) {
				return
			}
			err = m.target.Hook(m.ctx, provider.PostStart, lifecycle.PostStart)
			if m.target.CheckBackend(m.ctx) == nil {
				try++
			}
		}
		m.post(func() {
			if err == nil {
				m.startup()
				return
			}
			m.w.warn(m.c, "FailedPostStartHook", "PostStartHook failed: "+err.Error())
			m.kill("FailedPostStartHook", nil)
		})
	})
}

func (m *monitor) startup() {
	m.a.postStartDone = true
	spec := m.c.spec.StartupProbe
	if m.a.started || spec == nil {
		m.running()
		return
	}
	m.repeat(provider.Startup, spec, func(healthy bool) bool {
		if healthy {
			m.post(m.running)
		} else {
			m.post(func() { m.probeFailed(provider.Startup, spec) })
		}
		return false
	})
}

func (m *monitor) running() {
	m.a.started = true
	if spec := m.c.spec.LivenessProbe; spec != nil {
		m.repeat(provider.Liveness, spec, func(healthy bool) bool {
			if !healthy {
				m.post(func() { m.probeFailed(provider.Liveness, spec) })
			}
			return healthy
		})
	}
	if m.c.spec.ReadinessProbe == nil {
		m.a.probeReady = true
		return
	}
	m.repeat(provider.Readiness, m.c.spec.ReadinessProbe, func(healthy bool) bool {
		m.post(func() { m.a.probeReady = healthy })
		return true
	})
}

func (m *monitor) repeat(kind provider.ProbeKind, spec *corev1.Probe, onVerdict func(bool) bool) {
	schedule := probe.Schedule{
		Kind: kind, Probe: spec, StartedAt: m.a.StartedAt, OnVerdict: onVerdict,
		Paused: func() bool { return !m.w.host.BackendUp() },
		OnFailure: func(err error) {
			verb := "failed"
			if errors.Is(err, probe.ErrNoResult) {
				verb = "errored"
			}
			m.w.warn(m.c, "Unhealthy", fmt.Sprintf("%s probe %s: %v", kind, verb, err))
		},
	}
	m.w.tasks.Go(func() { m.target.Repeat(m.ctx, schedule) })
}

func (m *monitor) probeFailed(kind provider.ProbeKind, spec *corev1.Probe) {
	message := fmt.Sprintf("Container %s failed %s probe", m.c.name, strings.ToLower(string(kind)))
	if m.c.policy(m.w.pod.Spec.RestartPolicy) != corev1.RestartPolicyNever {
		message += ", will be restarted"
	}
	m.kill(message, spec.TerminationGracePeriodSeconds)
}

func (m *monitor) kill(message string, graceSeconds *int64) {
	grace := m.w.gracePeriod()
	if graceSeconds != nil {
		grace = secondsOf(*graceSeconds)
	}
	// It is restarted even if it answers the signal with exit code 0.
	m.a.mustRestart = m.c.policy(m.w.pod.Spec.RestartPolicy) != corev1.RestartPolicyNever
	m.a.probeReady = false
	m.w.stop(m.c, message, m.w.now.Add(grace))
}
