// Package observed reads virtual nodes with their leases and pods, and tells whether they are alive.
package observed

import (
	"context"
	"errors"
	"fmt"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// Node is a virtual node with what was read about it.
type Node struct {
	*corev1.Node
	Match vendors.Match
	// Lease is nil if the node has none, or if LeaseUnknown.
	Lease        *coordinationv1.Lease
	LeaseUnknown bool
}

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

// Recognize refuses a node that is not virtual.
func Recognize(node *corev1.Node) (Node, error) {
	match, ok := vendors.Recognize(node)
	if !ok {
		return Node{}, fmt.Errorf("node %q is not a virtual node; use kubectl itself for real nodes, "+
			`and "kubectl vk list" to see the virtual ones`, node.Name)
	}
	return Node{Node: node, Match: match}, nil
}

// NodeQuery covers the selected nodes, and perhaps others.
func NodeQuery(s Selection) client.Query {
	if len(s.Names) == 1 {
		return client.Query{Name: s.Names[0], LabelSelector: s.LabelSelector}
	}
	return client.Query{LabelSelector: s.LabelSelector}
}

// PickPresent applies the selection to nodes that already match its label selector.
func PickPresent(s Selection, nodes []*corev1.Node) []Node {
	var picked []Node
	named := sets.New(s.Names...)
	for _, node := range nodes {
		match, virtual := vendors.Recognize(node)
		if virtual && (len(named) == 0 || named.Has(node.Name)) && (s.Provider == "" || s.Provider == match.Provider) {
			picked = append(picked, Node{Node: node, Match: match})
		}
	}
	return picked
}

func nodeNotFound(name string) error {
	return fmt.Errorf("%w; \"kubectl vk list\" shows the virtual nodes",
		apierrors.NewNotFound(corev1.Resource("nodes"), name))
}

// ReadOne reads one virtual node without its lease.
func ReadOne(ctx context.Context, c *client.Client, name string) (Node, error) {
	node, err := client.Get(ctx, c, client.Nodes, "", name)
	if apierrors.IsNotFound(err) {
		return Node{}, nodeNotFound(name)
	}
	if err != nil {
		return Node{}, err
	}
	return Recognize(node)
}

// Read reads the selected nodes without their leases. Each that is named must exist and be virtual.
func Read(ctx context.Context, c *client.Client, s Selection) ([]Node, error) {
	nodes, err := client.List(ctx, c, client.Nodes, NodeQuery(s))
	if err != nil {
		return nil, err
	}
	for _, name := range s.Names {
		i := slices.IndexFunc(nodes, func(node *corev1.Node) bool { return node.Name == name })
		if i < 0 {
			return nil, nodeNotFound(name)
		}
		if _, err := Recognize(nodes[i]); err != nil {
			return nil, err
		}
	}
	return PickPresent(s, nodes), nil
}

// ReadSome is Read for operations that must not succeed on nothing.
func ReadSome(ctx context.Context, c *client.Client, s Selection) ([]Node, error) {
	nodes, err := Read(ctx, c, s)
	if err == nil && len(nodes) == 0 {
		err = errors.New(`no virtual node matches; "kubectl vk list" shows them`)
	}
	return nodes, err
}

// Existing reads those of the named nodes that exist, virtual or not.
func Existing(ctx context.Context, c *client.Client, names []string) ([]*corev1.Node, error) {
	nodes, err := client.List(ctx, c, client.Nodes, NodeQuery(Selection{Names: names}))
	return slices.DeleteFunc(nodes, func(node *corev1.Node) bool { return !slices.Contains(names, node.Name) }), err
}

// ReadLease is ReadLeases for one node.
func (n *Node) ReadLease(ctx context.Context, c *client.Client) error {
	nodes := []Node{*n}
	err := ReadLeases(ctx, c, nodes)
	*n = nodes[0]
	return err
}

// Query covers the nodes, and perhaps others.
func Query(nodes []Node) client.Query {
	if len(nodes) == 1 {
		return client.Query{Name: nodes[0].Name}
	}
	return client.Query{}
}

// LeaseQuery covers the leases of all the nodes, and perhaps others.
func LeaseQuery(nodes []Node) client.Query {
	return client.Query{Namespace: corev1.NamespaceNodeLease, Name: Query(nodes).Name}
}

// ReadLeases gives each node its lease. After an error the nodes are still usable.
func ReadLeases(ctx context.Context, c *client.Client, nodes []Node) error {
	if len(nodes) == 0 {
		return nil
	}
	leases, err := client.List(ctx, c, client.Leases, LeaseQuery(nodes))
	AttachLeases(nodes, leases, err)
	return err
}

// AttachLeases gives each node its lease from a list or a watch, which err says has failed.
func AttachLeases(nodes []Node, leases []*coordinationv1.Lease, err error) {
	// What a failed watch still holds is no longer renewed, and would make live nodes look stale.
	if err != nil {
		leases = nil
	}
	byName := map[string]*coordinationv1.Lease{}
	for _, lease := range leases {
		byName[lease.Name] = lease
	}
	for i := range nodes {
		nodes[i].Lease, nodes[i].LeaseUnknown = byName[nodes[i].Name], err != nil
	}
}
