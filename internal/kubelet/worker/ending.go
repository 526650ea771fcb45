package worker

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// ending is the state of a pod that will start no more containers.
type ending struct {
	// reason and message are set when the node fails the pod.
	reason, message string
	killAt          time.Time
	// stopped says that nothing of the pod runs any more.
	stopped bool

	step                    task
	freed, removed, deleted bool
}

// leftovers are attempts of the pod that are of no more use.
type leftovers struct {
	ids     sets.Set[provider.ID]
	removal task
}

func (w *Worker) deleted() bool { return w.gone || w.pod.DeletionTimestamp != nil }

// noticeEnd looks for a reason outside the containers for the pod to end.
func (w *Worker) noticeEnd() {
	w.noticeShutdown()
	seconds := w.pod.Spec.ActiveDeadlineSeconds
	switch {
	case w.deleted() || podfacts.Ended(w.pod):
		w.beginEnd()
	case w.end == nil && seconds != nil:
		deadline := cmp.Or(w.startTime, w.now).Add(secondsOf(*seconds))
		if !w.due(deadline) || w.endedBy(deadline) {
			return
		}
		const message = "Pod was active on the node longer than the specified deadline"
		w.note(nil, "DeadlineExceeded", message)
		w.fail("DeadlineExceeded", message)
	}
}

// endedBy reports whether the pod had run its course by t. The node may have been away since.
func (w *Worker) endedBy(t time.Time) bool {
	late := func(c *container) bool { return c.decidesOutcome() && c.exited() && c.current.FinishedAt.After(t) }
	w.passInitContainers()
	return w.admitted && w.finishedForGood() && !slices.ContainsFunc(w.containers, late)
}

// beginEnd may be repeated: a second deletion can shorten the grace period.
func (w *Worker) beginEnd() {
	killAt := w.now.Add(w.gracePeriod())
	if w.end == nil {
		w.end = &ending{killAt: killAt}
		w.setup.launch.interrupt()
		w.setup.refresh.interrupt()
	} else if killAt.Before(w.end.killAt) {
		w.end.killAt = killAt
	}
}

func (w *Worker) fail(reason, message string) {
	w.beginEnd()
	w.end.reason, w.end.message = reason, message
}

// stopContainers stops the containers, and then the sidecars from last to first.
func (w *Worker) stopContainers() {
	mainsLive := slices.ContainsFunc(w.containers, func(c *container) bool { return c.role != sidecar && c.live() })
	anyLive := false
	for _, c := range slices.Backward(w.containers) {
		if !c.live() {
			continue
		}
		if c.role != sidecar || !mainsLive && !anyLive || w.due(w.end.killAt) {
			w.stop(c, "Stopping container "+c.name, w.end.killAt)
		}
		anyLive = true
	}
	if !w.end.stopped && !anyLive && !w.setup.launch.busy() && w.setup.unsureSince.IsZero() {
		w.end.stopped = true
		// The room is free before the scheduler can learn of it.
		w.host.Ledger.Release(w.ref.UID)
	}
}

// outcome is the phase of a pod that has stopped. Sidecars and ephemeral containers do not count.
func (w *Worker) outcome() corev1.PodPhase {
	failed := func(c *container) bool { return c.decidesOutcome() && !c.succeeded() }
	if w.end.reason != "" || slices.ContainsFunc(w.containers, failed) {
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}

// finish frees what a stopped pod holds. A deleted pod leaves the backend
// before it leaves the cluster, so that its absence there means both.
func (w *Worker) finish(reported bool) (done bool) {
	e := w.end
	if e == nil || !e.stopped || !reported || w.setup.refresh.busy() || w.edits.step.busy() {
		return false
	}
	sandboxer, hasSandbox := w.host.Provider.(provider.Sandboxer)
	switch {
	case !w.deleted():
		if hasSandbox && w.setup.inBackend && !e.freed {
			w.finishStep(&e.freed, "stop the pod's sandbox",
				func(ctx context.Context) error { return sandboxer.StopPod(ctx, w.ref) })
		}
	case w.setup.inBackend && !e.removed:
		ids := w.allAttempts()
		w.finishStep(&e.removed, "remove the pod from the backend", func(ctx context.Context) error {
			return Remove(ctx, w.host.Provider, w.ref, ids)
		})
	case w.gone:
		return true
	case !e.deleted:
		w.finishStep(&e.deleted, "delete the pod",
			func(ctx context.Context) error { return w.host.Cluster.Delete(ctx, w.ref) })
	}
	return false
}

func (w *Worker) finishStep(done *bool, what string, step func(context.Context) error) {
	w.startCall(&w.end.step, step, func(err error) {
		*done = err == nil
		if err != nil {
			w.warn(nil, contract.ReasonBackendFault, "Could not "+what+", and will try again: "+err.Error())
		}
	})
}

func (w *Worker) allAttempts() []provider.ID {
	ids := w.leftovers.ids.UnsortedList()
	for _, c := range w.containers {
		for _, a := range []*attempt{c.previous, c.current} {
			if a != nil && !a.absent {
				ids = append(ids, a.ID)
			}
		}
	}
	return ids
}

// Remove deletes a pod's attempts from the backend, and then its sandbox.
func Remove(ctx context.Context, p provider.Provider, pod provider.PodRef, attempts []provider.ID) error {
	for _, id := range attempts {
		if err := p.Remove(ctx, id); err != nil {
			return err
		}
	}
	if sandboxer, ok := p.(provider.Sandboxer); ok {
		return sandboxer.RemovePod(ctx, pod)
	}
	return nil
}

func (w *Worker) removeLeftovers() {
	for id := range w.leftovers.ids {
		remove := func(ctx context.Context) error { return w.host.Provider.Remove(ctx, id) }
		w.startCall(&w.leftovers.removal, remove, func(err error) {
			if err == nil {
				w.leftovers.ids.Delete(id)
			} else {
				w.host.Logf("cannot remove %s, and will try again: %s", id, w.inputs.Redact(err.Error()))
			}
		})
		return
	}
}
