package worker

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/admission"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// ephemeralContainersOf leaves out the first known ones. The list only ever grows.
func ephemeralContainersOf(pod *corev1.Pod, known int) []*container {
	var containers []*container
	for i := known; i < len(pod.Spec.EphemeralContainers); i++ {
		containers = append(containers, newContainer(pod, "ephemeralContainers", i, ephemeral))
	}
	return containers
}

// startEphemeralContainers starts each of them once. They wait for no init
// container, which may be the very thing to debug.
func (w *Worker) startEphemeralContainers() {
	for _, c := range w.containers {
		if c.role != ephemeral || c.current != nil || c.refused || w.setup.launching == c {
			continue
		}
		err := admission.CheckEphemeral(w.pod, c.spec, w.host.Provider)
		switch target := w.targetName(c); {
		case err != nil:
			w.refuseEphemeral(c, err)
		case target != "" && w.targetOf(c) == nil:
			message := fmt.Sprintf("the target container %q is not running; to debug without it, leave out --target", target)
			c.waiting = &corev1.ContainerStateWaiting{Reason: provider.ReasonConfigError, Message: message}
		default:
			w.launch(c)
		}
	}
}

func (w *Worker) refuseEphemeral(c *container, err error) {
	message := w.cannotRun(err)
	c.refused, c.waiting = true, &corev1.ContainerStateWaiting{Reason: provider.ReasonConfigError, Message: message}
	w.warn(c, "EphemeralContainerRefused", message)
}

func (w *Worker) targetName(c *container) string {
	if c.role != ephemeral {
		return ""
	}
	return w.pod.Spec.EphemeralContainers[c.index].TargetContainerName
}

// targetOf returns nil unless c names a target that runs.
func (w *Worker) targetOf(c *container) *provider.ID {
	name := w.targetName(c)
	i := slices.IndexFunc(w.containers, func(other *container) bool { return other.name == name })
	if i < 0 || w.containers[i].current == nil || w.containers[i].current.State != provider.Running {
		return nil
	}
	return new(w.containers[i].current.ID)
}
