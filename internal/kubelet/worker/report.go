package worker

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

const (
	// settleTime is how long a status is held back while a container is being
	// started. On a quick backend a pod then needs one write to be Running.
	settleTime   = time.Second
	writeTimeout = 30 * time.Second
)

// report is the state of writing the pod's status.
type report struct {
	heldSince time.Time
	retry     task
	// sent is the last status written, and version the pod that resulted. A
	// server that drops a field must not make the Worker write for ever.
	sent    *corev1.PodStatus
	version string
}

// reportStatus writes the status if it has changed, and reports whether the stored one is current.
func (w *Worker) reportStatus() bool {
	r := &w.report
	if w.gone || w.finalStatusStored() {
		return true
	}
	if w.settling() {
		r.heldSince = cmp.Or(r.heldSince, w.now)
		if !w.due(r.heldSince.Add(settleTime)) {
			return false
		}
	} else {
		r.heldSince = time.Time{}
	}
	if !w.due(r.retry.notBefore) {
		return false
	}
	status := w.status()
	if r.version == w.pod.ResourceVersion && sameStatus(&status, r.sent) || sameStatus(&status, &w.pod.Status) {
		return true
	}

	ctx, cancel := context.WithTimeout(w.ctx, writeTimeout)
	defer cancel()
	updated := *w.pod
	updated.Status = status
	was := w.pod.Status.Phase
	stored, err := w.host.Cluster.UpdateStatus(ctx, &updated)
	w.accept(stored)
	switch {
	case err == nil:
		r.retry, r.sent, r.version = task{}, &status, stored.ResourceVersion
		if status.Phase != was {
			w.host.Logf("pod %s/%s: %s", w.ref.Namespace, w.ref.Name, status.Phase)
		}
		return true
	case w.pod.ResourceVersion != updated.ResourceVersion:
		w.Wake()
	default:
		if r.retry.failures == 0 && w.ctx.Err() == nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			w.host.Logf("pod %s/%s: cannot write its status, and will try again: %v", w.ref.Namespace, w.ref.Name, err)
		}
		r.retry.failed(time.Now())
		w.due(r.retry.notBefore)
	}
	return false
}

// sameStatus compares what would be sent, which is several times faster than comparing by reflection.
func sameStatus(a, b *corev1.PodStatus) bool {
	if b == nil || a.Phase != b.Phase {
		return false
	}
	first, firstErr := a.Marshal()
	second, secondErr := b.Marshal()
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// finalStatusStored reports whether the pod has ended and its status shows nothing running.
func (w *Worker) finalStatusStored() bool {
	running := func(s corev1.ContainerStatus) bool { return s.State.Running != nil }
	return podfacts.Ended(w.pod) && !slices.ContainsFunc(podfacts.ContainerStatuses(w.pod), running)
}

// settling reports whether the status is about to change again.
func (w *Worker) settling() bool {
	return w.setup.launch.busy() || w.resize.step.busy() || slices.ContainsFunc(w.containers, func(c *container) bool {
		return c.live() && (!c.current.listed || !c.current.killAt.IsZero() && w.end != nil)
	})
}
