package collect

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// SurveyOptions say which pods [Survey] looks at.
type SurveyOptions struct {
	Query client.Query
	// All also returns the pods that are well.
	All bool
}

// SurveyResult is the outcome of [Survey].
type SurveyResult struct {
	// Total is the number of pods looked at.
	Total int
	// Pods is ordered by namespace and name.
	Pods []lifecycle.PodDiagnosis
	// Missing lists evidence that could not be read.
	Missing diagnosis.Gaps
}

// Survey diagnoses the pods of a query that are not well. It reads them a page at a time and keeps
// only those, so its memory follows the broken pods.
func Survey(ctx context.Context, c *client.Client, opts SurveyOptions) (*SurveyResult, error) {
	// Two things make a pod unwell that looks well: a dead or removed node, and an eviction that it
	// survived long enough to exit 0.
	collector := New(c, Options{})
	s := collector.Snapshot
	evictions := client.Query{Namespace: opts.Query.Namespace, FieldSelector: "involvedObject.kind=Pod,reason=Evicted"}
	collector.together([]func(){
		func() {
			collector.fetchBatch(ctx, &batch{kind: evidence.NodeKind, queries: []evidence.Query{{Kind: evidence.NodeKind}}})
		},
		func() {
			collector.note("events", client.Each(ctx, c, client.Events, evictions, func(e *corev1.Event) error {
				collector.update(func(s *lifecycle.Snapshot) { s.Put(e) })
				return nil
			}))
		},
	})

	result := &SurveyResult{}
	var suspects []*corev1.Pod
	err := client.Each(ctx, c, client.Pods, opts.Query, func(pod *corev1.Pod) error {
		result.Total++
		var d lifecycle.PodDiagnosis
		// Only its events show that a static pod is stopping.
		if pod.Status.Phase != corev1.PodPending && !podfacts.IsMirror(pod) {
			d = lifecycle.Diagnose(pod, s, s.Time)
		}
		if d.Verdict != diagnosis.Healthy {
			pod.ManagedFields = nil
			suspects = append(suspects, pod)
		} else if opts.All {
			result.Pods = append(result.Pods, d)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(suspects, evidence.ComparePods)
	if collector.Explain(ctx, objectsOf(suspects)...); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for _, d := range lifecycle.DiagnoseAll(suspects, s) {
		if opts.All || d.Verdict != diagnosis.Healthy {
			result.Pods = append(result.Pods, d)
		}
	}
	slices.SortFunc(result.Pods, func(a, b lifecycle.PodDiagnosis) int {
		return cmp.Or(cmp.Compare(a.Metadata.Namespace, b.Metadata.Namespace), cmp.Compare(a.Metadata.Name, b.Metadata.Name))
	})
	result.Missing = s.Missing
	return result, nil
}
