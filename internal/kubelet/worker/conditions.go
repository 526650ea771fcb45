package worker

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// conditionState is a condition's status with its reason.
type conditionState struct {
	holds           bool
	reason, message string
}

func (w *Worker) setConditions(s *corev1.PodStatus) {
	containers := w.containersReady(s.Phase)
	w.setCondition(s, corev1.PodReadyToStartContainers, conditionState{holds: w.setup.hasSandbox && !podfacts.IsFinal(s.Phase)})
	w.setCondition(s, corev1.PodInitialized, w.initCondition(s.Phase))
	w.setCondition(s, corev1.PodReady, w.podReady(s, containers))
	w.setCondition(s, corev1.ContainersReady, containers)
	w.setCondition(s, corev1.PodScheduled, conditionState{holds: true})
	w.setResizeConditions(s)
	if w.end != nil && w.end.reason == reasonShutDown {
		w.setCondition(s, corev1.DisruptionTarget, conditionState{true, corev1.PodReasonTerminationByKubelet, messageShutDown})
	}
}

func (w *Worker) initCondition(phase corev1.PodPhase) conditionState {
	if phase == corev1.PodSucceeded {
		return conditionState{holds: true, reason: "PodCompleted"}
	}
	var incomplete []string
	for _, c := range w.containers[w.initPassed:len(w.pod.Spec.InitContainers)] {
		incomplete = append(incomplete, c.name)
	}
	if len(incomplete) > 0 {
		return conditionState{
			reason: "ContainersNotInitialized", message: fmt.Sprintf("containers with incomplete status: %v", incomplete),
		}
	}
	return conditionState{holds: true}
}

func (w *Worker) containersReady(phase corev1.PodPhase) conditionState {
	var unready []string
	for _, c := range w.containers {
		if (c.role == regular || c.role == sidecar) && !c.ready() {
			unready = append(unready, c.name)
		}
	}
	switch {
	case phase == corev1.PodSucceeded:
		return conditionState{reason: "PodCompleted"}
	case phase == corev1.PodFailed:
		return conditionState{reason: "PodFailed"}
	case len(unready) > 0:
		return conditionState{reason: "ContainersNotReady", message: fmt.Sprintf("containers with unready status: %v", unready)}
	default:
		return conditionState{holds: true}
	}
}

func (w *Worker) podReady(s *corev1.PodStatus, containers conditionState) conditionState {
	if !containers.holds {
		return containers
	}
	if !w.host.BackendUp() {
		return conditionState{reason: contract.ReasonBackendDown, message: "the node cannot see its containers"}
	}
	if w.host.Machine() == provider.MachineNotReady {
		return conditionState{reason: "NodeNotReady", message: "the node is not ready"}
	}
	var shut []string
	for _, gate := range w.pod.Spec.ReadinessGates {
		switch c := findCondition(s, gate.ConditionType); {
		case c == nil:
			shut = append(shut,
				fmt.Sprintf("corresponding condition of pod readiness gate %q does not exist.", gate.ConditionType))
		case c.Status != corev1.ConditionTrue:
			shut = append(shut,
				fmt.Sprintf("the status of pod readiness gate %q is not \"True\", but %v", gate.ConditionType, c.Status))
		}
	}
	if len(shut) > 0 {
		return conditionState{reason: "ReadinessGatesNotReady", message: strings.Join(shut, ", ")}
	}
	return containers
}

func (w *Worker) setCondition(s *corev1.PodStatus, kind corev1.PodConditionType, v conditionState) {
	c := findCondition(s, kind)
	if c == nil {
		s.Conditions = append(s.Conditions, corev1.PodCondition{Type: kind})
		c = &s.Conditions[len(s.Conditions)-1]
	}
	status := corev1.ConditionFalse
	if v.holds {
		status = corev1.ConditionTrue
	}
	if c.Status != status {
		c.Status, c.LastTransitionTime = status, stamp(w.now)
		// These two held from the start, however late the first status is written.
		if kind == corev1.PodScheduled || kind == corev1.PodInitialized && len(w.pod.Spec.InitContainers) == 0 {
			c.LastTransitionTime = stamp(w.startTime)
		}
	}
	c.Reason, c.Message, c.ObservedGeneration = v.reason, v.message, w.pod.Generation
}

func findCondition(s *corev1.PodStatus, kind corev1.PodConditionType) *corev1.PodCondition {
	if i := slices.IndexFunc(s.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return &s.Conditions[i]
	}
	return nil
}
