package containers

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The causes of a pod that is being resized in place.
var (
	CauseResizeInProgress = diagnosis.Declare(diagnosis.Declaration{
		ID: "resize-in-progress", Area: diagnosis.Resizing, Verdict: diagnosis.Waiting,
		Meaning: "The node is applying it",
		Fix:     "Wait",
	})
	CauseResizeDeferred = diagnosis.Declare(diagnosis.Declaration{
		ID: "resize-deferred", Area: diagnosis.Resizing, Verdict: diagnosis.Waiting,
		Meaning: "It fits the node, but not what is free",
		Fix:     "Free room on the node",
	})
	CauseResizeInfeasible = diagnosis.Declare(diagnosis.Declaration{
		ID: "resize-infeasible", Area: diagnosis.Resizing, Verdict: diagnosis.Failing, Final: true,
		Meaning: "It can never be applied on this node",
		Fix:     "Ask for less, or replace the pod",
	})
	CauseResizeFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "resize-failed", Area: diagnosis.Resizing, Verdict: diagnosis.Failing,
		Meaning: "The node could not apply it",
		Fix:     "Read the message; do not set a memory limit below usage",
	})
)

// ResizeState reads the conditions of Kubernetes 1.33 and later, or else the older status field.
// The cause is empty when no resize is outstanding.
func ResizeState(pod *corev1.Pod) (cause diagnosis.Cause, reason, message string) {
	pending := podfacts.Condition(pod, corev1.PodResizePending)
	running := podfacts.Condition(pod, corev1.PodResizeInProgress)
	reason = string(pod.Status.Resize)
	switch {
	case pending.Status == corev1.ConditionTrue:
		reason, message = pending.Reason, pending.Message
	case running.Status == corev1.ConditionTrue:
		reason, message = running.Reason, running.Message
	case reason == "":
		return "", "", ""
	}
	switch reason {
	case corev1.PodReasonInfeasible:
		return CauseResizeInfeasible, reason, message
	case corev1.PodReasonDeferred:
		return CauseResizeDeferred, reason, message
	case corev1.PodReasonError:
		return CauseResizeFailed, reason, message
	}
	return CauseResizeInProgress, reason, message
}

// Resize is the rule for a resize that is outstanding.
func Resize(p *evidence.Subject) []diagnosis.Finding {
	cause, reason, message := ResizeState(p.Pod)
	if cause == "" || podfacts.Ended(p.Pod) {
		return nil
	}
	outcome := map[diagnosis.Cause]string{
		CauseResizeInfeasible: "can never be applied on node %s",
		CauseResizeDeferred:   "waits for room on node %s",
		CauseResizeFailed:     "failed on node %s",
		CauseResizeInProgress: "is being applied on node %s",
	}[cause]
	what := "the resize"
	if changes := resizeChanges(p.Pod); len(changes) > 0 {
		what += " (" + text.Few(changes) + ")"
	}
	return diagnosis.Found(cause, "%s "+outcome, what, p.Spec.NodeName).Saying(text.Labelled(reason, message)).
		Because(diagnosis.SourceStatus, text.Labelled(reason, message)).
		Try(p.ShowField(".status.containerStatuses[*].resources"), p.DescribeNode()).Alone()
}

// resizeChanges compares what the pod and its containers have with what the spec asks for.
func resizeChanges(pod *corev1.Pod) []string {
	changes := resourceChanges("the pod's", pod.Status.Resources, pod.Spec.Resources)
	for _, c := range evidence.ContainersOf(pod) {
		changes = append(changes, resourceChanges(c.Name, c.Resources, &c.Spec.Resources)...)
	}
	return changes
}

func resourceChanges(whose string, have, want *corev1.ResourceRequirements) (changes []string) {
	if have == nil || want == nil {
		return nil
	}
	compare := func(kind string, have, want corev1.ResourceList) {
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if from, to := have[name], want[name]; !from.Equal(to) {
				changes = append(changes, fmt.Sprintf("%s %s %s from %s to %s", whose, name, kind, &from, &to))
			}
		}
	}
	compare("request", have.Requests, want.Requests)
	compare("limit", have.Limits, want.Limits)
	return changes
}
