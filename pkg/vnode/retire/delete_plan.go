package retire

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/deployed"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// DeleteOptions name the server that PlanDelete removes.
type DeleteOptions struct {
	Name      string
	Namespace string
	DryRun    client.DryRun
}

// NodeDeletion is the plan or the outcome of deleting a server.
type NodeDeletion struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata holds the name that was given.
	Metadata client.Ref `json:"metadata"`
	// Deleted is true once everything listed has gone.
	Deleted bool `json:"deleted"`
	// Objects holds the nodes and what Create made.
	Objects []vnode.Object `json:"objects"`
	// Pods are those on the nodes.
	Pods []AffectedPod `json:"pods"`
	// Warnings say what stays, or could not be checked.
	Warnings []string `json:"warnings,omitempty"`
}

// DeletePlan is what deleting a server would remove.
type DeletePlan struct {
	// Result is brought up to date by Apply, also when that fails.
	Result NodeDeletion
	// Progress, if set, is told each change of a pod's state during Apply, never concurrently.
	Progress func(AffectedPod)

	nodes []observed.Node
	opts  DeleteOptions
	// served names the nodes that the Deployment may register. It is empty for a node that has none of ours.
	served []string
}

// PlanDelete finds what Create made under the name, with its nodes and their pods, and changes nothing.
// Where Create made nothing, it takes the virtual node of that name, provided that nothing serves it.
func PlanDelete(ctx context.Context, c *client.Client, opts DeleteOptions) (*DeletePlan, error) {
	plan := &DeletePlan{opts: opts, Result: NodeDeletion{
		TypeMeta: client.TypeMeta("NodeDeletion"), Metadata: client.Ref{Name: opts.Name, Namespace: opts.Namespace},
		Pods: []AffectedPod{},
	}}
	err := plan.findObjects(ctx, c)
	if err != nil {
		return nil, err
	}
	if plan.unserved() {
		err = plan.findUnserved(ctx, c)
	} else {
		err = plan.findNodes(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	return plan, plan.findPods(ctx, c)
}

func (p *DeletePlan) unserved() bool { return len(p.served) == 0 }

// findPods adds the nodes' pods that the result does not list yet.
func (p *DeletePlan) findPods(ctx context.Context, c *client.Client) error {
	listed := sets.New[client.Ref]()
	for _, pod := range p.Result.Pods {
		listed.Insert(pod.Ref)
	}
	return observed.EachPod(ctx, c, p.nodes, func(pod *corev1.Pod) {
		if ref := client.RefOf(pod); !listed.Has(ref) {
			p.Result.Pods = append(p.Result.Pods, AffectedPod{Ref: ref, State: PodPlanned})
		}
	})
}

func (p *DeletePlan) findObjects(ctx context.Context, c *client.Client) error {
	local := client.Ref{Namespace: p.opts.Namespace, Name: deployed.LocalName(p.opts.Name)}
	global := client.Ref{Name: deployed.GlobalName(p.opts.Name)}
	// Earlier releases made a Role and its binding for the leases.
	leases := client.Ref{Namespace: corev1.NamespaceNodeLease, Name: global.Name}
	for _, o := range []vnode.Object{
		{Kind: "Deployment", Ref: local}, {Kind: "ClusterRoleBinding", Ref: global}, {Kind: "RoleBinding", Ref: leases},
		{Kind: "ConfigMap", Ref: local}, {Kind: "ServiceAccount", Ref: local},
		{Kind: "Role", Ref: leases}, {Kind: "ClusterRole", Ref: global},
	} {
		found, err := client.Get(ctx, c, deployed.Kinds[o.Kind], o.Namespace, o.Name)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return err
		}
		ours, err := deployed.BelongsTo(found, p.opts.Name, p.opts.Namespace)
		if err != nil {
			return err
		}
		if ours {
			p.Result.Objects = append(p.Result.Objects, vnode.Object{Kind: o.Kind, Ref: client.RefOf(found)})
			p.served = deployed.ServedNames(found)
		}
	}
	return nil
}

// findUnserved refuses a live node, whose server would keep its pods running or register it again.
func (p *DeletePlan) findUnserved(ctx context.Context, c *client.Client) error {
	n, err := observed.ReadOne(ctx, c, p.opts.Name)
	if err != nil {
		return err
	}
	if err := n.ReadLease(ctx, c); err != nil {
		return err
	}
	if !n.Stale(c.Now()) {
		return fmt.Errorf("node %q is being served, and \"kubectl vk create\" made nothing under that name; "+
			"stop what serves it first", n.Name)
	}
	p.nodes, err = PruneOptions{Selection: vnode.Selection{Names: []string{n.Name}}}.confirmDead(ctx, c, []observed.Node{n})
	p.Result.Metadata = client.RefOf(n)
	p.Result.Objects = []vnode.Object{{Kind: "Node", Ref: client.RefOf(n)}}
	return err
}

// findNodes takes only the nodes that this server registered: something else may have its names by now.
// It replaces those found before, since a server registers nodes for as long as it runs.
func (p *DeletePlan) findNodes(ctx context.Context, c *client.Client) error {
	nodes, err := observed.Existing(ctx, c, p.served)
	if err != nil {
		return err
	}
	p.nodes, p.Result.Warnings = nil, nil
	p.Result.Objects = slices.DeleteFunc(p.Result.Objects, func(o vnode.Object) bool { return o.Kind == "Node" })
	for _, node := range nodes {
		n, err := observed.Recognize(node)
		if err != nil || !deployed.ServedBy(node, p.opts.Namespace, p.opts.Name) {
			p.Result.Warnings = append(p.Result.Warnings,
				fmt.Sprintf("node %s stays, since this Deployment does not serve it", node.Name))
			continue
		}
		p.nodes = append(p.nodes, n)
		p.Result.Objects = append(p.Result.Objects, vnode.Object{Kind: "Node", Ref: client.RefOf(n)})
	}
	return nil
}
