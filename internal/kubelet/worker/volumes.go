package worker

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/inputs"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// volumeRefresh is the time between two reads of a pod's ConfigMaps and Secrets.
const volumeRefresh = 30 * time.Second

func (w *Worker) mountsVolumes() bool {
	_, mounts := w.host.Provider.(provider.VolumeWriter)
	return mounts
}

func (w *Worker) writeVolumes(ctx context.Context, pod *corev1.Pod, at inputs.Placement) error {
	writer, ok := w.host.Provider.(provider.VolumeWriter)
	if !ok || len(pod.Spec.Volumes) == 0 {
		return nil
	}
	w.setup.volumes.Lock()
	defer w.setup.volumes.Unlock()
	volumes, err := w.inputs.Volumes(ctx, pod, at)
	if err != nil {
		return err
	}
	return writer.WriteVolumes(ctx, pod, volumes)
}

// refreshVolumes keeps ConfigMaps, Secrets, tokens and the downward API current.
func (w *Worker) refreshVolumes() {
	if !w.mountsVolumes() || !w.setup.hasSandbox || !w.inputs.HasContent(w.pod) {
		return
	}
	if w.setup.refresh.busy() || !w.due(w.setup.refresh.notBefore) {
		return
	}
	pod, at := w.allocatedPod(), w.placement()
	write := func(ctx context.Context) error { return w.writeVolumes(ctx, pod, at) }
	w.startCall(&w.setup.refresh, write, func(err error) {
		if err != nil && w.end == nil {
			w.warn(nil, "FailedMount", err.Error())
		}
	})
	// Set now, so that an edit during the refresh is not overwritten by its end.
	w.setup.refresh.notBefore = w.now.Add(volumeRefresh)
}
