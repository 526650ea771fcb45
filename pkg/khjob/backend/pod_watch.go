package backend

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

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
	opts := client.TrackOptions[corev1.Pod]{Optional: true, OnChange: w.changed}
	w.Store = client.Track(watcher, client.Pods, marks.Query(scope), opts)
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

// forgetDeleted drops the deleted pods that no verdict rests on.
func (w *PodWatch) forgetDeleted() {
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

// Memory is what every Tracker remembers: checker pods, and the runs deleted since ForgetDeleted.
type Memory[T any] struct {
	Pods    *PodWatch
	Deleted []T
}

// ForgetDeleted implements [Tracker].
func (m *Memory[T]) ForgetDeleted() {
	m.Deleted = nil
	m.Pods.forgetDeleted()
}
