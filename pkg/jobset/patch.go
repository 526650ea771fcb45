package jobset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// patchOp is one operation of a JSON patch.
type patchOp struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func jsonPatch(ops []patchOp) []byte         { return encode(ops) }
func mergePatch(patch map[string]any) []byte { return encode(patch) }

// encode is for patches, which are built from plain values and always have an encoding.
func encode(patch any) []byte {
	data, err := json.Marshal(patch)
	if err != nil {
		panic(err)
	}
	return data
}

func annotationPath(key string) string {
	return "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1")
}

// patchTestFailed recognises the bare 422 that a failed "test" operation gets.
func patchTestFailed(err error) bool {
	var status apierrors.APIStatus
	if !apierrors.IsInvalid(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return (details == nil || len(details.Causes) == 0) && !strings.Contains(err.Error(), "denied")
}

// immutable recognises the webhook's refusal of an edit to spec.replicatedJobs. The status code
// does not help: older versions answer 403, as for a missing permission.
func immutable(err error) bool {
	return err != nil && strings.Contains(err.Error(), "spec.replicatedJobs") && strings.Contains(err.Error(), "field is immutable")
}

// deniedByRBAC tells a missing permission from the 403 of a quota or a webhook.
func deniedByRBAC(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot ") && strings.Contains(err.Error(), " resource \"")
}

// editSpec patches js only if its spec is still the one that was read. made recognises the edit
// in the JobSet, for when the reply was lost.
func editSpec(ctx context.Context, c *client.Client, js *object, dryRun client.DryRun, ops []patchOp, made func(*object) bool) (*object, error) {
	patch := jsonPatch(append([]patchOp{
		{Op: "test", Path: "/metadata/uid", Value: js.UID},
		{Op: "test", Path: "/metadata/generation", Value: js.Generation},
	}, ops...))
	var edited *object
	err := c.Retry(ctx, func() (err error) {
		edited, err = client.Patch(ctx, c, jobSets, client.RefOf(js), types.JSONPatchType, patch, client.PatchOptions{DryRun: dryRun})
		return err
	})
	if !patchTestFailed(err) {
		return edited, explainWebhook(err)
	}
	now, err := get(ctx, c, js.target())
	if err != nil {
		return nil, err
	}
	if now.UID != js.UID || !made(now) {
		return nil, changedMeanwhile(js)
	}
	return now, nil
}

func changedMeanwhile(js *object) error {
	return refuse(js.Name, "someone else changed it after this command read it", "look at it and run the command again")
}

// explainWebhook names the usual reason why a write to a JobSet gets a 500.
func explainWebhook(err error) error {
	if err != nil && strings.Contains(err.Error(), "failed calling webhook") && strings.Contains(err.Error(), "jobset.kb.io") {
		return fmt.Errorf("the JobSet controller does not answer, so no JobSet can be written; check it with `%s`: %w", controllerCommand, err)
	}
	return err
}

var controllerCommand = diagnosis.Kubectl("jobset-system", "get", "pods")
