package mock

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// restorer makes a backend without a state directory a provider.Simulator.
type restorer struct{ b *backend }

func (r restorer) Restore(pod *corev1.Pod, status provider.Status) {
	s, err := r.b.rules.scriptFor(pod, status.ID)
	if err != nil {
		return // the node reports the container as lost
	}
	a := &attempt{ID: status.ID, Script: s, StartAt: status.StartedAt}
	switch status.State {
	case provider.Waiting:
		// The status does not say since when, so the delay begins again.
		a.StartAt = time.Now().Add(s.StartDelay)
	case provider.Exited:
		a.StopAt, a.StopCode = status.FinishedAt, status.ExitCode
	case provider.Running:
	}
	r.b.mu.Lock()
	defer r.b.mu.Unlock()
	if r.b.attempts[a.ID] == nil {
		r.b.attempts[a.ID] = a
		r.b.announce(a)
	}
	if status.State == provider.Running {
		r.b.sandboxOf(pod)
	}
}
