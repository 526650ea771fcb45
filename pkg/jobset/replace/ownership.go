package replace

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

var jobMetadata = client.As[metav1.PartialObjectMetadata](client.Jobs)

// disown removes the old JobSet from the owners of what is to stay. An orphaning deletion is not
// enough: the garbage collector frees only the dependents that it has heard of, and deletes any
// that it hears of later, such as Jobs that changed hands a moment ago.
func (r *Replacement) disown(ctx context.Context) error {
	old := r.Rec.Old
	var owned []model.Dependent
	if r.Rec.Method == model.MethodReplace {
		for uid, name := range r.Rec.Jobs {
			owned = append(owned, model.Dependent{Resource: "jobs", Name: name, UID: uid})
		}
	}
	return each(ctx, append(owned, r.Rec.Dependents...), func(d model.Dependent) error {
		patch := model.MergePatch(map[string]any{"metadata": map[string]any{
			"uid": d.UID, "ownerReferences": []map[string]any{{"$patch": "delete", "uid": old.UID}},
		}})
		return patchOwners(ctx, r.Client, dependentKind(d.Resource), client.Ref{Namespace: old.Namespace, Name: d.Name, UID: d.UID}, patch, client.DryRunNone)
	})
}

// giveBack undoes disown, while the old JobSet still exists.
func (r *Replacement) giveBack(ctx context.Context) error {
	old := r.Rec.Old
	s, err := model.WithJobs(ctx, r.Client, old)
	if err != nil {
		return err
	}
	err = each(ctx, slices.DeleteFunc(s.Strays, func(job *batchv1.Job) bool { return !r.Rec.Left(job) }), func(job *batchv1.Job) error {
		return patchOwners(ctx, r.Client, jobMetadata, client.RefOf(job), adoption(old, job.UID, true, nil), client.DryRunNone)
	})
	if err != nil {
		return err
	}
	return each(ctx, r.Rec.Dependents, func(d model.Dependent) error { return r.adoptDependent(ctx, old, d) })
}

func dependentKind(resource string) client.Kind[metav1.PartialObjectMetadata] {
	if resource == "jobs" {
		return jobMetadata
	}
	return client.Kind[metav1.PartialObjectMetadata]{Resource: corev1.SchemeGroupVersion.WithResource(resource)}
}

// adoption is a strategic merge patch, which adds to the object's owners and fails on a namesake.
func adoption(owner *model.JobSet, uid types.UID, controller bool, marks map[string]string) []byte {
	ref := metav1.NewControllerRef(owner, model.Kind)
	if !controller {
		ref.Controller, ref.BlockOwnerDeletion = nil, nil
	}
	metadata := map[string]any{"uid": uid, "ownerReferences": []*metav1.OwnerReference{ref}}
	if marks != nil {
		metadata["labels"], metadata["annotations"] = marks, marks
	}
	return model.MergePatch(map[string]any{"metadata": metadata})
}

// patchOwners has nothing to do for an object that is gone.
func patchOwners(ctx context.Context, c *client.Client, kind client.Kind[metav1.PartialObjectMetadata], ref client.Ref, patch []byte, dryRun client.DryRun) error {
	err := c.Retry(ctx, func() error {
		_, err := client.Patch(ctx, c, kind, ref, types.StrategicMergePatchType, patch, client.PatchOptions{DryRun: dryRun})
		return err
	})
	if err == nil || apierrors.IsNotFound(err) {
		return nil
	}
	if now, getErr := client.Get(ctx, c, kind, ref.Namespace, ref.Name); getErr == nil && now.UID != ref.UID {
		return nil
	}
	return fmt.Errorf("changing the owner of %s/%s: %w", kind.Resource.Resource, ref.Name, err)
}
