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
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// CausePodDeleted is found by every backend: some checkers report OK when they are told to stop.
var CausePodDeleted = diagnosis.Declare(diagnosis.Declaration{
	ID: "checker-deleted", Area: diagnosis.Checks, Verdict: diagnosis.Failing, Final: true,
	Meaning: "The checker pod was deleted or evicted while it was at work, so an OK from it does not count",
	Fix:     "Run the check again, and find what drains or deletes its pod",
})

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
		return disruption.LastTransitionTime.Add(-seconds(pod.Spec.TerminationGracePeriodSeconds))
	}
	if pod.DeletionTimestamp == nil {
		return time.Time{}
	}
	began := pod.DeletionTimestamp.Add(-seconds(pod.DeletionGracePeriodSeconds))
	if podfacts.Ended(pod) && EndOf(pod).Before(began) {
		return time.Time{}
	}
	return began
}

func seconds(count *int64) time.Duration { return time.Duration(ptr.Deref(count, 0)) * time.Second }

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

// PodWatch follows checker pods, and remembers those that are deleted.
type PodWatch struct {
	*client.Store[corev1.Pod]
	marks PodMarks
	seen  map[client.Ref]map[types.UID]*seenPod
}

type seenPod struct {
	// last is the pod before its deletion began, which blurs why it failed.
	last             *corev1.Pod
	stopped          time.Time
	leaving, deleted bool
}

// WatchPods starts a PodWatch.
func WatchPods(watcher *client.Watcher, marks PodMarks, scope Scope) *PodWatch {
	w := &PodWatch{marks: marks, seen: map[client.Ref]map[types.UID]*seenPod{}}
	w.Store = client.Track(watcher, client.Pods, marks.Query(scope), client.TrackOptions[corev1.Pod]{Optional: true, OnChange: w.changed})
	return w
}

func (w *PodWatch) changed(change client.Change[corev1.Pod]) {
	pod := change.New
	owner, ok := w.marks.owner(pod)
	if !ok {
		return
	}
	if w.seen[owner] == nil {
		w.seen[owner] = map[types.UID]*seenPod{}
	}
	seen := cmp.Or(w.seen[owner][pod.UID], &seenPod{last: pod})
	w.seen[owner][pod.UID], seen.deleted = seen, change.Deleted
	switch {
	case seen.leaving:
	case !change.Deleted && !Leaving(pod):
		seen.last = pod
	case !change.Deleted && pod.DeletionTimestamp == nil:
		// An eviction marks the pod first, and deletes it next.
	case podfacts.Ended(seen.last) && seen.last.DeletionTimestamp == nil:
		seen.leaving = true
	case pod.DeletionTimestamp == nil:
		// It went while the stream was down, at any time since it was last seen.
		seen.leaving, seen.stopped = true, LastWrite(seen.last)
	default:
		seen.leaving, seen.stopped = true, stopOf(pod)
	}
}

// Recall puts back the run's pods that have been evicted or deleted.
func (w *PodWatch) Recall(run *Run) {
	pods := slices.Clone(run.Pods)
	for uid, seen := range w.seen[NameOf(run.Meta)] {
		if seen.last.CreationTimestamp.Before(&run.Meta.CreationTimestamp) {
			continue
		}
		at := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == uid })
		stopped := seen.stopped
		switch {
		case at >= 0 && seen.leaving:
			pods[at] = seen.last
		case at < 0:
			pods = append(pods, seen.last)
			// The run was read afresh, and the watch has not caught up with the deletion.
			if !seen.leaving && !podfacts.Ended(seen.last) {
				stopped = LastWrite(seen.last)
			}
		}
		if !stopped.IsZero() {
			run.noteStop(seen.last.Name, stopped)
		}
	}
	run.Pods = slices.SortedFunc(slices.Values(pods), byAge)
}

// ForgetDeleted drops the deleted pods that no verdict rests on.
func (w *PodWatch) ForgetDeleted() {
	for owner, pods := range w.seen {
		maps.DeleteFunc(pods, func(_ types.UID, seen *seenPod) bool { return seen.deleted && seen.stopped.IsZero() })
		if len(pods) == 0 {
			delete(w.seen, owner)
		}
	}
}

// Gaps says whether the pods cannot be read.
func (w *PodWatch) Gaps() (gaps diagnosis.Gaps) {
	if err := w.Err(); err != nil {
		gaps.Note("pods", err)
	}
	return gaps
}
