// Package podfacts answers the questions about a pod and its events that every domain asks, so
// that they all answer alike.
package podfacts

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Ended reports whether the pod has succeeded or failed, and so will never run again.
func Ended(pod *corev1.Pod) bool { return IsFinal(pod.Status.Phase) }

// IsFinal reports whether a pod never leaves the phase.
func IsFinal(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

// Condition returns an empty condition if the pod has none of that type.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// Holds reports whether the pod's condition of that type is True.
func Holds(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return Condition(pod, kind).Status == corev1.ConditionTrue
}

// Ready reports whether the pod's Ready condition is True, as it may be while the pod terminates.
func Ready(pod *corev1.Pod) bool { return Holds(pod, corev1.PodReady) }

// ContainerStatuses lists the statuses of the pod's init containers, and then those of its main ones.
func ContainerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// IsMirror reports whether the pod stands for a kubelet's static pod.
func IsMirror(pod *corev1.Pod) bool {
	_, ok := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return ok
}

// FirstSeen is when an event first occurred, whichever of the two event APIs recorded it.
func FirstSeen(e *corev1.Event) time.Time {
	for _, t := range []time.Time{e.EventTime.Time, e.FirstTimestamp.Time, e.LastTimestamp.Time} {
		if !t.IsZero() {
			return t
		}
	}
	return e.CreationTimestamp.Time
}

// LastSeen is when an event last occurred.
func LastSeen(e *corev1.Event) time.Time {
	last := Latest(FirstSeen(e), e.LastTimestamp.Time)
	if e.Series != nil {
		return Latest(last, e.Series.LastObservedTime.Time)
	}
	return last
}

// Latest returns the latest of the times, or the zero time if there is none.
func Latest(times ...time.Time) time.Time {
	var latest time.Time
	for _, t := range times {
		if t.After(latest) {
			latest = t
		}
	}
	return latest
}

// Status is the phase, or the reason that says more, much as kubectl shows it.
func Status(pod *corev1.Pod) string {
	if pod.DeletionTimestamp != nil && !Ended(pod) {
		return "Terminating"
	}
	if pod.Status.Reason != "" || pod.Status.Phase == corev1.PodSucceeded {
		return cmp.Or(pod.Status.Reason, "Completed")
	}
	for _, status := range ContainerStatuses(pod) {
		waiting := ptr.Deref(status.State.Waiting, corev1.ContainerStateWaiting{})
		if waiting.Reason != "" && waiting.Reason != "PodInitializing" {
			return waiting.Reason
		}
		if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return cmp.Or(ended.Reason, "Error")
		}
	}
	if c := Condition(pod, corev1.PodScheduled); c.Status == corev1.ConditionFalse && c.Reason != "" {
		return c.Reason
	}
	return string(pod.Status.Phase)
}

// DeletionRequestedAt is zero for a pod that is not being deleted. The timestamp is the end of the
// grace period, which is zeroed once the pod has stopped.
func DeletionRequestedAt(pod *corev1.Pod) time.Time {
	if pod.DeletionTimestamp == nil {
		return time.Time{}
	}
	return pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
}

// IsSidecar reports whether an init container runs beside the others.
func IsSidecar(c *corev1.Container) bool {
	return ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}
