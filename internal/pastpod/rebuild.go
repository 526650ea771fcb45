package pastpod

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// Rebuild gives a pod of the Job the status that its events imply, so that the rules for a pod can explain
// why it was not ready. It returns nil if they show nothing that held it up to its end.
func (p *Pod) Rebuild(job *batchv1.Job) *corev1.Pod {
	template := &job.Spec.Template
	pod := &corev1.Pod{ObjectMeta: *template.ObjectMeta.DeepCopy(), Spec: *template.Spec.DeepCopy()}
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	created := metav1.NewTime(p.FirstSeen())
	pod.Namespace, pod.Name, pod.UID, pod.CreationTimestamp = p.Namespace, p.Name, p.UID, created
	pod.Spec.NodeName, pod.Spec.SchedulingGates, pod.Status.Phase = p.Node(), nil, corev1.PodPending
	warning := p.lastWarning()
	if warning == nil {
		return nil
	}
	scheduled := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: created}
	if pod.Spec.NodeName == "" {
		scheduled.Status, scheduled.Reason, scheduled.Message = corev1.ConditionFalse, corev1.PodReasonUnschedulable, warning.Message
		pod.Status.Conditions = []corev1.PodCondition{scheduled}
		return pod
	}
	started := p.Started()
	if warning.Reason == "FailedScheduling" || !started.IsZero() && podfacts.LastSeen(warning).Before(started) {
		return nil
	}
	pod.Status.StartTime = &created
	pod.Status.Conditions = []corev1.PodCondition{scheduled,
		{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: created}}
	for _, c := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, p.status(c, "spec.containers"))
	}
	initialized := slices.ContainsFunc(p.Events, func(e *corev1.Event) bool {
		return strings.HasPrefix(e.InvolvedObject.FieldPath, "spec.containers")
	})
	for _, c := range pod.Spec.InitContainers {
		status := p.status(c, "spec.initContainers")
		if initialized && c.RestartPolicy == nil {
			status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}}
			status.Ready = true
		}
		pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, status)
	}
	if !started.IsZero() {
		pod.Status.Phase = corev1.PodRunning
	}
	return pod
}

func (p *Pod) status(c corev1.Container, field string) corev1.ContainerStatus {
	waiting := func(reason, message string) corev1.ContainerState {
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	}
	status := corev1.ContainerStatus{Name: c.Name, Image: c.Image, State: waiting("ContainerCreating", "")}
	for _, e := range p.Events {
		message, plainError := strings.CutPrefix(e.Message, "Error: ")
		switch {
		case e.InvolvedObject.FieldPath != field+"{"+c.Name+"}":
		case e.Reason == "Started":
			since := metav1.NewTime(podfacts.LastSeen(e))
			status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: since}}
			status.RestartCount, status.Started = max(e.Count-1, 0), new(true)
		case e.Reason == "BackOff" && strings.Contains(message, "restarting"):
			status.State = waiting("CrashLoopBackOff", message)
		case e.Reason == "ErrImageNeverPull":
			status.State = waiting(e.Reason, message)
		case e.Reason == "InspectFailed":
			status.State = waiting("InvalidImageName", message)
		case e.Reason == "Failed" && strings.HasPrefix(message, "Failed to pull image"):
			status.State = waiting("ErrImagePull", message)
		case e.Reason == "Failed" && plainError && strings.Contains(message, " "): // one word only repeats a reason
			status.State = waiting("CreateContainerConfigError", message)
		}
	}
	return status
}
