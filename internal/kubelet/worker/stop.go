package worker

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// leastGrace is what a container gets after SIGTERM even when time is up, as on a kubelet.
const leastGrace = 2 * time.Second

// stop marks the current attempt to be stopped, and killed at killAt at the latest.
func (w *Worker) stop(c *container, message string, killAt time.Time) {
	a := c.current
	switch {
	case a.killAt.IsZero():
		a.endMonitor()
		w.note(c, "Killing", message)
	case killAt.Before(a.killAt):
		a.stopping.interrupt()
		a.stopping.notBefore = time.Time{}
	default:
		return
	}
	a.killAt = killAt
}

// driveStop runs the preStop hook and asks the backend to stop the attempt,
// again and again until it is seen to have exited.
func (w *Worker) driveStop(c *container) {
	if !c.live() || c.current.killAt.IsZero() {
		return
	}
	a, target := c.current, w.target(c)
	killAt, first := a.killAt, !a.signalled
	hooks := first && a.stopping.failures == 0 && a.State == provider.Running && c.spec.Lifecycle != nil &&
		c.spec.Lifecycle.PreStop != nil
	w.start(&a.stopping, func(ctx context.Context) error {
		if hooks {
			hookCtx, cancel := context.WithDeadline(ctx, killAt)
			err := target.Hook(hookCtx, provider.PreStop, target.Container.Lifecycle.PreStop)
			if err != nil && hookCtx.Err() == nil {
				w.warn(c, "FailedPreStopHook", "PreStopHook failed: "+err.Error())
			}
			cancel()
		}
		grace := max(time.Until(killAt).Round(time.Second), 0)
		if first {
			grace = max(grace, leastGrace)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, grace+callTimeout)
		defer cancel()
		return w.host.Provider.Stop(ctx, target.ID, grace)
	}, func(err error) {
		w.host.Relist()
		a.signalled = a.signalled || err == nil
		switch {
		case !a.killAt.Equal(killAt):
			a.stopping.notBefore = time.Time{}
		case err == nil:
			a.stopping.notBefore = w.now.Add(max(killAt.Sub(w.now), leastGrace) + time.Second)
		case !errors.Is(err, context.Canceled):
			w.warn(c, contract.ReasonBackendFault,
				"The backend did not stop the container, and will be asked again: "+err.Error())
		}
	})
}

func (w *Worker) gracePeriod() time.Duration {
	switch {
	case w.pod.DeletionGracePeriodSeconds != nil:
		return secondsOf(*w.pod.DeletionGracePeriodSeconds)
	case w.gone:
		return 0
	default:
		return secondsOf(ptr.Deref(w.pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
	}
}

// secondsOf caps n at a century, which a Duration can hold with room to add to it.
func secondsOf(n int64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(n, century)) * time.Second
}
