package queueing

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// patience is how long Kueue may take to act on a JobSet. It does so within a second unless it is
// down, or others are ahead in a strict queue.
const patience = 15 * time.Second

// AwaitStopped returns once Kueue has suspended the JobSet and taken its quota back.
func AwaitStopped(ctx context.Context, c *client.Client, js *model.JobSet) error {
	return watch(ctx, c, js, func(live *model.JobSet, q State) (bool, error) {
		switch {
		case live == nil || live.Finished():
			return false, model.ChangedMeanwhile(js)
		case !q.Withdrawn() && q.Deactivated():
			return false, errors.New("someone else has suspended it meanwhile")
		}
		return live.Spec.Suspend && !q.Reserved(), nil
	})
}

// AwaitWorkload waits a while for a Workload that has the JobSet's size.
func AwaitWorkload(ctx context.Context, c *client.Client, js *model.JobSet) (State, error) {
	return awaitBriefly(ctx, c, js, func(w *kueue.Workload) bool { return matches(w, js) })
}

// AwaitAnswer waits a while for Kueue's first answer to the JobSet's size, and reports whether
// that was to admit it.
func AwaitAnswer(ctx context.Context, c *client.Client, js *model.JobSet) (admitted bool, err error) {
	q, err := awaitBriefly(ctx, c, js, func(w *kueue.Workload) bool {
		if !matches(w, js) {
			return false
		}
		answer := w.Condition(kueue.ConditionQuotaReserved)
		refused := answer.Status == metav1.ConditionFalse && answer.ObservedGeneration == w.Generation
		return w.QuotaReserved() || !w.Active() || refused
	})
	return matches(q.Current(), js) && q.Current().Admitted(), err
}

// awaitBriefly returns the last state that it saw, whether or not done came to hold.
func awaitBriefly(ctx context.Context, c *client.Client, js *model.JobSet, done func(*kueue.Workload) bool) (State, error) {
	var last State
	deadline := time.Now().Add(patience)
	err := watch(ctx, c, js, func(live *model.JobSet, q State) (bool, error) {
		last = q
		return live == nil || live.Finished() || done(q.Current()) || time.Now().After(deadline), nil
	})
	return last, err
}

// watch gives the condition a nil JobSet once that is gone.
func watch(ctx context.Context, c *client.Client, js *model.JobSet, condition func(*model.JobSet, State) (bool, error)) error {
	return kueue.Served(kueue.Workloads, func(kind client.Kind[kueue.Workload]) error {
		w := client.NewWatcher(ctx, c)
		defer w.Stop()
		jobSets := client.Track(w, model.JobSets, model.Named(js.Namespace, js.Name), client.TrackOptions[model.JobSet]{})
		workloads := client.Track(w, kind, kueue.QueryFor(js), client.TrackOptions[kueue.Workload]{})
		return w.Until(ctx, func() (bool, error) {
			return condition(jobSets.Get(client.RefOf(js)), State{Managed: true, Workloads: workloads.Items()})
		})
	})
}

// ReadOrAwait is Read, but gives Kueue time to make the Workload of a JobSet that was just created.
func ReadOrAwait(ctx context.Context, c *client.Client, js *model.JobSet) (State, error) {
	q, err := Read(ctx, c, js)
	young := c.Now().Sub(js.CreationTimestamp.Time) < patience
	if err != nil || !young || !q.Managed || !q.served || q.Current() != nil || len(js.OwnerReferences) > 0 {
		return q, err
	}
	return AwaitWorkload(ctx, c, js)
}

// AwaitReleased returns once a JobSet that was deactivated holds no quota.
func AwaitReleased(ctx context.Context, c *client.Client, js *model.JobSet) error {
	return watch(ctx, c, js, func(live *model.JobSet, q State) (bool, error) {
		if w := q.Current(); w != nil && w.Active() {
			return false, errors.New("someone else has activated its Workload since")
		}
		return live == nil || live.Finished() || live.Spec.Suspend && !q.Reserved(), nil
	})
}
