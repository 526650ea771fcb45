package replace

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// The key of a record is written on the old JobSet's Jobs as they are released, and on the new
// JobSet. Whoever reads those sees the pod templates anyway. For a JobSet that has no Job to keep
// it, the key goes into a Secret, which is deleted with the record.

const (
	annotationKey = "kubectl-trio.io/replacement-key"
	secretKey     = "key"
)

// canKeepKey reports whether there is a Job that nothing is about to delete.
func canKeepKey(s *model.Snapshot) bool {
	return slices.ContainsFunc(s.Jobs, func(job *batchv1.Job) bool {
		leaving := job.DeletionTimestamp != nil || s.Outdated(job) || s.JobSet.Finished() && !model.JobFinished(job)
		return !leaving && job.Spec.TTLSecondsAfterFinished == nil
	})
}

// secretName differs for each record, since the Secret of an earlier one may not be collected yet.
func secretName(saved client.Ref) string { return saved.Name + "-" + string(saved.UID) }

func secretManifest(saved client.Ref, k key) *unstructured.Unstructured {
	secret := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "immutable": true,
		"data": map[string]any{secretKey: base64.StdEncoding.EncodeToString([]byte(k))},
	}}
	secret.SetNamespace(saved.Namespace)
	secret.SetName(secretName(saved))
	secret.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: saved.Name, UID: saved.UID}})
	return secret
}

// keepKey makes sure that the key outlives the old JobSet. It follows disown, which wrote it on the Jobs.
func (r *replacement) keepKey(ctx context.Context) error {
	if r.rec.KeyInSecret {
		_, err := client.Create(ctx, r.client, client.Secrets, secretManifest(r.lease.ref, r.key), client.CreateOptions{})
		return err
	}
	s, err := model.WithJobs(ctx, r.client, r.rec.Old)
	if err != nil {
		return err
	}
	kept := slices.ContainsFunc(s.Strays, func(job *batchv1.Job) bool {
		return job.DeletionTimestamp == nil && key(job.Annotations[annotationKey]) == r.key
	})
	if !kept {
		return errKeyNotKept
	}
	return nil
}

var errKeyNotKept = errors.New("its Jobs were deleted meanwhile")

// findKey tries each key that the cluster holds for the record. It returns nil if none opens it.
func (in *Interrupted) findKey(ctx context.Context, s *model.Snapshot) (*model.Record, key, error) {
	saved, candidates := in.saved, sets.New[key]()
	for _, job := range slices.Concat(s.Jobs, s.Strays) {
		candidates.Insert(key(job.Annotations[annotationKey]))
	}
	if in.Live != nil {
		candidates.Insert(key(in.Live.Annotations[annotationKey]))
	}
	for k := range candidates {
		if rec := k.open(saved); rec != nil && rec.Old.UID == s.JobSet.UID {
			return rec, k, nil
		}
	}
	secret, err := client.Get(ctx, in.client, client.Secrets, saved.Namespace, secretName(client.RefOf(saved)))
	if apierrors.IsNotFound(err) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	k := key(secret.Data[secretKey])
	return k.open(saved), k, nil
}
