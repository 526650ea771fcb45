package evidence

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// Role is the part that a container plays in its pod.
type Role int

// The roles.
const (
	RoleMain Role = iota
	RoleInit
	RoleSidecar
)

// Container joins a container's spec and status. The status is empty until the node reports it.
type Container struct {
	corev1.ContainerStatus
	Spec *corev1.Container
	Role Role
}

// ContainersOf returns the containers in the order in which they start.
func ContainersOf(pod *corev1.Pod) []Container {
	out := make([]Container, 0, len(pod.Spec.InitContainers)+len(pod.Spec.Containers))
	add := func(spec *corev1.Container, statuses []corev1.ContainerStatus, r Role) {
		c := Container{Spec: spec, Role: r}
		if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == spec.Name }); i >= 0 {
			c.ContainerStatus = statuses[i]
		}
		c.Name = spec.Name
		out = append(out, c)
	}
	for i := range pod.Spec.InitContainers {
		spec, r := &pod.Spec.InitContainers[i], RoleInit
		if podfacts.IsSidecar(spec) {
			r = RoleSidecar
		}
		add(spec, pod.Status.InitContainerStatuses, r)
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i], pod.Status.ContainerStatuses, RoleMain)
	}
	return out
}

func (c Container) String() string {
	switch c.Role {
	case RoleInit:
		return "init container " + c.Name
	case RoleSidecar:
		return "sidecar " + c.Name
	default:
		return "container " + c.Name
	}
}

// Queued reports that the container waits its turn, with no complaint of its own.
func (c Container) Queued() bool {
	if w := c.State.Waiting; w != nil {
		return w.Reason == "ContainerCreating" || w.Reason == "PodInitializing" || w.Reason == ""
	}
	return c.State.Running == nil && c.State.Terminated == nil
}

// HasPostStart reports whether the container has that hook.
func (c Container) HasPostStart() bool {
	return c.Spec.Lifecycle != nil && c.Spec.Lifecycle.PostStart != nil
}

// RestartsOnSuccess reports whether the container is meant to run for ever.
func (c Container) RestartsOnSuccess(pod *corev1.Pod) bool {
	if c.Spec.RestartPolicy != nil {
		return *c.Spec.RestartPolicy == corev1.ContainerRestartPolicyAlways
	}
	return c.Role == RoleMain && (pod.Spec.RestartPolicy == corev1.RestartPolicyAlways || pod.Spec.RestartPolicy == "")
}

// ActionOn returns the action of the first restart rule that an exit code matches, if any does.
func (c Container) ActionOn(code int32) corev1.ContainerRestartRuleAction {
	for _, rule := range c.Spec.RestartPolicyRules {
		codes := rule.ExitCodes
		if codes != nil && slices.Contains(codes.Values, code) == (codes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn) {
			return rule.Action
		}
	}
	return ""
}

// EndedForGood reports whether the container has exited and will not be started again.
func (c Container) EndedForGood(pod *corev1.Pod) bool {
	run := c.State.Terminated
	if run == nil || c.ActionOn(run.ExitCode) != "" {
		return false
	}
	policy := ptr.Deref(c.Spec.RestartPolicy, corev1.ContainerRestartPolicy(pod.Spec.RestartPolicy))
	return policy == corev1.ContainerRestartPolicyNever || run.ExitCode == 0 && !c.RestartsOnSuccess(pod)
}

// DescribeExit words how a run ended.
func DescribeExit(run *corev1.ContainerStateTerminated) string {
	exit := fmt.Sprintf("exit code %d", run.ExitCode)
	if run.Reason != "" {
		exit = run.Reason + ", " + exit
	}
	// A container that never started has the start time 1970.
	if run.StartedAt.Unix() > 0 && !run.FinishedAt.IsZero() {
		exit += " after " + Span(run.StartedAt.Time, run.FinishedAt.Time)
	}
	return exit
}

// RestartsOf counts the restarts of all of the pod's containers.
func RestartsOf(pod *corev1.Pod) (n int32) {
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i := range statuses {
			n += statuses[i].RestartCount
		}
	}
	return n
}
