package replace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

// handOver gives the new JobSet what the old one left behind, and deletes the Jobs that it has
// no place for.
func (r *replacement) handOver(ctx context.Context, next *model.JobSet) (Replaced, error) {
	s, err := model.WithJobs(ctx, r.client, next)
	if err != nil {
		return Replaced{}, err
	}
	keep, drop := r.divide(s)
	// Adoption comes later, so an adopted Job proves that the new JobSet was made ready.
	if !slices.ContainsFunc(s.Jobs, func(job *batchv1.Job) bool { return r.rec.Jobs[job.UID] != "" }) {
		if next, err = r.makeReady(ctx, next, keep); err != nil {
			return Replaced{}, err
		}
	}
	if len(keep) > 0 {
		r.report("handing %s to the new JobSet", text.Count(len(keep), "Job"))
	}
	adopt := func(job *batchv1.Job) error { return r.adoptJob(ctx, next, job, r.marks(next, job)) }
	if err := each(ctx, keep, adopt); err != nil {
		return Replaced{}, err
	}
	if err := r.adoptDependents(ctx, next, r.rec.Dependents); err != nil {
		return Replaced{}, err
	}
	done := Replaced{JobSet: next, Warnings: r.lostJobs(s)}
	if r.rec.Queued && !r.recreates(next) {
		if err := queueing.RemoveJobWorkloads(ctx, r.client, next.Namespace, r.rec.Jobs); err != nil {
			done.Warnings = append(done.Warnings, "Workloads that Kueue may have made for its Jobs meanwhile are left: "+err.Error())
		}
	}
	return done, DeleteJobs(ctx, r.client, drop)
}

// divide sorts the Jobs that have no new owner yet. Those of MethodRecreate are makeReady's to delete.
func (r *replacement) divide(s *model.Snapshot) (keep, drop []*batchv1.Job) {
	for _, job := range s.Strays {
		switch {
		case !r.rec.Left(job), r.recreates(s.JobSet):
		case s.JobSet.Wants(job):
			keep = append(keep, job)
		default:
			drop = append(drop, job)
		}
	}
	return keep, drop
}

func (r *replacement) recreates(next *model.JobSet) bool {
	return r.rec.Method == model.MethodRecreate && !r.putBack(next)
}

// makeReady does all that has to come before the new JobSet is given running Jobs.
func (r *replacement) makeReady(ctx context.Context, next *model.JobSet, keep []*batchv1.Job) (*model.JobSet, error) {
	// Admission may have changed since it was tried, and a full quota keeps it from being tried at all.
	taken := next.ManagedByKueue() || next.Spec.Suspend && !r.heldSuspended(next)
	if taken && len(keep) > 0 && !r.rec.Queued && !r.rec.Old.Spec.Suspend && !r.opts.Force {
		return nil, errors.New("admission has suspended or queued the new JobSet, which would stop the running Jobs " +
			"if it were given them; they run on without an owner until you add --force")
	}
	if !r.rec.ResetRestarts {
		if err := r.restoreStatus(ctx, next); err != nil {
			return nil, fmt.Errorf("writing back the restart counts: %w", err)
		}
	}
	if r.recreates(next) {
		if err := r.clearJobs(ctx); err != nil {
			return nil, err
		}
		return r.releaseHold(ctx, next)
	}
	if heldInQueue(next) {
		return r.releaseHold(ctx, next)
	}
	if !r.heldSuspended(next) {
		return next, nil
	}
	next, err := r.releaseHold(ctx, next)
	if err != nil || len(keep) == 0 {
		return next, err
	}
	return next, r.awaitController(ctx, next)
}

// marks are the labels and annotations that change on a Job that stays.
func (r *replacement) marks(next *model.JobSet, job *batchv1.Job) map[string]*string {
	marks := map[string]*string{model.LabelUID: new(string(next.UID))}
	for _, attempt := range []string{model.LabelAttempt, model.LabelJobAttempt} {
		if r.rec.ResetRestarts && job.Labels[attempt] != "" {
			marks[attempt] = new("0")
		}
	}
	return marks
}

// lostJobs warns of Jobs that were meant to stay and that something else has deleted.
func (r *replacement) lostJobs(s *model.Snapshot) []string {
	gone := sets.New(slices.Collect(maps.Values(r.rec.Jobs))...)
	for _, job := range slices.Concat(s.Jobs, s.Strays) {
		gone.Delete(r.rec.Jobs[job.UID])
	}
	var lost []string
	for _, rjob := range s.JobSet.ReplicatedJobs() {
		for index := range rjob.JobCount() {
			if name := s.JobSet.JobName(rjob.Name, index); gone.Has(name) {
				lost = append(lost, name)
			}
		}
	}
	if len(lost) == 0 || r.rec.Method != model.MethodReplace {
		return nil
	}
	return []string{"these Jobs were deleted by something else during the change, and start again: " + text.Few(lost)}
}

func (r *replacement) restoreStatus(ctx context.Context, next *model.JobSet) error {
	carried := carriedStatus(r.rec.Old, next)
	if len(carried) == 0 {
		return nil
	}
	for {
		// A count can only have passed the saved one through a failure since, which must stand.
		if next.Status.Restarts > r.rec.Old.Status.Restarts {
			return nil
		}
		patch := map[string]any{"metadata": map[string]any{"resourceVersion": next.ResourceVersion}, "status": carried}
		_, err := model.Merge(ctx, r.client, next, patch, client.PatchOptions{Subresource: "status"})
		if !apierrors.IsConflict(err) {
			return err
		}
		uid := next.UID
		if next, err = model.Get(ctx, r.client, next.Target()); err != nil {
			return err
		}
		if next.UID != uid {
			return fmt.Errorf("the new JobSet %w", client.ErrChanged)
		}
	}
}

// clearJobs deletes the old JobSet's Jobs and waits for their pods, so that no two pods share a
// hostname or a volume.
func (r *replacement) clearJobs(ctx context.Context) error {
	return r.deleteUntil(ctx, metav1.DeletePropagationForeground, func(jobs []*batchv1.Job) ([]*batchv1.Job, bool) {
		left := r.left(jobs)
		if len(left) > 0 {
			r.report("waiting for %s to stop", text.Count(len(left), "Job"))
		}
		return left, len(left) == 0
	})
}

// deleteUntil watches the Jobs that carry the JobSet's name, and deletes those that choose picks until it is done.
func (r *replacement) deleteUntil(ctx context.Context, propagation metav1.DeletionPropagation,
	choose func([]*batchv1.Job) (toDelete []*batchv1.Job, done bool),
) error {
	w := client.NewWatcher(ctx, r.client)
	defer w.Stop()
	jobs := client.Track(w, client.Jobs, model.Children(r.rec.Old.Namespace, r.rec.Old.Name), client.TrackOptions[batchv1.Job]{})
	deleted := sets.New[types.UID]()
	return w.Until(ctx, func() (bool, error) {
		toDelete, done := choose(jobs.Items())
		toDelete = slices.DeleteFunc(toDelete, func(job *batchv1.Job) bool { return deleted.Has(job.UID) })
		for _, job := range toDelete {
			deleted.Insert(job.UID)
		}
		return done, deleteJobs(ctx, r.client, toDelete, propagation)
	})
}

// DeleteJobs deletes in the foreground, so that a Job stays in sight until its pods are gone.
func DeleteJobs(ctx context.Context, c *client.Client, jobs []*batchv1.Job) error {
	return deleteJobs(ctx, c, jobs, metav1.DeletePropagationForeground)
}

func deleteJobs(ctx context.Context, c *client.Client, jobs []*batchv1.Job, propagation metav1.DeletionPropagation) error {
	return each(ctx, jobs, func(job *batchv1.Job) error {
		if job.DeletionTimestamp != nil {
			return nil
		}
		return client.Delete(ctx, c, client.Jobs, client.RefOf(job), client.DeleteOptions{Propagation: propagation})
	})
}

// each works on the items in parallel and returns the first error.
func each[T any](ctx context.Context, items []T, work func(T) error) error {
	return cmp.Or(client.Bulk(ctx, items, client.BulkOptions[T]{}, work)...)
}
