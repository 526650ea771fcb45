package lifecycle

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

type role int

const (
	roleMain role = iota
	roleInit
	roleSidecar
)

// container joins a container's spec and status. The status is empty until the node reports it.
type container struct {
	corev1.ContainerStatus
	spec *corev1.Container
	role role
}

// containersOf returns the containers in the order in which they start.
func containersOf(pod *corev1.Pod) []container {
	out := make([]container, 0, len(pod.Spec.InitContainers)+len(pod.Spec.Containers))
	add := func(spec *corev1.Container, statuses []corev1.ContainerStatus, r role) {
		c := container{spec: spec, role: r}
		if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == spec.Name }); i >= 0 {
			c.ContainerStatus = statuses[i]
		}
		c.Name = spec.Name
		out = append(out, c)
	}
	for i := range pod.Spec.InitContainers {
		spec, r := &pod.Spec.InitContainers[i], roleInit
		if spec.RestartPolicy != nil && *spec.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			r = roleSidecar
		}
		add(spec, pod.Status.InitContainerStatuses, r)
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i], pod.Status.ContainerStatuses, roleMain)
	}
	return out
}

func (c container) String() string {
	switch c.role {
	case roleInit:
		return "init container " + c.Name
	case roleSidecar:
		return "sidecar " + c.Name
	default:
		return "container " + c.Name
	}
}

// queued reports that the container waits its turn, with no complaint of its own.
func (c container) queued() bool {
	if w := c.State.Waiting; w != nil {
		return w.Reason == "ContainerCreating" || w.Reason == "PodInitializing" || w.Reason == ""
	}
	return c.State.Running == nil && c.State.Terminated == nil
}

// restartsOnSuccess reports whether the container is meant to run for ever.
func (c container) restartsOnSuccess(pod *corev1.Pod) bool {
	if c.spec.RestartPolicy != nil {
		return *c.spec.RestartPolicy == corev1.ContainerRestartPolicyAlways
	}
	return c.role == roleMain && (pod.Spec.RestartPolicy == corev1.RestartPolicyAlways || pod.Spec.RestartPolicy == "")
}

// endedForGood reports whether the container has exited and will not be started again.
func (c container) endedForGood(pod *corev1.Pod) bool {
	run := c.State.Terminated
	never := c.spec.RestartPolicy == nil && pod.Spec.RestartPolicy == corev1.RestartPolicyNever
	return run != nil && (never || run.ExitCode == 0 && !c.restartsOnSuccess(pod))
}

func describeExit(run *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("exit code %d", run.ExitCode)
	if run.Reason != "" {
		text = run.Reason + ", " + text
	}
	// A container that never started has the start time 1970.
	if run.StartedAt.Unix() > 0 && !run.FinishedAt.IsZero() {
		text += " after " + span(run.StartedAt.Time, run.FinishedAt.Time)
	}
	return text
}

func restartsOf(pod *corev1.Pod) (n int32) {
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i := range statuses {
			n += statuses[i].RestartCount
		}
	}
	return n
}
