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
	untold  bool
	telling task
}

// noticeEdit reacts to the changes that a running pod allows.
func (w *Worker) noticeEdit(old, pod *corev1.Pod) {
	if !sameMarks(old, pod) {
		w.setup.refresh.notUntil = time.Time{}
		w.edits.untold = true
	}
	for _, c := range w.containers {
		if c.specIn(pod).Image != c.spec.Image {
			c.pullWait, c.retry.notUntil = pullBackoff{}, time.Time{}
			if w.setup.launching == c {
				w.setup.launch.interrupt()
			}
		}
	}
	w.containers = append(w.containers, ephemeralContainersOf(pod, len(old.Spec.EphemeralContainers))...)
}

func sameMarks(a, b *corev1.Pod) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations)
}

func (w *Worker) tellOfEdits() {
	updater, ok := w.host.Provider.(provider.PodUpdater)
	if !ok || !w.edits.untold || !w.setup.touched || w.end != nil && w.end.stopped {
		return
	}
	pod := w.allocatedPod()
	tell := func(ctx context.Context) error { return updater.UpdatePod(ctx, pod) }
	w.edits.untold = !w.startCall(&w.edits.telling, tell, func(err error) {
		w.host.Relist()
		refused, isRefused := errors.AsType[*provider.RefusedError](err)
		switch {
		case err == nil:
			w.retryAtOnce()
		case isRefused:
			w.edits.telling = task{}
			w.warn(nil, reasonEditRefused, "The pod goes on without "+refused.Error())
		default:
			w.edits.untold = true
			w.warn(nil, contract.ReasonBackendFault,
				"The backend did not take the pod's edit, and will be asked again: "+err.Error())
		}
	})
}

// retryAtOnce ends the waits after failed calls, whose cause an edit may have removed.
func (w *Worker) retryAtOnce() {
	w.setup.launch.notUntil, w.resize.step.notUntil = time.Time{}, time.Time{}
	for _, c := range w.containers {
		c.pullWait.retryAt, c.retry.notUntil = time.Time{}, time.Time{}
	}
}
