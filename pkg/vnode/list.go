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

// ListOptions choose the nodes that List, Watch and Top report.
type ListOptions struct {
	Selection
}

// List reports the virtual nodes, ordered by name.
func List(ctx context.Context, c *client.Client, opts ListOptions) ([]VirtualNode, error) {
	_, summaries, err := list(ctx, c, opts)
	return summaries, err
}

func list(ctx context.Context, c *client.Client, opts ListOptions) ([]observed.Node, []VirtualNode, error) {
	nodes, err := observed.Read(ctx, c, opts.Selection)
	if err != nil {
		return nil, nil, err
	}
	var gaps diagnosis.Gaps
	if err := gaps.Tolerate("leases", observed.ReadLeases(ctx, c, nodes)); err != nil {
		return nil, nil, err
	}
	// Taken now, so that a slow list of pods does not age the heartbeats.
	now := c.Now()
	requested := load{}
	podsErr := observed.EachPod(ctx, c, nodes, requested.add)
	if err := gaps.Tolerate("pods", podsErr); err != nil {
		return nil, nil, err
	}
	if podsErr != nil {
		requested = nil
	}
	return nodes, summarizeAll(nodes, requested, gaps, now), nil
}

// load is what the pods of each node request. A nil load is unknown.
type load map[string]Resources

func (l load) add(pod *corev1.Pod) {
	sum := l[pod.Spec.NodeName]
	sum.add(pod)
	l[pod.Spec.NodeName] = sum
}

func (l load) of(node string) *Resources {
	if l == nil {
		return nil
	}
	return new(l[node])
}

func summarizeAll(nodes []observed.Node, requested load, gaps diagnosis.Gaps, now time.Time) []VirtualNode {
	summaries := make([]VirtualNode, len(nodes))
	for i, n := range nodes {
		summaries[i] = summarize(n, requested.of(n.Name), now)
		summaries[i].Missing = gaps
	}
	return summaries
}

// Watch calls report with the selected nodes, at once and then whenever they may have
// changed, until ctx ends or report fails. Named nodes must exist at the start only.
func Watch(ctx context.Context, c *client.Client, opts ListOptions, report func([]VirtualNode) error) error {
	if _, err := observed.Read(ctx, c, opts.Selection); err != nil {
		return err
	}
	w := client.NewWatcher(ctx, c)
	defer w.Stop()
	nodes := client.Track(w, client.Nodes, observed.NodeQuery(opts.Selection), client.TrackOptions[corev1.Node]{})
	leases := client.Track(w, client.Leases, client.Query{Namespace: corev1.NamespaceNodeLease},
		client.TrackOptions[coordinationv1.Lease]{Optional: true})
	running := load{}
	pods := client.Track(w, client.Pods, client.Query{FieldSelector: "spec.nodeName!="},
		client.TrackOptions[corev1.Pod]{Optional: true, OnChange: running.follow})

	return w.Until(ctx, func() (bool, error) {
		picked := observed.PickPresent(opts.Selection, nodes.Items())
		observed.AttachLeases(picked, leases.Items(), leases.Err())
		var gaps diagnosis.Gaps
		requested := running
		if err := leases.Err(); err != nil {
			gaps.Note("leases", err)
		}
		if err := pods.Err(); err != nil {
			requested = nil
			gaps.Note("pods", err)
		}
		return false, report(summarizeAll(picked, requested, gaps, c.Now()))
	})
}

// follow keeps the sums current without adding up every pod again.
func (l load) follow(change client.Change[corev1.Pod]) {
	if old := change.Old; old != nil {
		var was Resources
		was.add(old)
		sum := l[old.Spec.NodeName]
		l[old.Spec.NodeName] = Resources{
			CPUMillis: sum.CPUMillis - was.CPUMillis, MemoryBytes: sum.MemoryBytes - was.MemoryBytes,
			Pods: sum.Pods - was.Pods,
		}
	}
	if !change.Deleted {
		l.add(change.New)
	}
}
