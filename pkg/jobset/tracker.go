package jobset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

var errDeleted = errors.New("was deleted")

// tracker keeps some JobSets of one namespace up to date, with their Jobs and pods, on three
// watches. It follows each by UID, and from there to the JobSet that replaces it.
type tracker struct {
	*client.Watcher
	client  *client.Client
	tracked []*tracked
	sets    *client.Store[object]
	jobs    *client.Store[batchv1.Job]
	pods    *client.Store[corev1.Pod]
}

type tracked struct {
	// js is the last state that was seen, also once it is gone.
	js *object
	// earlier are the JobSets that js was seen to take over from.
	earlier []types.UID
	// goneAt is when js was first missed, and checkedAt when a successor was last looked for.
	goneAt, checkedAt time.Time
	// orphaning is set once js was seen being deleted without its Jobs.
	orphaning bool
}

// hooks see every change to the Jobs and pods.
type hooks struct {
	job func(client.Change[batchv1.Job])
	pod func(client.Change[corev1.Pod])
}

func track(ctx context.Context, c *client.Client, sets []*object, on hooks) *tracker {
	t := &tracker{Watcher: client.NewWatcher(ctx, c), client: c}
	byName := map[string]*tracked{}
	var names []string
	for _, js := range sets {
		byName[js.Name] = &tracked{js: js}
		t.tracked, names = append(t.tracked, byName[js.Name]), append(names, js.Name)
	}
	namespace := sets[0].Namespace
	t.sets = client.Track(t.Watcher, jobSets, ListOptions{Namespace: namespace, Names: names}.query(), client.TrackOptions[object]{
		OnChange: func(change client.Change[object]) {
			if one := byName[change.New.Name]; one != nil {
				one.see(change.New)
			}
		},
	})
	t.jobs = client.Track(t.Watcher, client.Jobs, children(namespace, names...), client.TrackOptions[batchv1.Job]{Optional: true, OnChange: on.job})
	t.pods = client.Track(t.Watcher, client.Pods, children(namespace, names...), client.TrackOptions[corev1.Pod]{Optional: true, OnChange: on.pod})
	return t
}

func (one *tracked) see(js *object) {
	switch {
	case js.UID == one.js.UID:
		one.js = js
		one.orphaning = one.orphaning || slices.Contains(js.Finalizers, metav1.FinalizerOrphanDependents)
	case js.succeeds(one.js):
		*one = tracked{js: js, earlier: append(one.earlier, one.js.UID)}
	}
}

// made tells a Job or pod of this run from what a deleted namesake has left behind. Before v0.9,
// JobSet's labels cannot.
func (one *tracked) made(labels map[string]string) bool {
	uid := types.UID(labels[labelUID])
	return labels[labelName] == one.js.Name && (uid == "" || uid == one.js.UID || slices.Contains(one.earlier, uid))
}

// snapshots gives one snapshot for each tracked JobSet, in order.
func (t *tracker) snapshots() []*snapshot {
	jobs, pods := map[string][]*batchv1.Job{}, map[string][]*corev1.Pod{}
	for _, job := range t.jobs.Items() {
		jobs[job.Labels[labelName]] = append(jobs[job.Labels[labelName]], job)
	}
	for _, pod := range t.pods.Items() {
		pods[pod.Labels[labelName]] = append(pods[pod.Labels[labelName]], pod)
	}
	snapshots := make([]*snapshot, len(t.tracked))
	for i, one := range t.tracked {
		snapshots[i] = newSnapshot(one.js, jobs[one.js.Name], pods[one.js.Name])
		snapshots[i].jobsUnknown, snapshots[i].podsKnown = t.jobs.Err() != nil, t.pods.Err() == nil
	}
	return snapshots
}

// missing names the stores that could not be read.
func (t *tracker) missing() (missing diagnosis.Gaps) {
	if err := t.jobs.Err(); err != nil {
		missing.Note("jobs", err)
	}
	if err := t.pods.Err(); err != nil {
		missing.Note("pods", err)
	}
	return missing
}

// replacing reports whether a JobSet is between two lives, and fails with errDeleted if it has
// no next one. A finished JobSet keeps its last state, since a TTL may remove it at once.
func (t *tracker) replacing(ctx context.Context, one *tracked) (bool, error) {
	const recheckInterval, blindPatience = 2 * time.Second, time.Minute
	js := one.js
	if js.finished() || js.DeletionTimestamp == nil && t.sets.Get(client.RefOf(js)) != nil {
		return false, nil
	}
	if one.goneAt.IsZero() {
		one.goneAt = time.Now()
	} else if time.Since(one.checkedAt) < recheckInterval {
		return true, nil
	}
	one.checkedAt = time.Now()

	// The record outlives the creation of the successor, so reading in this order misses neither.
	rec, err := readRecord(ctx, t.client, js.target())
	switch {
	case rec != nil && rec.old.UID == js.UID:
		return true, nil
	case apierrors.IsForbidden(err):
		if one.orphaning && time.Since(one.goneAt) < blindPatience {
			return true, nil
		}
	case err != nil:
		return false, err
	}
	live, err := get(ctx, t.client, js.target())
	switch {
	case err == nil && live.succeeds(js):
		return true, nil
	case err == nil && live.UID != js.UID:
		return false, fmt.Errorf("JobSet %q %w before it finished, and another has taken its name", js.Name, errDeleted)
	case err == nil, apierrors.IsNotFound(err):
		return false, fmt.Errorf("JobSet %q %w before it finished", js.Name, errDeleted)
	default:
		return false, err
	}
}
