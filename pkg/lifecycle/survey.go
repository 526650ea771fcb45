package lifecycle

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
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
	Pods []PodDiagnosis
	// Missing lists evidence that could not be read.
	Missing diagnosis.Gaps
}

// Survey diagnoses the pods of a query that are not well. It reads them a page at a time and keeps
// only those, so its memory follows the broken pods.
func Survey(ctx context.Context, c *client.Client, opts SurveyOptions) (*SurveyResult, error) {
	// Two things make a pod unwell that looks well: a dead or removed node, and an eviction that it
	// survived long enough to exit 0.
	collector := newCollector(c)
	evictions := client.Query{Namespace: opts.Query.Namespace, FieldSelector: "involvedObject.kind=Pod,reason=Evicted"}
	together(
		func() { collector.listNodes(ctx) },
		func() { fetchWhere(ctx, collector, client.Events, evictions, nil) },
	)
	s := collector.snapshot

	result := &SurveyResult{}
	var suspects []*corev1.Pod
	err := client.Each(ctx, c, client.Pods, opts.Query, func(pod *corev1.Pod) error {
		result.Total++
		var d PodDiagnosis
		// Only its events show that a static pod is stopping.
		if pod.Status.Phase != corev1.PodPending && !podfacts.IsMirror(pod) && !collector.lacksNodeOf(pod) {
			d = Diagnose(pod, s, s.Time)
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
	slices.SortFunc(suspects, comparePods)
	if collector.collect(ctx, suspects, CollectOptions{}); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for _, d := range diagnoseAll(suspects, s) {
		if opts.All || d.Verdict != diagnosis.Healthy {
			result.Pods = append(result.Pods, d)
		}
	}
	slices.SortFunc(result.Pods, func(a, b PodDiagnosis) int {
		return cmp.Or(cmp.Compare(a.Metadata.Namespace, b.Metadata.Namespace), cmp.Compare(a.Metadata.Name, b.Metadata.Name))
	})
	result.Missing = s.Missing
	return result, nil
}

// lacksNodeOf reports a live pod whose node was not in the list, although the pod is older than that.
func (c *collector) lacksNodeOf(pod *corev1.Pod) bool {
	started := pod.Status.StartTime
	return c.nodesListed && !podfacts.Ended(pod) && started != nil && started.Unix() < c.snapshot.Time.Unix() &&
		lookup[*corev1.Node](c.snapshot, "Node", "", pod.Spec.NodeName) == nil
}
