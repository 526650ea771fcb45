package worker

import (
	"context"
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const reasonEditRefused = "EditRefused"

// edits is the state of telling a provider.PodUpdater of new labels and annotations.
type edits struct {
	unsent bool
	step   task
}

// noticeEdit reacts to the changes that a running pod allows.
func (w *Worker) noticeEdit(old, pod *corev1.Pod) {
	if !sameLabelsAndAnnotations(old, pod) {
		w.setup.refresh.notBefore = time.Time{}
		w.edits.unsent = true
	}
	for _, c := range w.containers {
		if c.specIn(pod).Image != c.spec.Image {
			c.pullWait, c.retry.notBefore = pullBackoff{}, time.Time{}
			if w.setup.launching == c {
				w.setup.launch.interrupt()
			}
		}
	}
	w.containers = append(w.containers, ephemeralContainersOf(pod, len(old.Spec.EphemeralContainers))...)
}

func sameLabelsAndAnnotations(a, b *corev1.Pod) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations)
}

func (w *Worker) sendEdits() {
	updater, ok := w.host.Provider.(provider.PodUpdater)
	if !ok || !w.edits.unsent || !w.setup.inBackend || w.end != nil && w.end.stopped {
		return
	}
	pod := w.allocatedPod()
	send := func(ctx context.Context) error { return updater.UpdatePod(ctx, pod) }
	started := w.startCall(&w.edits.step, send, func(err error) {
		w.host.Relist()
		refused, isRefused := errors.AsType[*provider.RefusedError](err)
		switch {
		case err == nil:
			w.retryAtOnce()
		case isRefused:
			w.edits.step = task{}
			w.warn(nil, reasonEditRefused, "The pod goes on without "+refused.Error())
		default:
			w.edits.unsent = true
			w.warn(nil, contract.ReasonBackendFault,
				"The backend did not take the pod's edit, and will be asked again: "+err.Error())
		}
	})
	w.edits.unsent = !started
}

// retryAtOnce ends the waits after failed calls, whose cause an edit may have removed.
func (w *Worker) retryAtOnce() {
	w.setup.launch.notBefore, w.resize.step.notBefore = time.Time{}, time.Time{}
	for _, c := range w.containers {
		c.pullWait.retryAt, c.retry.notBefore = time.Time{}, time.Time{}
	}
}
