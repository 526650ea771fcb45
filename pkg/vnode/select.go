package vnode

import (
	"context"
	"errors"
	"fmt"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// ErrNotVirtual says that a node bears no mark of a virtual one.
var ErrNotVirtual = errors.New("is not a virtual node")

// Selection chooses virtual nodes. The zero value chooses all of them.
type Selection struct {
	// Names must all exist and be virtual.
	Names []string
	// LabelSelector and Provider pass over the nodes that are not virtual.
	LabelSelector string
	Provider      string
}

// perNodeLimit is the number of nodes up to which one request for each is cheaper than a list of everything.
const perNodeLimit = 3

// recognize refuses a node that is not virtual.
func recognize(node *corev1.Node) (observed, error) {
	match, ok := vendors.Recognize(node)
	if !ok {
		return observed{}, fmt.Errorf("node %q %w; use kubectl itself for real nodes, "+
			`and "kubectl vk list" to see the virtual ones`, node.Name, ErrNotVirtual)
	}
	return observed{Node: node, match: match}, nil
}

func (s Selection) query() client.Query {
	if len(s.Names) == 1 {
		return client.Query{Name: s.Names[0], LabelSelector: s.LabelSelector}
	}
	return client.Query{LabelSelector: s.LabelSelector}
}

// pickPresent applies the selection to nodes that already match its label selector.
func (s Selection) pickPresent(nodes []*corev1.Node) []observed {
	var picked []observed
	named := sets.New(s.Names...)
	for _, node := range nodes {
		match, virtual := vendors.Recognize(node)
		if virtual && (len(named) == 0 || named.Has(node.Name)) && (s.Provider == "" || s.Provider == match.Provider) {
			picked = append(picked, observed{Node: node, match: match})
		}
	}
	return picked
}

// pick is pickPresent, after checking that each named node is there and virtual.
func (s Selection) pick(nodes []*corev1.Node) ([]observed, error) {
	for _, name := range s.Names {
		i := slices.IndexFunc(nodes, func(node *corev1.Node) bool { return node.Name == name })
		if i < 0 {
			return nil, nodeNotFound(name)
		}
		if _, err := recognize(nodes[i]); err != nil {
			return nil, err
		}
	}
	return s.pickPresent(nodes), nil
}

func nodeNotFound(name string) error {
	return fmt.Errorf("%w; \"kubectl vk list\" shows the virtual nodes",
		apierrors.NewNotFound(corev1.Resource("nodes"), name))
}

// readNode reads one virtual node without its lease.
func readNode(ctx context.Context, c *client.Client, name string) (observed, error) {
	node, err := client.Get(ctx, c, client.Nodes, "", name)
	if apierrors.IsNotFound(err) {
		return observed{}, nodeNotFound(name)
	}
	if err != nil {
		return observed{}, err
	}
	return recognize(node)
}

func (s Selection) read(ctx context.Context, c *client.Client) ([]observed, error) {
	nodes, err := client.List(ctx, c, client.Nodes, s.query())
	if err != nil {
		return nil, err
	}
	return s.pick(nodes)
}

// readSome is read for operations that must not succeed on nothing.
func (s Selection) readSome(ctx context.Context, c *client.Client) ([]observed, error) {
	nodes, err := s.read(ctx, c)
	if err == nil && len(nodes) == 0 {
		err = errNoMatch
	}
	return nodes, err
}

var errNoMatch = errors.New(`no virtual node matches; "kubectl vk list" shows them`)

func leaseQuery(nodes []observed) client.Query {
	if len(nodes) == 1 {
		return client.Query{Namespace: corev1.NamespaceNodeLease, Name: nodes[0].Name}
	}
	return client.Query{Namespace: corev1.NamespaceNodeLease}
}

// readLeases gives each node its lease. After an error the nodes are still usable.
func readLeases(ctx context.Context, c *client.Client, nodes []observed) error {
	if len(nodes) == 0 {
		return nil
	}
	leases, err := client.List(ctx, c, client.Leases, leaseQuery(nodes))
	attachLeases(nodes, leases, err)
	return err
}

func attachLeases(nodes []observed, leases []*coordinationv1.Lease, err error) {
	// What a failed watch still holds is no longer renewed, and would make live nodes look stale.
	if err != nil {
		leases = nil
	}
	byName := map[string]*coordinationv1.Lease{}
	for _, lease := range leases {
		byName[lease.Name] = lease
	}
	for i := range nodes {
		nodes[i].lease, nodes[i].leaseUnknown = byName[nodes[i].Name], err != nil
	}
}

func onNode(name string) client.Query {
	return client.Query{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", name).String()}
}

// podQuery covers the pods of all the nodes, and perhaps others.
func podQuery(nodes []observed) client.Query {
	if len(nodes) == 1 {
		return onNode(nodes[0].Name)
	}
	return client.Query{FieldSelector: "spec.nodeName!="}
}

// eachPod visits the pods that are bound to the nodes, in a number of requests that does not grow with them.
func eachPod(ctx context.Context, c *client.Client, nodes []observed, visit func(*corev1.Pod)) error {
	names := sets.New[string]()
	var queries []client.Query
	for _, n := range nodes {
		names.Insert(n.Name)
		queries = append(queries, onNode(n.Name))
	}
	if len(nodes) > perNodeLimit {
		queries = []client.Query{podQuery(nodes)}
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

func podsByNode(ctx context.Context, c *client.Client, nodes []observed) (map[string][]*corev1.Pod, error) {
	pods := map[string][]*corev1.Pod{}
	err := eachPod(ctx, c, nodes, func(pod *corev1.Pod) {
		pods[pod.Spec.NodeName] = append(pods[pod.Spec.NodeName], pod)
	})
	return pods, err
}
