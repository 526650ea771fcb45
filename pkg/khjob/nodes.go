package khjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

// Nodes lists the nodes that match a label selector, by name. To find none is an error.
func (k *Cluster) Nodes(ctx context.Context, selector string) ([]*corev1.Node, error) {
	nodes, err := client.List(ctx, k.client, client.Nodes, client.Query{LabelSelector: selector})
	switch {
	case err != nil:
		return nil, err
	case len(nodes) == 0 && selector == "":
		return nil, errors.New("the cluster has no nodes")
	case len(nodes) == 0:
		return nil, fmt.Errorf("no node matches %q; check the selector", selector)
	}
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes, nil
}

// onEach binds a run to each node. That passes the scheduler by, so a cordoned or tainted node is
// checked too, and a full one refuses the pod at once.
func (l Launch) onEach(c *check.Check, nodes []*corev1.Node) []Launch {
	launches, names := make([]Launch, len(nodes)), sets.New[string]()
	for i, node := range nodes {
		// Among thousands of runs, a suffix does turn up twice.
		l.check = c.Once()
		for names.Has(l.check.Name) {
			l.check = c.Once()
		}
		names.Insert(l.check.Name)
		l.check.Pod.NodeName, l.obstacle = node.Name, obstacle(&c.Pod, node)
		launches[i] = l
	}
	return launches
}

// obstacle spares a run that could only wait for its timeout.
func obstacle(pod *corev1.PodSpec, node *corev1.Node) string {
	switch {
	case !podfit.IsUp(node):
		return "the node is not ready"
	case !podfit.Selects(pod, node):
		return "the check's own node selector or affinity rules the node out; --node-selector chooses the nodes"
	}
	return ""
}
