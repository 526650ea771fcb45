package worker

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	// ShutdownGrace is the longest that pods get when their machine is reclaimed.
	ShutdownGrace = 30 * time.Second

	reasonShutDown  = "Terminated"
	messageShutDown = "Pod was terminated in response to imminent node shutdown."
)

// noticeShutdown ends the pod as a kubelet's graceful shutdown does.
func (w *Worker) noticeShutdown() {
	if w.host.Machine() != provider.MachineReclaimed || !w.admitted {
		return
	}
	if w.end == nil && !w.endedBy(w.now) {
		w.fail(reasonShutDown, messageShutDown)
	}
	if latest := w.now.Add(ShutdownGrace); w.end != nil && latest.Before(w.end.killAt) {
		w.end.killAt = latest
	}
}

// ShutDown returns pod as it is once its containers have ended with the node,
// in the words of a kubelet's graceful shutdown.
func ShutDown(pod *corev1.Pod, now time.Time) *corev1.Pod {
	const exitTerminated = 143
	pod = pod.DeepCopy()
	s := &pod.Status
	if podfacts.IsFinal(s.Phase) {
		return pod
	}
	s.Phase, s.Reason, s.Message = corev1.PodFailed, reasonShutDown, messageShutDown
	lists := [][]corev1.ContainerStatus{s.InitContainerStatuses, s.ContainerStatuses, s.EphemeralContainerStatuses}
	for _, statuses := range lists {
		for i := range statuses {
			if c := &statuses[i]; c.State.Running != nil {
				c.Ready, c.Started = false, new(false)
				c.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
					ExitCode: exitTerminated, Reason: "Error", ContainerID: c.ContainerID,
					StartedAt: c.State.Running.StartedAt, FinishedAt: stamp(now),
				}}
			}
		}
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodReady, corev1.ContainersReady} {
		if c := findCondition(s, kind); c != nil {
			*c = corev1.PodCondition{
				Type: kind, Status: corev1.ConditionFalse, Reason: "PodFailed", LastTransitionTime: stamp(now),
			}
		}
	}
	if findCondition(s, corev1.DisruptionTarget) == nil {
		s.Conditions = append(s.Conditions, corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, LastTransitionTime: stamp(now),
			Reason: corev1.PodReasonTerminationByKubelet, Message: s.Message,
		})
	}
	return pod
}
