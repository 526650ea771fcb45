package model

import (
	"context"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// PatchOp is one operation of a JSON patch.
type PatchOp struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// Encode is for patches, which are built from plain values and always have an encoding.
func Encode(patch any) []byte {
	data, err := json.Marshal(patch)
	if err != nil {
		panic(err)
	}
	return data
}

// AnnotationPath is the path of an annotation in a JSON patch.
func AnnotationPath(key string) string {
	return "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1")
}

// Patch encodes and sends a patch that is safe to repeat.
func Patch[T any](ctx context.Context, c *client.Client, kind client.Kind[T], ref client.Ref,
	patchType types.PatchType, patch any, opts client.PatchOptions,
) (patched *T, err error) {
	err = c.Retry(ctx, func() error {
		patched, err = client.Patch(ctx, c, kind, ref, patchType, Encode(patch), opts)
		return err
	})
	return patched, err
}

// Merge sends a merge patch to the JobSet that has the name of js.
func Merge(ctx context.Context, c *client.Client, js *JobSet, patch any, opts client.PatchOptions) (*JobSet, error) {
	return Patch(ctx, c, JobSets, client.RefOf(js), types.MergePatchType, patch, opts)
}

// EditSpec patches js only if its spec is still the one that was read. applied recognises the edit
// in the JobSet, for when the reply was lost.
func EditSpec(ctx context.Context, c *client.Client, js *JobSet, dryRun client.DryRun, ops []PatchOp,
	applied func(*JobSet) bool,
) (*JobSet, error) {
	ops = append([]PatchOp{
		{Op: "test", Path: "/metadata/uid", Value: js.UID},
		{Op: "test", Path: "/metadata/generation", Value: js.Generation},
	}, ops...)
	edited, err := Patch(ctx, c, JobSets, client.RefOf(js), types.JSONPatchType, ops, client.PatchOptions{DryRun: dryRun})
	if !PatchTestFailed(err) {
		return edited, ExplainWebhook(ctx, c, err)
	}
	now, err := Get(ctx, c, js.Target())
	if err != nil {
		return nil, err
	}
	if now.UID != js.UID || !applied(now) {
		return nil, ChangedMeanwhile(js)
	}
	return now, nil
}

// Annotate returns the operations that set an annotation on js. They fail, as a changed JobSet
// does, sooner than drop annotations that it has gained since it was read.
func (js *JobSet) Annotate(key, value string) []PatchOp {
	if len(js.Annotations) > 0 {
		return []PatchOp{{Op: "add", Path: AnnotationPath(key), Value: value}}
	}
	return []PatchOp{
		{Op: "test", Path: "/metadata/annotations", Value: nil},
		{Op: "add", Path: "/metadata/annotations", Value: map[string]string{key: value}},
	}
}
