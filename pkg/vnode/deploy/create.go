// Package deploy serves virtual nodes from a Deployment in the cluster.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/deployed"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// CreateOptions say what Create deploys.
type CreateOptions struct {
	Server
	DryRun client.DryRun
	// NoWait returns once the objects exist.
	NoWait bool
	// Progress is told how the wait is going.
	Progress func(ready, total int, state string)
}

// NodeDeployment is the outcome of Create.
type NodeDeployment struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata holds the name that was given, and the Deployment's namespace and UID.
	Metadata client.Ref `json:"metadata"`
	// Provider runs the pods.
	Provider string `json:"provider"`
	// Nodes are the names that the Deployment serves.
	Nodes []string `json:"nodes"`
	// Objects are those that were created.
	Objects []vnode.Object `json:"objects"`
	// Ready is true once this Deployment serves every node, and each is Ready.
	Ready bool `json:"ready"`
	// Findings say why not.
	Findings []diagnosis.Finding `json:"findings,omitempty"`
}

// Query selects the Deployment and its pods.
func (d *NodeDeployment) Query() client.Query {
	return deployed.Query(d.Metadata.Namespace, d.Metadata.Name)
}

// Names lists the names under which Create has deployed servers in the namespace.
func Names(ctx context.Context, c *client.Client, namespace string) (names []string, err error) {
	query := client.Query{Namespace: namespace, LabelSelector: deployed.Label}
	err = client.Each(ctx, c, deployed.Kinds["Deployment"], query, func(obj *metav1.PartialObjectMetadata) error {
		names = append(names, obj.Labels[deployed.Label])
		return nil
	})
	return names, err
}

// ErrNotStarting says that the server fails in a way that waiting will not mend.
var ErrNotStarting = errors.New("the node's Deployment is failing")

// Create deploys a server and waits until its nodes are Ready. If an object is refused, those
// already made are removed again. The result is nil unless objects remain in the cluster.
func Create(ctx context.Context, c *client.Client, opts CreateOptions) (*NodeDeployment, error) {
	manifests, err := opts.Manifests()
	if err != nil {
		return nil, err
	}
	result := &NodeDeployment{
		TypeMeta: client.TypeMeta("NodeDeployment"), Metadata: client.Ref{Name: opts.Name, Namespace: opts.Namespace},
		Provider: opts.Provider, Nodes: contract.NodeNames(opts.Name, opts.Count),
	}
	if err := opts.checkNames(ctx, c, result.Nodes); err != nil {
		return nil, err
	}
	if err := result.createObjects(ctx, c, manifests, opts.DryRun); err != nil {
		if opts.DryRun == client.DryRunNone && ctx.Err() == nil {
			result.undo(ctx, c)
		}
		if opts.DryRun != client.DryRunNone || len(result.Objects) == 0 {
			return nil, err
		}
		return result, err
	}
	if opts.DryRun != client.DryRunNone || opts.NoWait {
		return result, nil
	}
	return result, result.wait(ctx, c, opts.Progress)
}

// checkNames refuses the nodes that the server would refuse, before its role is given rights over them.
func (s Server) checkNames(ctx context.Context, c *client.Client, names []string) error {
	existing, err := observed.Existing(ctx, c, names)
	if err != nil {
		return err
	}
	nodes := make([]observed.Node, len(existing))
	for i, node := range existing {
		if node.Labels[contract.ProviderLabel] != s.Provider {
			return fmt.Errorf("node %q exists and is not a %s node of kubectl vk; choose another name", node.Name, s.Provider)
		}
		nodes[i].Node = node
	}
	if err := observed.ReadLeases(ctx, c, nodes); err != nil {
		return err
	}
	i := slices.IndexFunc(nodes, func(n observed.Node) bool { return !n.Stale(c.Now()) })
	if i >= 0 {
		return fmt.Errorf("node %q is being served already; stop what serves it, or choose another name", nodes[i].Name)
	}
	return nil
}

func (d *NodeDeployment) createObjects(
	ctx context.Context, c *client.Client, manifests []*unstructured.Unstructured, dryRun client.DryRun,
) error {
	for _, manifest := range manifests {
		object := vnode.Object{Kind: manifest.GetKind(), Ref: client.RefOf(manifest)}
		created, err := client.Create(ctx, c, deployed.Kinds[object.Kind], manifest, client.CreateOptions{DryRun: dryRun})
		if apierrors.IsAlreadyExists(err) {
			remove := diagnosis.Kubectl(d.Metadata.Namespace, "vk", "delete", d.Metadata.Name)
			return fmt.Errorf("%s exists already; choose another name, or run: %s", object, remove)
		}
		if err != nil {
			return fmt.Errorf("creating %s: %w", object, err)
		}
		if dryRun == client.DryRunNone {
			object.UID = created.UID
		}
		d.Objects = append(d.Objects, object)
	}
	// The Deployment is last, and stands for the whole.
	d.Metadata.UID = d.Objects[len(d.Objects)-1].UID
	return nil
}

// undo leaves in Objects what it could not remove.
func (d *NodeDeployment) undo(ctx context.Context, c *client.Client) {
	for i, o := range slices.Backward(d.Objects) {
		if client.Delete(ctx, c, deployed.Kinds[o.Kind], o.Ref, client.DeleteOptions{}) != nil {
			return
		}
		d.Objects = d.Objects[:i]
	}
}
