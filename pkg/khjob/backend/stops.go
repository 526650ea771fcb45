package backend

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// StoppedAt is when something began to stop the pod while it was at work, or zero. For a nil pod
// it is the same for any pod of the run, which may be gone.
func (r *Run) StoppedAt(pod *corev1.Pod) time.Time {
	if pod != nil {
		return cmp.Or(r.Stops[pod.Name], stopOf(pod))
	}
	if len(r.Stops) == 0 {
		return time.Time{}
	}
	return Earliest(slices.Collect(maps.Values(r.Stops))...)
}

// StoppedBy reports whether the pod, as in StoppedAt, was being stopped at that time. Stamps have
// whole seconds, and a tie counts.
func (r *Run) StoppedBy(pod *corev1.Pod, when time.Time) bool {
	stop := r.StoppedAt(pod)
	return !stop.IsZero() && !stop.After(when)
}

// Leaving reports whether the pod is being deleted or evicted. Its status then tells of that, and
// no longer of why v2 gave it up.
func Leaving(pod *corev1.Pod) bool {
	disruption := podfacts.Condition(pod, corev1.DisruptionTarget)
	return pod.DeletionTimestamp != nil || disruption.Status == corev1.ConditionTrue && disruption.Reason == "EvictionByEvictionAPI"
}

func stopOf(pod *corev1.Pod) time.Time {
	// A kubelet that evicts a pod deletes nothing, and says so only once the pod has stopped.
	disruption := podfacts.Condition(pod, corev1.DisruptionTarget)
	if disruption.Status == corev1.ConditionTrue && disruption.Reason == corev1.PodReasonTerminationByKubelet {
		return disruption.LastTransitionTime.Add(-time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0)) * time.Second)
	}
	if pod.DeletionTimestamp == nil {
		return time.Time{}
	}
	began := podfacts.DeletionRequestedAt(pod)
	if podfacts.Ended(pod) && EndOf(pod).Before(began) {
		return time.Time{}
	}
	return began
}

// RecallVanished looks in the events for how the pods of these runs ended, since they are gone.
// A pod is named after its run and one suffix. Events expire, so finding none proves nothing.
func RecallVanished(ctx context.Context, c *client.Client, namespace string, runs []*Run) error {
	if len(runs) == 0 {
		return nil
	}
	byName := map[client.Ref]*Run{}
	for _, run := range runs {
		byName[NameOf(run.Meta)] = run
	}
	query := client.Query{Namespace: namespace, FieldSelector: "involvedObject.kind=Pod,reason=Killing"}
	err := client.Each(ctx, c, client.Events, query, func(event *corev1.Event) error {
		pod := event.InvolvedObject
		run := byName[client.Ref{Namespace: pod.Namespace, Name: pod.Name[:max(strings.LastIndex(pod.Name, "-"), 0)]}]
		// Sidecars are stopped at the end of every pod.
		ofSidecar := strings.HasPrefix(pod.FieldPath, "spec.initContainers")
		if run != nil && !ofSidecar && !event.CreationTimestamp.Before(&run.Meta.CreationTimestamp) {
			run.noteStop(pod.Name, podfacts.FirstSeen(event).Truncate(time.Second))
		}
		return nil
	})
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

func (r *Run) noteStop(pod string, at time.Time) {
	if r.Stops == nil {
		r.Stops = map[string]time.Time{}
	}
	r.Stops[pod] = Earliest(at, cmp.Or(r.Stops[pod], at))
}
