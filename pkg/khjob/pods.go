package khjob

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// podLabels are the labels that hold a checker pod's owner name and run id.
func (a API) podLabels() (name, run string) {
	if a == V2 {
		return v2NameLabel, v2RunLabel
	}
	return v3NameLabel, v3RunLabel
}

// podQuery selects the checker pods of one name, or all of them if name is empty.
func (a API) podQuery(namespace, name string) client.Query {
	nameLabel, runLabel := a.podLabels()
	// The server would refuse a selector with a name that is too long for a label, yet a khjob can have one.
	if name != "" && len(name) <= validation.LabelValueMaxLength {
		nameLabel += "=" + name
	}
	return client.Query{Namespace: namespace, LabelSelector: nameLabel + "," + runLabel}
}

// isCheckerPod tells Kuberhealthy's pods from others that merely share a label with them.
func (a API) isCheckerPod(pod *corev1.Pod) bool {
	nameLabel, runLabel := a.podLabels()
	if pod.Labels[nameLabel] == "" || pod.Labels[runLabel] == "" {
		return false
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if a == V3 {
		return owner != nil && owner.Kind == healthCheckKind && owner.APIVersion == v3Version.String()
	}
	// In its own namespace, the v2 controller makes its pod the owner.
	return pod.Labels["app"] == v2AppLabel && (owner == nil || owner.Kind == podKind)
}

// podDeadline is the time by which the pod was told to report, or zero.
func podDeadline(pod *corev1.Pod) time.Time {
	for _, container := range pod.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name != deadlineEnv {
				continue
			}
			if seconds, err := strconv.ParseInt(variable.Value, 10, 64); err == nil {
				return time.Unix(seconds, 0)
			}
		}
	}
	return time.Time{}
}

func hasStarted(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning || podfacts.Ended(pod)
}

// endOf is when a pod's last container ended, or else when its status was last written.
func endOf(pod *corev1.Pod) time.Time {
	var end time.Time
	for _, status := range containerStatuses(pod) {
		if ended := status.State.Terminated; ended != nil {
			end = podfacts.Latest(end, ended.FinishedAt.Time)
		}
	}
	return cmp.Or(end, lastWrite(pod))
}

func containerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}
