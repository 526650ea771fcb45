package observed

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

func onNode(name string) client.Query {
	return client.Query{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", name).String()}
}

// PodQuery covers the pods of all the nodes, and perhaps others.
func PodQuery(nodes []Node) client.Query {
	if len(nodes) == 1 {
		return onNode(nodes[0].Name)
	}
	return client.Query{FieldSelector: "spec.nodeName!="}
}

// EachPod visits the pods that are bound to the nodes, in a number of requests that does not grow with them.
func EachPod(ctx context.Context, c *client.Client, nodes []Node, visit func(*corev1.Pod)) error {
	names := sets.New[string]()
	var queries []client.Query
	for _, n := range nodes {
		names.Insert(n.Name)
		queries = append(queries, onNode(n.Name))
	}
	if len(nodes) > perNodeLimit {
		queries = []client.Query{PodQuery(nodes)}
	}
	for _, query := range queries {
		err := client.Each(ctx, c, client.Pods, query, func(pod *corev1.Pod) error {
			if names.Has(pod.Spec.NodeName) {
				visit(pod)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// PodsByNode holds pods by the name of the node that they are bound to.
type PodsByNode map[string][]*corev1.Pod

// Add suits EachPod and ReadLeasesAndPods as their visit.
func (p PodsByNode) Add(pod *corev1.Pod) { p[pod.Spec.NodeName] = append(p[pod.Spec.NodeName], pod) }

// ReadLeasesAndPods gives each node its lease and visits its pods. What is forbidden goes into missing.
// It returns the time at which to judge the heartbeats, which a slow list of pods must not age.
func ReadLeasesAndPods(
	ctx context.Context, c *client.Client, nodes []Node, missing *diagnosis.Gaps, visit func(*corev1.Pod),
) (time.Time, error) {
	if err := missing.Tolerate("leases", ReadLeases(ctx, c, nodes)); err != nil {
		return time.Time{}, err
	}
	now := c.Now()
	return now, missing.Tolerate("pods", EachPod(ctx, c, nodes, visit))
}

// Unfinished returns the pods that have not ended.
func Unfinished(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), podfacts.Ended)
}
