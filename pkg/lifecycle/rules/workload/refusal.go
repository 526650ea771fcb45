package workload

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// refusal explains pods that the API server refuses. Deployments and ReplicaSets keep that in a
// condition, and the other kinds only in events.
func (w subject) refusal() (diagnosis.Finding, bool) {
	source, message := diagnosis.SourceStatus, refusalInStatus(w.obj)
	if w.key.Kind != evidence.DeploymentKind && w.key.Kind != evidence.ReplicaSetKind {
		source, message = diagnosis.SourceEvent, w.refusalInEvents()
	}
	if message == "" {
		return diagnosis.Finding{}, false
	}
	detail := errtext.After(message, "Error creating: ", "failed error: ", "is forbidden: ")
	f := diagnosis.Found(diagnosis.CausePodCreateRejected, "the API server refuses its pods").Saying(detail).Try(w.key.Describe())
	if diagnosis.RefusalCause(message) == diagnosis.CauseQuotaExceeded {
		f = diagnosis.Found(diagnosis.CauseQuotaExceeded, "a ResourceQuota refuses its pods").Saying(detail).
			Try(w.kubectl("describe", "resourcequota"))
	}
	f = f.Because(source, text.Labelled("FailedCreate", message))
	return w.Rules.Refusal(w.Reader, message, f), true
}

func refusalInStatus(obj evidence.Object) string {
	if set, ok := obj.(*appsv1.ReplicaSet); ok {
		for _, c := range set.Status.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue && c.Reason == "FailedCreate" {
				return c.Message
			}
		}
	}
	failure := deploymentCondition(obj, appsv1.DeploymentReplicaFailure)
	if failure.Status == corev1.ConditionTrue && failure.Reason == "FailedCreate" {
		return failure.Message
	}
	if c := deploymentCondition(obj, appsv1.DeploymentProgressing); c.Reason == "ReplicaSetCreateError" {
		return c.Message
	}
	return ""
}

// refusalInEvents counts a refusal only while pods are lacking and none has been made since.
func (w subject) refusalInEvents() string {
	r := w.rollout
	existing := len(slices.DeleteFunc(slices.Clone(w.pods), podfacts.Ended))
	// A DaemonSet that surges has all its old pods while the new ones are refused.
	surging := w.key.Kind == evidence.DaemonSetKind && r.Outdated > 0
	short := int(r.Wanted) > max(existing, int(r.Ready)) || r.Unobserved && existing == 0 || surging
	if !short || r.Suspended {
		return ""
	}
	events := w.EventsAbout(w.obj)
	e, _ := events.WithReason("FailedCreate").Since(events.WithReason("SuccessfulCreate").LastTime()).Newest()
	return e.Message
}
