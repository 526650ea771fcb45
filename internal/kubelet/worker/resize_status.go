package worker

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// showResources leaves the status without resources if the provider cannot
// change them. The API server then refuses to resize a running pod.
func (w *Worker) showResources(c *container, s *corev1.ContainerStatus) {
	if _, resizes := w.host.Provider.(provider.Resizer); !resizes || !w.admitted || c.role == ephemeral {
		return
	}
	inForce := c.allocated
	if c.live() {
		inForce = c.current.resources
	}
	s.AllocatedResources, s.Resources = c.allocated.Requests, &inForce
}

// setResizeConditions adds those that hold. A kubelet removes the others, and never sets them to False.
func (w *Worker) setResizeConditions(s *corev1.PodStatus) {
	set := func(kind corev1.PodConditionType, v conditionState, generation int64) {
		if !v.holds || w.end != nil {
			s.Conditions = slices.DeleteFunc(s.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
			return
		}
		w.setCondition(s, kind, v)
		findCondition(s, kind).ObservedGeneration = generation
	}
	r := &w.resize
	pending, inProgress := conditionState{}, conditionState{holds: r.inProgress}
	if r.pending != nil {
		pending = conditionState{true, r.pending.Reason, r.pending.Message}
	}
	if r.failure != "" {
		inProgress.reason, inProgress.message = corev1.PodReasonError, r.failure
	}
	set(corev1.PodResizePending, pending, r.pendingGeneration)
	set(corev1.PodResizeInProgress, inProgress, r.generation)
}

// resizeMessage is a kubelet's: the stage, and then the pod's resources as JSON.
func resizeMessage(stage string, pod *corev1.Pod, generation int64, problem string) string {
	type allocation struct {
		Name      string                      `json:"name"`
		Resources corev1.ResourceRequirements `json:"resources"`
	}
	allocations := func(containers []corev1.Container) (all []allocation) {
		for i := range containers {
			all = append(all, allocation{containers[i].Name, containers[i].Resources})
		}
		return all
	}
	summary, _ := json.Marshal(struct { // These types always encode.
		InitContainers []allocation `json:"initContainers,omitempty"`
		Containers     []allocation `json:"containers,omitempty"`
		Generation     int64        `json:"generation"`
		Error          string       `json:"error,omitempty"`
	}{allocations(pod.Spec.InitContainers), allocations(pod.Spec.Containers), generation, problem})
	return "Pod resize " + stage + ": " + string(summary)
}
