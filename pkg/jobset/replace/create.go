package replace

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func (r *replacement) createNew(ctx context.Context) (*model.JobSet, error) {
	next, err := r.create(ctx, r.rec.To)
	if !model.Rejected(err) || r.rec.From == r.rec.To {
		return next, err
	}
	r.rejection = err
	r.report("the new JobSet was rejected; putting the old one back")
	if next, err = r.create(ctx, r.rec.From); err != nil {
		return nil, fmt.Errorf("the new JobSet was rejected, and the old one could not be put back: %w", err)
	}
	return next, nil
}

func (r *replacement) create(ctx context.Context, size model.Size) (*model.JobSet, error) {
	// A quota on JobSets counts the old one for a moment after it is gone.
	const quotaPatience = 30 * time.Second
	old := r.rec.Old
	for began := time.Now(); ; {
		claims, err := liveClaims(ctx, r.client, old)
		if err != nil {
			return nil, err
		}
		created, err := client.Create(ctx, r.client, model.RawJobSets, r.manifest(size, claims), client.CreateOptions{})
		switch {
		case err == nil:
			return model.Decode(created)
		case apierrors.IsAlreadyExists(err):
			// The request of a process that died may have arrived late.
			if next, err := r.removeOld(ctx); next != nil || err != nil {
				return next, err
			}
		case client.IsTransient(err) && ctx.Err() == nil:
			r.report("cannot create the new JobSet yet: %s", model.ExplainWebhook(ctx, r.client, err))
		case !overQuota(err) || time.Since(began) > quotaPatience:
			return nil, err
		}
		if !sleep.For(ctx, 250*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

// manifest is the successor with the marks of this replacement.
func (r *replacement) manifest(size model.Size, claims map[string]map[string]any) *unstructured.Unstructured {
	rec := r.rec
	next := Successor(rec.Old, rec.ReplicatedJob, size, claims)
	annotations := next.GetAnnotations()
	if r.key != "" {
		annotations[annotationKey] = string(r.key)
	}
	switch {
	case rec.Old.Finished():
		delete(annotations, model.AnnotationResizes)
	case size != rec.From:
		resize := model.Resize{Time: rec.StartedAt, ReplicatedJob: rec.ReplicatedJob, From: rec.From, To: size}
		annotations[model.AnnotationResizes] = rec.Old.NoteResize(resize)
	}
	next.SetAnnotations(annotations)
	if size == rec.To {
		hold(rec, next)
	}
	return next
}

// liveClaims returns the spec of each claim of the JobSet that exists.
func liveClaims(ctx context.Context, c *client.Client, js *model.JobSet) (map[string]map[string]any, error) {
	if len(js.Spec.ClaimPolicies) == 0 {
		return nil, nil
	}
	claims, err := client.List(ctx, c, client.As[unstructured.Unstructured](client.Claims), client.Query{Namespace: js.Namespace})
	specs := map[string]map[string]any{}
	for _, claim := range claims {
		specs[claim.GetName()], _, _ = unstructured.NestedMap(claim.Object, "spec")
	}
	return specs, err
}
