package replace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

type metadataKind = client.Kind[metav1.PartialObjectMetadata]

var jobMetadata = client.As[metav1.PartialObjectMetadata](client.Jobs)

func kindOf(d model.Dependent) metadataKind {
	version := schema.FromAPIVersionAndKind(cmp.Or(d.APIVersion, "v1"), "").GroupVersion()
	return metadataKind{Resource: version.WithResource(d.Resource)}
}

func jobAsDependent(name string, uid types.UID) model.Dependent {
	return model.Dependent{APIVersion: "batch/v1", Resource: "jobs", Name: name, UID: uid, Controller: true}
}

// disown removes the old JobSet from the owners of what is to stay. An orphaning deletion is not
// enough: the garbage collector frees only the dependents that it has heard of, and deletes any
// that it hears of later, such as Jobs that changed hands a moment ago.
//
// The key is stored first, since only the record says what else has to be given back.
func (r *replacement) disown(ctx context.Context) error {
	old := r.rec.Old
	change := ownerChange{namespace: old.Namespace, remove: old.UID}
	change.annotations = map[string]*string{annotationKey: new(string(r.key))}
	err := each(ctx, slices.Collect(maps.Keys(r.rec.Jobs)), func(uid types.UID) error {
		return change.apply(ctx, r.client, jobAsDependent(r.rec.Jobs[uid], uid))
	})
	if err != nil {
		return err
	}
	if err := r.keepKey(ctx); err != nil {
		return err
	}
	change.annotations = nil
	return each(ctx, r.rec.Dependents, func(d model.Dependent) error { return change.apply(ctx, r.client, d) })
}

// giveBack undoes disown, while the old JobSet still exists.
func (r *replacement) giveBack(ctx context.Context) error {
	old := r.rec.Old
	if err := r.adoptDependents(ctx, old, r.rec.Dependents); err != nil {
		return err
	}
	s, err := model.WithJobs(ctx, r.client, old)
	if err != nil {
		return err
	}
	return each(ctx, r.left(s.Strays), func(job *batchv1.Job) error { return r.adoptJob(ctx, old, job, nil) })
}

// left picks the Jobs of the old JobSet that have no new owner.
func (r *replacement) left(jobs []*batchv1.Job) []*batchv1.Job {
	return slices.DeleteFunc(slices.Clone(jobs), func(job *batchv1.Job) bool { return !r.rec.Left(job) })
}

// adoptJob also sets marks, as both labels and annotations, and takes the key off the Job.
func (r *replacement) adoptJob(ctx context.Context, owner *model.JobSet, job *batchv1.Job, marks map[string]*string) error {
	change := ownerChange{
		namespace: owner.Namespace, add: metav1.NewControllerRef(owner, model.Kind),
		labels: marks, annotations: map[string]*string{annotationKey: nil},
	}
	maps.Copy(change.annotations, marks)
	return change.apply(ctx, r.client, jobAsDependent(job.Name, job.UID))
}

func (r *replacement) adoptDependents(ctx context.Context, owner *model.JobSet, dependents []model.Dependent) error {
	return each(ctx, dependents, func(d model.Dependent) error {
		change := ownerChange{namespace: owner.Namespace, add: metav1.NewControllerRef(owner, model.Kind)}
		if !d.Controller {
			change.add.Controller, change.add.BlockOwnerDeletion = nil, nil
		}
		return change.apply(ctx, r.client, d)
	})
}

// ownerChange adds or removes one owner of an object, and leaves its others alone.
type ownerChange struct {
	namespace           string
	add                 *metav1.OwnerReference
	remove              types.UID
	labels, annotations map[string]*string
	dryRun              client.DryRun
}

// apply has nothing to do for an object that is gone.
func (o ownerChange) apply(ctx context.Context, c *client.Client, d model.Dependent) error {
	kind, ref := kindOf(d), client.Ref{Namespace: o.namespace, Name: d.Name, UID: d.UID}
	patch := o.mergeOwners
	if group := kind.Resource.Group; group != corev1.GroupName && group != batchv1.GroupName {
		patch = o.rewriteOwners
	}
	err := patch(ctx, c, kind, ref)
	if err == nil || apierrors.IsNotFound(err) || client.IsNotInstalled(err) {
		return nil
	}
	if now, readErr := readMetadata(ctx, c, kind, ref); readErr == nil && now == nil {
		return nil
	}
	return fmt.Errorf("changing the owner of %s/%s: %w", kind.Resource.GroupResource(), ref.Name, err)
}

// mergeOwners takes one request, with a strategic merge patch. Its UID makes it fail on a namesake.
func (o ownerChange) mergeOwners(ctx context.Context, c *client.Client, kind metadataKind, ref client.Ref) error {
	metadata := map[string]any{"uid": ref.UID, "ownerReferences": []*metav1.OwnerReference{o.add}}
	if o.add == nil {
		metadata["ownerReferences"] = []map[string]any{{"$patch": "delete", "uid": o.remove}}
	}
	return o.send(ctx, c, kind, ref, types.StrategicMergePatchType, metadata)
}

// rewriteOwners is for custom resources, which take no strategic merge patch.
func (o ownerChange) rewriteOwners(ctx context.Context, c *client.Client, kind metadataKind, ref client.Ref) error {
	for {
		obj, err := readMetadata(ctx, c, kind, ref)
		if obj == nil {
			return err
		}
		owners := slices.DeleteFunc(obj.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return owner.UID == o.remove || o.add != nil && owner.UID == o.add.UID
		})
		if o.add != nil {
			owners = append(owners, *o.add)
		}
		metadata := map[string]any{"resourceVersion": obj.ResourceVersion, "ownerReferences": owners}
		if err := o.send(ctx, c, kind, ref, types.MergePatchType, metadata); !apierrors.IsConflict(err) {
			return err
		}
	}
}

func (o ownerChange) send(ctx context.Context, c *client.Client, kind metadataKind, ref client.Ref,
	patchType types.PatchType, metadata map[string]any,
) error {
	if len(o.labels) > 0 {
		metadata["labels"] = o.labels
	}
	if len(o.annotations) > 0 {
		metadata["annotations"] = o.annotations
	}
	_, err := model.Patch(ctx, c, kind, ref, patchType, map[string]any{"metadata": metadata}, client.PatchOptions{DryRun: o.dryRun})
	return err
}

// readMetadata returns nil for an object that is gone. It lists, which is how the object was found,
// so that no further permission is needed.
func readMetadata(ctx context.Context, c *client.Client, kind metadataKind, ref client.Ref) (*metav1.PartialObjectMetadata, error) {
	found, err := client.List(ctx, c, kind, client.Query{Namespace: ref.Namespace, Name: ref.Name})
	if len(found) == 0 || found[0].UID != ref.UID {
		return nil, err
	}
	return found[0], nil
}
