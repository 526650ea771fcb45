package vnode

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// List reports the virtual nodes, ordered by name.
func List(ctx context.Context, c *client.Client, selection Selection) ([]VirtualNode, error) {
	_, summaries, err := list(ctx, c, selection, func(*corev1.Pod) {})
	return summaries, err
}

// list returns the nodes and their summaries in the same order, and shows visit each of their pods.
func list(ctx context.Context, c *client.Client, selection Selection, visit func(*corev1.Pod)) ([]observed.Node, []VirtualNode, error) {
	nodes, err := observed.Read(ctx, c, selection)
	if err != nil {
		return nil, nil, err
	}
	var gaps diagnosis.Gaps
	requested := requestsByNode{}
	now, err := observed.ReadLeasesAndPods(ctx, c, nodes, &gaps, func(pod *corev1.Pod) {
		requested.add(pod, 1)
		visit(pod)
	})
	if err != nil {
		return nil, nil, err
	}
	return nodes, summarizeAll(nodes, requested, gaps, now), nil
}

func summarizeAll(nodes []observed.Node, requested requestsByNode, gaps diagnosis.Gaps, now time.Time) []VirtualNode {
	summaries := make([]VirtualNode, len(nodes))
	for i, n := range nodes {
		var known *Resources
		if !gaps.Has("pods") {
			known = new(requested[n.Name])
		}
		summaries[i] = summarize(n, known, now)
		summaries[i].Missing = gaps
	}
	return summaries
}

// Watch calls report with the selected nodes, at once and then whenever they may have
// changed, until ctx ends or report fails. Named nodes must exist at the start only.
func Watch(ctx context.Context, c *client.Client, selection Selection, report func([]VirtualNode) error) error {
	if _, err := observed.Read(ctx, c, selection); err != nil {
		return err
	}
	w := client.NewWatcher(ctx, c)
	defer w.Stop()
	nodes := client.Track(w, client.Nodes, observed.NodeQuery(selection), client.TrackOptions[corev1.Node]{})
	leases := client.Track(w, client.Leases, client.Query{Namespace: corev1.NamespaceNodeLease},
		client.TrackOptions[coordinationv1.Lease]{Optional: true})
	requested := requestsByNode{}
	pods := client.Track(w, client.Pods, client.Query{FieldSelector: "spec.nodeName!="},
		client.TrackOptions[corev1.Pod]{Optional: true, OnChange: requested.follow})

	return w.Until(ctx, func() (bool, error) {
		picked := observed.PickPresent(selection, nodes.Items())
		observed.AttachLeases(picked, leases.Items(), leases.Err())
		var gaps diagnosis.Gaps
		if err := leases.Err(); err != nil {
			gaps.Note("leases", err)
		}
		if err := pods.Err(); err != nil {
			gaps.Note("pods", err)
		}
		return false, report(summarizeAll(picked, requested, gaps, c.Now()))
	})
}

// requestsByNode is what the pods of each node request.
type requestsByNode map[string]Resources

// add counts a pod that many times: -1 takes it out again.
func (r requestsByNode) add(pod *corev1.Pod, times int64) {
	sum, own := r[pod.Spec.NodeName], requestsOf(pod)
	sum.CPUMillis += times * own.CPUMillis
	sum.MemoryBytes += times * own.MemoryBytes
	sum.Pods += times * own.Pods
	r[pod.Spec.NodeName] = sum
}

// follow keeps the sums current without adding up every pod again.
func (r requestsByNode) follow(change client.Change[corev1.Pod]) {
	if change.Old != nil {
		r.add(change.Old, -1)
	}
	if !change.Deleted {
		r.add(change.New, 1)
	}
}
