package follow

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
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// ErrDeleted ends the wait for a JobSet that was deleted before it finished.
var ErrDeleted = errors.New("was deleted")

// Tracker keeps some JobSets of one namespace up to date, with their Jobs and pods, on three
// watches. It follows each by UID, and from there to the JobSet that replaces it.
type Tracker struct {
	*client.Watcher
	client *client.Client
	All    []*tracked
	sets   *client.Store[model.JobSet]
	Jobs   *client.Store[batchv1.Job]
	Pods   *client.Store[corev1.Pod]
}

type tracked struct {
	// JobSet is the last state that was seen, also once it is gone.
	JobSet *model.JobSet
	// earlier are the JobSets that it was seen to take over from.
	earlier []types.UID
	// goneAt is when it was first missed, and checkedAt when a successor was last looked for.
	goneAt, checkedAt time.Time
	// orphaning is set once it was seen being deleted without its Jobs.
	orphaning bool
}

// Hooks see every change to the Jobs and pods.
type Hooks struct {
	Job func(client.Change[batchv1.Job])
	pod func(client.Change[corev1.Pod])
}

func Track(ctx context.Context, c *client.Client, sets []*model.JobSet, on Hooks) *Tracker {
	t := &Tracker{Watcher: client.NewWatcher(ctx, c), client: c}
	byName := map[string]*tracked{}
	var names []string
	for _, js := range sets {
		byName[js.Name] = &tracked{JobSet: js}
		t.All, names = append(t.All, byName[js.Name]), append(names, js.Name)
	}
	namespace := sets[0].Namespace
	t.sets = client.Track(t.Watcher, model.JobSets, model.Named(namespace, names...), client.TrackOptions[model.JobSet]{
		OnChange: func(change client.Change[model.JobSet]) {
			if one := byName[change.New.Name]; one != nil {
				one.see(change.New)
			}
		},
	})
	children := model.Children(namespace, names...)
	t.Jobs = client.Track(t.Watcher, client.Jobs, children, client.TrackOptions[batchv1.Job]{Optional: true, OnChange: on.Job})
	t.Pods = client.Track(t.Watcher, client.Pods, children, client.TrackOptions[corev1.Pod]{Optional: true, OnChange: on.pod})
	return t
}

func (one *tracked) see(js *model.JobSet) {
	switch {
	case js.UID == one.JobSet.UID:
		one.JobSet = js
		one.orphaning = one.orphaning || slices.Contains(js.Finalizers, metav1.FinalizerOrphanDependents)
	case js.Succeeds(one.JobSet):
		*one = tracked{JobSet: js, earlier: append(one.earlier, one.JobSet.UID)}
	}
}

// owns tells a Job or pod of this run from what a deleted namesake has left behind. Before v0.9,
// JobSet's labels cannot.
func (one *tracked) owns(labels map[string]string) bool {
	uid := types.UID(labels[model.LabelUID])
	return labels[model.LabelName] == one.JobSet.Name && (uid == "" || uid == one.JobSet.UID || slices.Contains(one.earlier, uid))
}

// snapshots gives one snapshot for each tracked JobSet, in order.
func (t *Tracker) snapshots() []*model.Snapshot {
	jobs, pods := model.ByJobSet(t.Jobs.Items()), model.ByJobSet(t.Pods.Items())
	snapshots := make([]*model.Snapshot, len(t.All))
	for i, one := range t.All {
		snapshots[i] = model.NewSnapshot(one.JobSet, jobs[one.JobSet.Target()], pods[one.JobSet.Target()])
		snapshots[i].JobsUnknown, snapshots[i].PodsKnown = t.Jobs.Err() != nil, t.Pods.Err() == nil
	}
	return snapshots
}

// missing names the stores that could not be read.
func (t *Tracker) missing() (missing diagnosis.Gaps) {
	if err := t.Jobs.Err(); err != nil {
		missing.Note("jobs", err)
	}
	if err := t.Pods.Err(); err != nil {
		missing.Note("pods", err)
	}
	return missing
}

// Replacing reports whether a JobSet is between two lives, and fails with ErrDeleted if it has
// no next one. A finished JobSet keeps its last state, since a TTL may remove it at once.
func (t *Tracker) Replacing(ctx context.Context, one *tracked) (bool, error) {
	const recheckInterval, blindPatience = 2 * time.Second, time.Minute
	js := one.JobSet
	if js.Finished() || js.DeletionTimestamp == nil && t.sets.Get(client.RefOf(js)) != nil {
		return false, nil
	}
	if one.goneAt.IsZero() {
		one.goneAt = time.Now()
	} else if time.Since(one.checkedAt) < recheckInterval {
		return true, nil
	}
	one.checkedAt = time.Now()

	// The record outlives the creation of the successor, so reading in this order misses neither.
	rec, err := model.ReadRecord(ctx, t.client, js.Target())
	switch {
	case rec != nil && rec.Old.UID == js.UID:
		return true, nil
	case apierrors.IsForbidden(err):
		if one.orphaning && time.Since(one.goneAt) < blindPatience {
			return true, nil
		}
	case err != nil:
		return false, err
	}
	live, err := model.Get(ctx, t.client, js.Target())
	switch {
	case err == nil && live.Succeeds(js):
		return true, nil
	case err == nil && live.UID != js.UID:
		return false, fmt.Errorf("JobSet %q %w before it finished, and another has taken its name", js.Name, ErrDeleted)
	case err == nil, apierrors.IsNotFound(err):
		return false, fmt.Errorf("JobSet %q %w before it finished", js.Name, ErrDeleted)
	default:
		return false, err
	}
}
