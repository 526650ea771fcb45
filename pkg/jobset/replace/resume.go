package replace

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Abandon undoes a replacement that never got to delete the JobSet. Its checks are stale,
// so the change is planned afresh.
func Abandon(ctx context.Context, c *client.Client, saved *corev1.ConfigMap, rec *model.Record, live *model.JobSet) error {
	held, err := TakeLease(ctx, c, saved)
	if err != nil {
		return err
	}
	patch := model.MergePatch(map[string]any{"metadata": map[string]any{
		"resourceVersion": live.ResourceVersion,
		"annotations":     map[string]string{annotationFence: timestamp()},
	}})
	holding := held.hold(ctx)
	err = c.Retry(holding, func() error {
		_, err := client.Patch(holding, c, model.JobSets, client.RefOf(live), types.MergePatchType, patch, client.PatchOptions{})
		return err
	})
	if err == nil {
		err = (&Replacement{Client: c, Rec: rec}).giveBack(holding)
	}
	if err == nil {
		return held.discard(ctx)
	}
	held.release(ctx)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return model.ExplainWebhook(err)
}
