package replace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// handOver gives the new JobSet what the old one left behind, and deletes the Jobs that it has
// no place for.
func (r *Replacement) handOver(ctx context.Context, next *model.JobSet) (warnings []string, err error) {
	s, err := model.WithJobs(ctx, r.Client, next)
	if err != nil {
		return nil, err
	}
	// Adoption comes after the counts, so an adopted Job proves that they were written.
	adopting := slices.ContainsFunc(s.Jobs, func(job *batchv1.Job) bool { return r.Rec.Jobs[job.UID] != "" })
	if !r.Rec.ResetRestarts && !adopting {
		if err := r.restoreStatus(ctx, next); err != nil {
			return nil, fmt.Errorf("writing back the restart counts: %w", err)
		}
	}

	var keep, drop []*batchv1.Job
	for _, job := range s.Strays {
		switch {
		case !r.Rec.Left(job):
		case next.Wants(job) && r.Rec.Method == model.MethodReplace:
			keep = append(keep, job)
		default:
			drop = append(drop, job)
		}
	}
	if len(keep) > 0 {
		r.Report(model.Progress{Message: fmt.Sprintf("handing %s to the new JobSet", text.Count(len(keep), "Job"))})
	}
	if err := each(ctx, keep, func(job *batchv1.Job) error { return r.adoptJob(ctx, next, job) }); err != nil {
		return nil, err
	}
	if err := each(ctx, r.Rec.Dependents, func(d model.Dependent) error { return r.adoptDependent(ctx, next, d) }); err != nil {
		return nil, err
	}
	return r.lostJobs(s), DeleteJobs(ctx, r.Client, drop)
}

// lostJobs warns of Jobs that were meant to stay and that something else has deleted.
func (r *Replacement) lostJobs(s *model.Snapshot) []string {
	gone := maps.Clone(r.Rec.Jobs)
	for _, job := range slices.Concat(s.Jobs, s.Strays) {
		delete(gone, job.UID)
	}
	goneNames := map[string]bool{}
	for _, name := range gone {
		goneNames[name] = true
	}
	var lost []string
	for _, rjob := range s.JobSet.Spec.ReplicatedJobs {
		for index := range rjob.JobCount() {
			if name := s.JobSet.JobName(rjob.Name, index); goneNames[name] {
				lost = append(lost, name)
			}
		}
	}
	if len(lost) == 0 || r.Rec.Method != model.MethodReplace {
		return nil
	}
	return []string{"these Jobs were deleted by something else during the change, and start again: " + text.Few(lost)}
}

func (r *Replacement) restoreStatus(ctx context.Context, next *model.JobSet) error {
	carried := carriedStatus(r.Rec.Old, next)
	if len(carried) == 0 {
		return nil
	}
	for {
		// A count can only have passed the saved one through a failure since, which must stand.
		if next.Status.Restarts > r.Rec.Old.Status.Restarts {
			return nil
		}
		patch := model.MergePatch(map[string]any{"metadata": map[string]any{"resourceVersion": next.ResourceVersion}, "status": carried})
		err := r.Client.Retry(ctx, func() error {
			_, err := client.Patch(ctx, r.Client, model.JobSets, client.RefOf(next), types.MergePatchType, patch, client.PatchOptions{Subresource: "status"})
			return err
		})
		if !apierrors.IsConflict(err) {
			return err
		}
		uid := next.UID
		if next, err = model.Get(ctx, r.Client, next.Target()); err != nil {
			return err
		}
		if next.UID != uid {
			return fmt.Errorf("the new JobSet %w", client.ErrChanged)
		}
	}
}

func (r *Replacement) adoptJob(ctx context.Context, next *model.JobSet, job *batchv1.Job) error {
	marks := map[string]string{model.LabelUID: string(next.UID)}
	if r.Rec.ResetRestarts {
		for _, attempt := range []string{model.LabelAttempt, model.LabelJobAttempt} {
			if _, set := job.Labels[attempt]; set {
				marks[attempt] = "0"
			}
		}
	}
	return patchOwners(ctx, r.Client, jobMetadata, client.RefOf(job), adoption(next, job.UID, true, marks), client.DryRunNone)
}

func (r *Replacement) adoptDependent(ctx context.Context, next *model.JobSet, d model.Dependent) error {
	ref := client.Ref{Namespace: next.Namespace, Name: d.Name, UID: d.UID}
	return patchOwners(ctx, r.Client, dependentKind(d.Resource), ref, adoption(next, d.UID, d.Controller, nil), client.DryRunNone)
}

// clearJobs deletes the old JobSet's Jobs and waits for their pods, so that no two pods share a
// hostname or a volume.
func (r *Replacement) clearJobs(ctx context.Context) error {
	w := client.NewWatcher(ctx, r.Client)
	defer w.Stop()
	jobs := client.Track(w, client.Jobs, model.Children(r.Rec.Old.Namespace, r.Rec.Old.Name), client.TrackOptions[batchv1.Job]{})
	deleted := map[types.UID]bool{}
	return w.Until(ctx, func() (bool, error) {
		left := slices.DeleteFunc(jobs.Items(), func(job *batchv1.Job) bool { return !r.Rec.Left(job) })
		if len(left) == 0 {
			return true, nil
		}
		r.Report(model.Progress{Message: fmt.Sprintf("waiting for %s to stop", text.Count(len(left), "Job"))})
		left = slices.DeleteFunc(left, func(job *batchv1.Job) bool { return deleted[job.UID] })
		for _, job := range left {
			deleted[job.UID] = true
		}
		return false, DeleteJobs(ctx, r.Client, left)
	})
}

// DeleteJobs deletes in the foreground, so that a Job stays in sight until its pods are gone.
func DeleteJobs(ctx context.Context, c *client.Client, jobs []*batchv1.Job) error {
	return each(ctx, jobs, func(job *batchv1.Job) error {
		if job.DeletionTimestamp != nil {
			return nil
		}
		return client.Delete(ctx, c, client.Jobs, client.RefOf(job), client.DeleteOptions{Propagation: metav1.DeletePropagationForeground})
	})
}

// each works on the items in parallel and returns the first error.
func each[T any](ctx context.Context, items []T, work func(T) error) error {
	return cmp.Or(client.Bulk(ctx, items, client.BulkOptions[T]{}, work)...)
}
