package model

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

func ContainerRestarts(pod *corev1.Pod) (total int32) {
	for _, status := range podfacts.ContainerStatuses(pod) {
		total += status.RestartCount
	}
	return total
}

// ReadyOrSucceeded reports whether a pod does its work, or has done it.
func ReadyOrSucceeded(pod *corev1.Pod) bool {
	return podfacts.Ready(pod) || pod.Status.Phase == corev1.PodSucceeded
}

// Crash is the latest run of a container that has ended, if it ended badly.
func Crash(status corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	if ended != nil && ended.ExitCode != 0 {
		return ended
	}
	return nil
}

// FirstCrash is the Crash of the first container that has one, with its name.
func FirstCrash(pod *corev1.Pod) (container string, ended *corev1.ContainerStateTerminated) {
	for _, status := range podfacts.ContainerStatuses(pod) {
		if ended := Crash(status); ended != nil {
			return status.Name, ended
		}
	}
	return "", nil
}

// FailureTime says when a pod failed of its own accord, or through an eviction. A pod that ended
// because it was told to, as when a sibling fails, has not failed in this sense.
func FailureTime(pod *corev1.Pod) (at time.Time, failed bool) {
	if pod.Status.Phase == corev1.PodSucceeded {
		return time.Time{}, false
	}
	if podfacts.Holds(pod, corev1.DisruptionTarget) {
		return podfacts.Condition(pod, corev1.DisruptionTarget).LastTransitionTime.Time, true
	}
	for _, status := range podfacts.ContainerStatuses(pod) {
		if ended := Crash(status); ended != nil && (!failed || ended.FinishedAt.Time.Before(at)) {
			at, failed = ended.FinishedAt.Time, true
		}
	}
	if !failed && pod.Status.Phase == corev1.PodFailed && pod.DeletionTimestamp == nil {
		return ptr.Deref(pod.Status.StartTime, pod.CreationTimestamp).Time, true
	}
	if pod.DeletionTimestamp != nil {
		return at, failed && at.Before(podfacts.DeletionRequestedAt(pod)) && !Signalled(pod)
	}
	return at, failed
}

// Signalled reports whether every container that ended badly did so as SIGTERM or SIGKILL would have it.
func Signalled(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(podfacts.ContainerStatuses(pod), func(status corev1.ContainerStatus) bool {
		ended := Crash(status)
		return ended != nil && (ended.Reason == "OOMKilled" || ended.ExitCode != 143 && ended.ExitCode != 137)
	})
}

// Union adds to first the objects of second that it lacks.
func Union[T interface{ GetUID() types.UID }](first, second []T) []T {
	all := slices.Clone(first)
	have := sets.New[types.UID]()
	for _, obj := range first {
		have.Insert(obj.GetUID())
	}
	for _, obj := range second {
		if !have.Has(obj.GetUID()) {
			all = append(all, obj)
		}
	}
	return all
}

// Unschedulable reports whether the scheduler has turned a pod down, and is not making room for it.
func Unschedulable(pod *corev1.Pod) bool {
	scheduled := podfacts.Condition(pod, corev1.PodScheduled)
	return pod.Spec.NodeName == "" && pod.Status.NominatedNodeName == "" && scheduled.Reason == corev1.PodReasonUnschedulable
}
