package collect

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// Scope is the pods of a query, and the workloads whose pods it would select if they had any.
type Scope struct {
	Pods      []*corev1.Pod
	Workloads []evidence.Object
	// Missing lists the kinds of workload that could not be read.
	Missing diagnosis.Gaps
}

// ReadScope reads all of a scope, whether it is well or not. Only the pods must be readable.
func ReadScope(ctx context.Context, c *client.Client, query client.Query) (Scope, error) {
	var scope Scope
	err := client.Each(ctx, c, client.Pods, query, func(pod *corev1.Pod) error {
		pod.ManagedFields = nil
		scope.Pods = append(scope.Pods, pod)
		return nil
	})
	if err != nil {
		return Scope{}, err
	}
	collector := New(c, Options{})
	collector.eachWorkload(ctx, query, func(obj evidence.Object, inScope bool) {
		if inScope {
			scope.Workloads = append(scope.Workloads, obj)
		}
	})
	slices.SortFunc(scope.Workloads, func(a, b evidence.Object) int { return evidence.KeyOf(a).Compare(evidence.KeyOf(b)) })
	scope.Missing = collector.Snapshot.Missing
	return scope, ctx.Err()
}

// eachWorkload visits the workloads in the query's namespace, one at a time and under the collector's lock.
func (c *Collector) eachWorkload(ctx context.Context, query client.Query, visit func(obj evidence.Object, inScope bool)) {
	inScope := evidence.InScope(query)
	var lists sync.WaitGroup
	for _, kind := range evidence.WorkloadKinds {
		t, _ := apitype.CommonKind(kind)
		lists.Go(func() {
			err := t.Each(ctx, c.client, client.Query{Namespace: query.Namespace}, func(obj evidence.Object) error {
				c.update(func(*lifecycle.Snapshot) { visit(obj, inScope(obj)) })
				return nil
			})
			c.note(t.Resource.Resource, err)
		})
	}
	lists.Wait()
}
