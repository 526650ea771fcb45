package worker

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// status is what the pod's status should be. Fields and conditions that
// others own are kept.
func (w *Worker) status() corev1.PodStatus {
	s := *w.pod.Status.DeepCopy()
	s.ObservedGeneration, s.NominatedNodeName = w.pod.Generation, ""
	s.StartTime = cmp.Or(s.StartTime, new(stamp(w.startTime)))
	wasTerminal := podfacts.IsFinal(s.Phase)
	if !wasTerminal {
		s.Phase = w.phase()
		s.Reason, s.Message = w.reason()
	}
	if !w.admitted && (wasTerminal || w.end != nil && w.end.reason != "") && len(s.ContainerStatuses) == 0 {
		return s // a pod that was turned away has no conditions or containers
	}

	s.HostIP, s.HostIPs = w.host.IP, []corev1.HostIP{{IP: w.host.IP}}
	s.PodIP, s.PodIPs = cmp.Or(w.setup.podIPs...), nil
	for _, ip := range w.setup.podIPs {
		s.PodIPs = append(s.PodIPs, corev1.PodIP{IP: ip})
	}
	s.InitContainerStatuses, s.ContainerStatuses, s.EphemeralContainerStatuses = nil, nil, nil
	for _, c := range w.containers {
		list := &s.InitContainerStatuses
		switch c.role {
		case regular:
			list = &s.ContainerStatuses
		case ephemeral:
			list = &s.EphemeralContainerStatuses
		case plainInit, sidecar:
		}
		*list = append(*list, w.containerStatus(c))
	}
	// A kubelet sorts these by name, and init containers by their order.
	slices.SortFunc(s.ContainerStatuses, func(a, b corev1.ContainerStatus) int { return cmp.Compare(a.Name, b.Name) })
	w.setConditions(&s)
	return s
}

func (w *Worker) phase() corev1.PodPhase {
	neverRan := func(c *container) bool {
		return c.role == regular && (c.current == nil || c.current.State == provider.Waiting && c.current.restarts() == 0)
	}
	switch {
	case w.end != nil && w.end.stopped:
		return w.outcome()
	case slices.ContainsFunc(w.containers, neverRan):
		return corev1.PodPending
	default:
		return corev1.PodRunning
	}
}

func (w *Worker) reason() (reason, message string) {
	switch {
	case w.end != nil && w.end.reason != "":
		return w.end.reason, w.end.message
	case w.refusal != "":
		return contract.ReasonRefused, w.refusal
	default:
		return "", ""
	}
}

func (w *Worker) containerStatus(c *container) corev1.ContainerStatus {
	s := corev1.ContainerStatus{Name: c.name, Image: c.spec.Image, Ready: c.ready(), Started: new(c.started())}
	w.showResources(c, &s)
	a := c.current
	if a == nil {
		s.State = w.stateBeforeStart(c)
		return s
	}
	s.Image, s.ImageID, s.ContainerID = a.image, a.ImageID, w.containerID(a)
	s.RestartCount = int32(a.restarts())
	if a.requeued != nil {
		s.LastTerminationState.Terminated = a.requeued
	} else if c.previous != nil {
		s.LastTerminationState.Terminated = w.terminated(c.previous)
	}
	switch next := w.nextAttemptWait(c); {
	case a.State == provider.Waiting:
		s.State = waitingState(cmp.Or(a.Reason, reasonCreating), a.Message)
	case a.State == provider.Running:
		s.State.Running = &corev1.ContainerStateRunning{StartedAt: stamp(a.StartedAt)}
	case next != nil:
		s.State.Waiting, s.LastTerminationState.Terminated = next, w.terminated(a)
	default:
		s.State.Terminated = w.terminated(a)
	}
	return s
}

// nextAttemptWait is what a container that has exited waits for, or nil if it shows as terminated.
func (w *Worker) nextAttemptWait(c *container) *corev1.ContainerStateWaiting {
	switch {
	case !c.exited() || w.end != nil:
		return nil
	case c.waiting == nil && c.current.mustRestart && w.restarts(c):
		// Where restartPolicy would not restart it, the API server lets no terminated container run again.
		return &corev1.ContainerStateWaiting{Reason: reasonCreating}
	default:
		return c.waiting
	}
}

func (w *Worker) stateBeforeStart(c *container) corev1.ContainerState {
	cutShort := w.end != nil && w.end.stopped && (w.deleted() || w.end.reason != "")
	switch {
	case cutShort:
		return corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{ExitCode: provider.ExitKilled, Reason: reasonLost, Message: messageUnrun},
		}
	case w.refusal != "":
		return waitingState(contract.ReasonRefused, w.refusal)
	case c.waiting != nil:
		return corev1.ContainerState{Waiting: c.waiting}
	case len(w.pod.Spec.InitContainers) > 0 && c.role != ephemeral:
		return waitingState("PodInitializing", "")
	default:
		return waitingState(reasonCreating, "")
	}
}

func (w *Worker) terminated(a *attempt) *corev1.ContainerStateTerminated {
	reason := "Completed"
	if a.ExitCode != 0 {
		reason = "Error"
	}
	return &corev1.ContainerStateTerminated{
		ExitCode: a.ExitCode, Reason: cmp.Or(a.Reason, reason), Message: a.Message,
		StartedAt: stamp(a.StartedAt), FinishedAt: stamp(a.FinishedAt), ContainerID: w.containerID(a),
	}
}

func (w *Worker) containerID(a *attempt) string {
	if a.recorded && a.BackendID == "" {
		return ""
	}
	return w.host.ProviderName + "://" + cmp.Or(a.BackendID, a.ID.Hash())
}

func waitingState(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

// stamp is t at the precision that the API server stores.
func stamp(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }
