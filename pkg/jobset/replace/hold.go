package replace

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// A JobSet is created without a status, so its controller would start Jobs for attempt 0 and start
// them again once the restart counts are written. With MethodRecreate it would start new Jobs beside
// old ones. In both cases the new JobSet is held, and let go afterwards: it is created suspended or,
// since Kueue would resume it, in a queue that does not exist.

// holdingQueue admits nothing. Kueue lets a suspended JobSet move to another queue.
const holdingQueue = "held-by-kubectl-jobset"

// annotationReplacedAt is written to make the controller look at the JobSet. It is not told when a
// Job that it does not own gives up a name, and backs off for up to 17 minutes.
const annotationReplacedAt = "kubectl-trio.io/replaced-at"

// holds reports whether the new JobSet is kept from starting until this package lets it go.
func holds(rec *model.Record) bool {
	old := rec.Old
	switch {
	case rec.Queue == "" && (old.Spec.Suspend || rec.Queued):
		return false
	case rec.Method == model.MethodRecreate:
		return true
	case rec.ResetRestarts, rec.To.Replicas <= rec.From.Replicas, len(carriedStatus(old, old)) == 0:
		return false
	}
	// The controller stops at the first replicated job whose names are taken, until it is given those Jobs.
	earlier := old.ReplicatedJobs()[:old.Position(rec.ReplicatedJob)]
	return !slices.ContainsFunc(earlier, func(rjob *model.ReplicatedJob) bool { return rjob.JobCount() > 0 })
}

// hold keeps the manifest of the new JobSet from starting, if that is needed.
func hold(rec *model.Record, next *unstructured.Unstructured) {
	switch {
	case !holds(rec):
	case rec.Queue != "":
		_ = unstructured.SetNestedField(next.Object, holdingQueue, "metadata", "labels", kueue.LabelQueue)
	default:
		_ = unstructured.SetNestedField(next.Object, true, "spec", "suspend")
	}
}

func (r *replacement) heldSuspended(next *model.JobSet) bool {
	return holds(r.rec) && !r.putBack(next) && !next.ManagedByKueue()
}

func heldInQueue(next *model.JobSet) bool { return next.Labels[kueue.LabelQueue] == holdingQueue }

// releaseHold lets the controller start the new JobSet's pods.
func (r *replacement) releaseHold(ctx context.Context, next *model.JobSet) (*model.JobSet, error) {
	metadata := map[string]any{"uid": next.UID, "annotations": map[string]string{annotationReplacedAt: timestamp()}}
	patch := map[string]any{"metadata": metadata}
	switch {
	case heldInQueue(next):
		metadata["labels"] = map[string]string{kueue.LabelQueue: r.rec.Queue}
	case r.heldSuspended(next):
		patch["spec"] = map[string]bool{"suspend": false}
	}
	return model.Merge(ctx, r.client, next, patch, client.PatchOptions{})
}

// awaitController returns once the controller has shown that it knows of releaseHold, by creating a Job
// that is not suspended. Until then it would suspend the running Jobs that it is given.
func (r *replacement) awaitController(ctx context.Context, next *model.JobSet) error {
	// A quota may keep it from creating any. By then it has long heard.
	deadline := time.Now().Add(model.LeaseDuration)
	return r.deleteUntil(ctx, metav1.DeletePropagationBackground, func(jobs []*batchv1.Job) ([]*batchv1.Job, bool) {
		own := model.NewSnapshot(next, jobs, nil).Jobs
		resumed := slices.ContainsFunc(own, func(job *batchv1.Job) bool { return !model.JobSuspended(job) })
		if resumed || time.Now().After(deadline) {
			return nil, true
		}
		// It resumes no Job while a name is taken, but it does create them. These never had a pod.
		return own, false
	})
}
