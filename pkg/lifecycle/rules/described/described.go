// Package described keeps the other rules from concluding anything from what "kubectl describe" leaves out.
package described

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// Stopped is for a pod that exited 0 because it was told to stop. Its description reads as if it
// had completed, even while a finalizer holds it.
func Stopped(p *evidence.Subject) []diagnosis.Finding {
	if !evidence.Described(p.Pod) || p.Status.Phase != corev1.PodSucceeded {
		return nil
	}
	stop, stopped := p.Events.WithReason("Killing").Saying("Stopping container").Where(func(e evidence.Event) bool {
		return slices.ContainsFunc(p.Spec.Containers, func(c corev1.Container) bool { return c.Name == e.Container })
	}).Newest()
	if !stopped && p.Spec.RestartPolicy != corev1.RestartPolicyAlways && !podfacts.Holds(p.Pod, corev1.DisruptionTarget) {
		return nil
	}
	const summary = "it was stopped, and exited 0; kubectl describe does not show whether it is being deleted or a finalizer holds it"
	return diagnosis.Found(diagnosis.CauseUnknown, summary).Citing(stop.Evidence()).
		Try(p.ShowYAML()).Alone()
}

// Unsettled says what a description would have had to show.
func Unsettled(p *evidence.Subject) []diagnosis.Finding {
	if !evidence.Described(p.Pod) {
		return nil
	}
	silent := p.Spec.NodeName == "" && !podfacts.Ended(p.Pod) && len(p.Events) == 0 && len(p.Spec.SchedulingGates) == 0
	resize := podfacts.Condition(p.Pod, corev1.PodResizePending)
	var summary string
	switch {
	case silent && podfacts.Condition(p.Pod, corev1.PodScheduled).Status == corev1.ConditionFalse:
		summary = "not scheduled, and without events: it may have a scheduling gate, which kubectl describe does not show"
	case silent:
		summary = "no scheduler has looked at the pod; kubectl describe shows neither its age nor its schedulerName"
	case podfacts.Ready(p.Pod) && resize.Status == corev1.ConditionTrue && resize.Reason == "":
		summary = "its resize is pending; kubectl describe does not show whether it is deferred or infeasible"
	default:
		return nil
	}
	return diagnosis.Found(diagnosis.CauseUnknown, "%s", summary).Try(p.ShowYAML()).Alone()
}
