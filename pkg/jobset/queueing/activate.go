package queueing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// annotationFromPods holds the pods per Job before the resize that withdrew a Workload.
const annotationFromPods = "kubectl-trio.io/resizing-from-pods"

// SetActive lets Kueue admit the JobSet, or has Kueue stop it. It overrules a resize under way.
func (q State) SetActive(ctx context.Context, c *client.Client, active bool, dryRun client.DryRun) error {
	return patchWorkloads(ctx, c, kueue.Unfinished(q.Workloads), activation{active: active}, dryRun)
}

// Withdraw deactivates the JobSet's Workloads for a resize, with a mark by which any process can
// tell that from a suspension. It keeps their age, and so their place in the queue.
func (q State) Withdraw(ctx context.Context, c *client.Client, from model.Size, dryRun client.DryRun) error {
	mark := activation{since: new(text.Stamp(c.Now())), from: new(strconv.Itoa(int(from.Pods)))}
	return patchWorkloads(ctx, c, slices.DeleteFunc(kueue.Unfinished(q.Workloads), withdrawn), mark, dryRun)
}

// PodsBefore is the number of pods per Job that an interrupted resize started from.
func (q State) PodsBefore() (pods int32, interrupted bool) {
	if !q.Withdrawn() {
		return 0, false
	}
	n, err := strconv.ParseInt(q.Current().Annotations[annotationFromPods], 10, 32)
	return int32(n), err == nil
}

// PutBack undoes Withdraw, unless someone has suspended the JobSet since.
func PutBack(ctx context.Context, c *client.Client, js *model.JobSet) error {
	for {
		workloads, err := kueue.WorkloadsOf(ctx, c, js)
		if err == nil {
			workloads = slices.DeleteFunc(workloads, func(w *kueue.Workload) bool { return !withdrawn(w) })
			err = patchWorkloads(ctx, c, workloads, activation{active: true, ifUnchanged: true}, client.DryRunNone)
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
	}
}

// activation is a write to a Workload. Marks that are nil are removed.
type activation struct {
	active      bool
	since, from *string
	// ifUnchanged makes the write fail on a Workload that has changed since it was read.
	ifUnchanged bool
}

func patchWorkloads(ctx context.Context, c *client.Client, workloads []*kueue.Workload, a activation, dryRun client.DryRun) error {
	for _, w := range workloads {
		metadata := map[string]any{
			"uid":         w.UID,
			"annotations": map[string]*string{kueue.AnnotationResizing: a.since, annotationFromPods: a.from},
		}
		if a.ifUnchanged {
			metadata["resourceVersion"] = w.ResourceVersion
		}
		patch := map[string]any{"metadata": metadata, "spec": map[string]bool{"active": a.active}}
		err := kueue.Served(kueue.Workloads, func(kind client.Kind[kueue.Workload]) error {
			_, err := model.Patch(ctx, c, kind, client.RefOf(w), types.MergePatchType, patch, client.PatchOptions{DryRun: dryRun})
			return err
		})
		if err != nil {
			return fmt.Errorf("setting spec.active on Workload %s, by which Kueue stops and starts it: %w", w.Name, err)
		}
	}
	return nil
}

// RemoveWorkloads deletes what Kueue made for a JobSet that is gone. An unfinished Workload would
// otherwise hold quota for ever. A finished one does no harm, so it stays if it may not be deleted.
func RemoveWorkloads(ctx context.Context, c *client.Client, js *model.JobSet) error {
	err := kueue.Served(kueue.Workloads, func(kind client.Kind[kueue.Workload]) error {
		query := client.Query{Namespace: js.Namespace, LabelSelector: kueue.LabelJobUID + "=" + string(js.UID)}
		workloads, err := client.List(ctx, c, kind, query)
		for _, w := range workloads {
			err = errors.Join(err, client.Delete(ctx, c, kind, client.RefOf(w), client.DeleteOptions{}))
		}
		return err
	})
	if client.IsNotInstalled(err) || apierrors.IsForbidden(err) && js.Finished() {
		return nil
	}
	return err
}

// RemoveJobWorkloads deletes the Workloads that Kueue, where it manages all that has no queue name,
// made for some Jobs while they had no owner. Kueue no longer looks after those, finalizer included.
func RemoveJobWorkloads(ctx context.Context, c *client.Client, namespace string, jobs map[types.UID]string) error {
	err := kueue.Served(kueue.Workloads, func(kind client.Kind[kueue.Workload]) error {
		metadata := client.As[metav1.PartialObjectMetadata](kind)
		workloads, err := client.List(ctx, c, metadata, client.Query{Namespace: namespace, LabelSelector: kueue.LabelJobUID})
		for _, w := range workloads {
			if err != nil || jobs[model.ControllerUID(w)] == "" {
				continue
			}
			release := map[string]any{"metadata": map[string]any{"uid": w.UID, "finalizers": nil}}
			_, err = model.Patch(ctx, c, metadata, client.RefOf(w), types.MergePatchType, release, client.PatchOptions{})
			if err == nil || apierrors.IsNotFound(err) {
				err = client.Delete(ctx, c, metadata, client.RefOf(w), client.DeleteOptions{})
			}
		}
		return err
	})
	if client.IsNotInstalled(err) {
		return nil
	}
	return err
}
