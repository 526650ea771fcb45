package jobset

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

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// handOver gives the new JobSet what the old one left behind, and deletes the Jobs that it has
// no place for.
func (r *replacement) handOver(ctx context.Context, next *object) (warnings []string, err error) {
	s, err := withJobs(ctx, r.client, next)
	if err != nil {
		return nil, err
	}
	// Adoption comes after the counts, so an adopted Job proves that they were written.
	adopting := slices.ContainsFunc(s.jobs, func(job *batchv1.Job) bool { return r.rec.Jobs[job.UID] != "" })
	if !r.rec.ResetRestarts && !adopting {
		if err := r.restoreStatus(ctx, next); err != nil {
			return nil, fmt.Errorf("writing back the restart counts: %w", err)
		}
	}

	var keep, drop []*batchv1.Job
	for _, job := range s.strays {
		switch {
		case !r.rec.left(job):
		case next.wants(job) && r.rec.Method == MethodReplace:
			keep = append(keep, job)
		default:
			drop = append(drop, job)
		}
	}
	if len(keep) > 0 {
		r.report(Progress{Message: fmt.Sprintf("handing %s to the new JobSet", plural(len(keep), "Job"))})
	}
	if err := each(ctx, keep, func(job *batchv1.Job) error { return r.adoptJob(ctx, next, job) }); err != nil {
		return nil, err
	}
	if err := each(ctx, r.rec.Dependents, func(d dependent) error { return r.adoptDependent(ctx, next, d) }); err != nil {
		return nil, err
	}
	return r.lostJobs(s), deleteJobs(ctx, r.client, drop)
}

// lostJobs warns of Jobs that were meant to stay and that something else has deleted.
func (r *replacement) lostJobs(s *snapshot) []string {
	gone := maps.Clone(r.rec.Jobs)
	for _, job := range slices.Concat(s.jobs, s.strays) {
		delete(gone, job.UID)
	}
	goneNames := map[string]bool{}
	for _, name := range gone {
		goneNames[name] = true
	}
	var lost []string
	for _, rjob := range s.js.Spec.ReplicatedJobs {
		for index := range rjob.replicas() {
			if name := s.js.jobName(rjob.Name, index); goneNames[name] {
				lost = append(lost, name)
			}
		}
	}
	if len(lost) == 0 || r.rec.Method != MethodReplace {
		return nil
	}
	return []string{"these Jobs were deleted by something else during the change, and start again: " + some(lost)}
}

func (r *replacement) restoreStatus(ctx context.Context, next *object) error {
	carried := carriedStatus(r.rec.old, next)
	if len(carried) == 0 {
		return nil
	}
	for {
		// A count can only have passed the saved one through a failure since, which must stand.
		if next.Status.Restarts > r.rec.old.Status.Restarts {
			return nil
		}
		patch := mergePatch(map[string]any{"metadata": map[string]any{"resourceVersion": next.ResourceVersion}, "status": carried})
		err := r.client.Retry(ctx, func() error {
			_, err := client.Patch(ctx, r.client, jobSets, client.RefOf(next), types.MergePatchType, patch, client.PatchOptions{Subresource: "status"})
			return err
		})
		if !apierrors.IsConflict(err) {
			return err
		}
		uid := next.UID
		if next, err = get(ctx, r.client, next.target()); err != nil {
			return err
		}
		if next.UID != uid {
			return fmt.Errorf("the new JobSet %w", client.ErrChanged)
		}
	}
}

func (r *replacement) adoptJob(ctx context.Context, next *object, job *batchv1.Job) error {
	marks := map[string]string{labelUID: string(next.UID)}
	if r.rec.ResetRestarts {
		for _, attempt := range []string{labelAttempt, labelJobAttempt} {
			if _, set := job.Labels[attempt]; set {
				marks[attempt] = "0"
			}
		}
	}
	return patchOwners(ctx, r.client, jobMetadata, client.RefOf(job), adoption(next, job.UID, true, marks), client.DryRunNone)
}

func (r *replacement) adoptDependent(ctx context.Context, next *object, d dependent) error {
	ref := client.Ref{Namespace: next.Namespace, Name: d.Name, UID: d.UID}
	return patchOwners(ctx, r.client, dependentKind(d.Resource), ref, adoption(next, d.UID, d.Controller, nil), client.DryRunNone)
}

// clearJobs deletes the old JobSet's Jobs and waits for their pods, so that no two pods share a
// hostname or a volume.
func (r *replacement) clearJobs(ctx context.Context) error {
	w := client.NewWatcher(ctx, r.client)
	defer w.Stop()
	jobs := client.Track(w, client.Jobs, children(r.rec.old.Namespace, r.rec.old.Name), client.TrackOptions[batchv1.Job]{})
	deleted := map[types.UID]bool{}
	return w.Until(ctx, func() (bool, error) {
		left := slices.DeleteFunc(jobs.Items(), func(job *batchv1.Job) bool { return !r.rec.left(job) })
		if len(left) == 0 {
			return true, nil
		}
		r.report(Progress{Message: fmt.Sprintf("waiting for %s to stop", plural(len(left), "Job"))})
		left = slices.DeleteFunc(left, func(job *batchv1.Job) bool { return deleted[job.UID] })
		for _, job := range left {
			deleted[job.UID] = true
		}
		return false, deleteJobs(ctx, r.client, left)
	})
}

// deleteJobs deletes in the foreground, so that a Job stays in sight until its pods are gone.
func deleteJobs(ctx context.Context, c *client.Client, jobs []*batchv1.Job) error {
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
