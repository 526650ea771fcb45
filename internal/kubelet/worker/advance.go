package worker

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	reasonCreating  = "ContainerCreating"
	reasonCrashLoop = "CrashLoopBackOff"
	// longRun is how long an attempt has to run for its back-off to be forgotten.
	longRun = 10 * time.Minute
)

// advance starts whatever is next, and notices when the pod has run its course.
func (w *Worker) advance() {
	w.passInitContainers()
	if w.finishedForGood() {
		w.beginEnd()
		return
	}
	w.allocateResize()
	for i, c := range w.containers {
		if c.role == ephemeral || i > w.initPassed && !w.initialized() {
			break
		}
		w.keepRunning(c)
		if c.live() && !c.current.postStartDone && c.spec.Lifecycle != nil && c.spec.Lifecycle.PostStart != nil {
			break // as on a kubelet, later containers wait for the hook
		}
	}
	w.startEphemeralContainers()
	w.applyResize()
	w.refreshVolumes()
}

func (w *Worker) passInitContainers() {
	for !w.initialized() && letsNextStart(w.containers[w.initPassed]) {
		w.initPassed++
	}
}

func letsNextStart(c *container) bool {
	if c.role == sidecar {
		return c.started()
	}
	return c.succeeded()
}

func (w *Worker) initialized() bool { return w.initPassed == len(w.pod.Spec.InitContainers) }

// finishedForGood reports whether an init container has failed for good, or all
// regular containers have ended for good.
func (w *Worker) finishedForGood() bool {
	over := func(c *container) bool { return c.exited() && !w.restarts(c) }
	if !w.initialized() {
		return over(w.containers[w.initPassed])
	}
	for _, c := range w.containers[w.initPassed:] {
		if c.decidesOutcome() && !over(c) {
			return false
		}
	}
	return true
}

func (w *Worker) restarts(c *container) bool {
	return w.end == nil && c.restartsAfterExit(w.pod.Spec.RestartPolicy)
}

func (w *Worker) keepRunning(c *container) {
	switch a := c.current; {
	case a == nil:
		w.launch(c)
	case c.live():
		if a.image != c.spec.Image && c.role != plainInit {
			a.mustRestart = true
			w.stop(c, fmt.Sprintf("Container %s definition changed, will be restarted", c.name), w.now.Add(w.gracePeriod()))
		}
	case w.restarts(c):
		delay := w.backoff(c)
		if w.due(a.exitSeenAt.Add(delay)) {
			w.launch(c)
		} else if c.waiting == nil {
			pod := fmt.Sprintf("%s_%s(%s)", w.ref.Name, w.ref.Namespace, w.ref.UID) // as a kubelet names it
			c.waiting = &corev1.ContainerStateWaiting{Reason: reasonCrashLoop,
				Message: fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", delay, c.name, pod)}
			w.warn(c, "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.name, pod))
		}
	}
}

// backoff is the kubelet's: the first restart comes at once, the next after 10 s, doubling.
func (w *Worker) backoff(c *container) time.Duration {
	if c.crashes == 0 || ranLong(c.current) || c.current.image != c.spec.Image || c.current.resized {
		return 0
	}
	return doubled(firstBackoff, c.crashes-1, w.host.MaxBackoff)
}

func ranLong(a *attempt) bool {
	return a.State == provider.Exited && !a.StartedAt.IsZero() && a.FinishedAt.Sub(a.StartedAt) >= longRun
}
