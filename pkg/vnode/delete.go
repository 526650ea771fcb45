package vnode

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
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
	Metadata        client.Ref `json:"metadata"`
	// Deleted is true once everything listed has gone.
	Deleted bool `json:"deleted"`
	// Objects holds the nodes and what Create made.
	Objects  []Object      `json:"objects"`
	Pods     []AffectedPod `json:"pods"`
	Warnings []string      `json:"warnings,omitempty"`
}

// DeletePlan is what deleting a server would remove.
type DeletePlan struct {
	// Result is brought up to date by Apply, also when that fails.
	Result NodeDeletion
	// Progress, if set, is told each change of a pod's state during Apply, never concurrently.
	Progress func(AffectedPod)

	nodes []observed
	opts  DeleteOptions
	// served names the nodes that the Deployment may register. It is empty for a node that has none of ours.
	served []string
}

// PlanDelete finds what Create made under the name, with its nodes and their pods, and changes nothing.
// Where Create made nothing, it takes the virtual node of that name, provided that nothing serves it.
func PlanDelete(ctx context.Context, c *client.Client, opts DeleteOptions) (*DeletePlan, error) {
	plan := &DeletePlan{opts: opts, Result: NodeDeletion{
		TypeMeta: client.TypeMeta("NodeDeletion"), Metadata: client.Ref{Name: opts.Name, Namespace: opts.Namespace}, Pods: []AffectedPod{},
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
	return eachPod(ctx, c, p.nodes, func(pod *corev1.Pod) {
		if ref := client.RefOf(pod); !listed.Has(ref) {
			p.Result.Pods = append(p.Result.Pods, AffectedPod{Ref: ref, State: PodPlanned})
		}
	})
}

func (p *DeletePlan) findObjects(ctx context.Context, c *client.Client) error {
	local := client.Ref{Namespace: p.opts.Namespace, Name: localName(p.opts.Name)}
	global := client.Ref{Name: globalName(p.opts.Name)}
	leases := client.Ref{Namespace: corev1.NamespaceNodeLease, Name: global.Name}
	for _, o := range []Object{
		{"Deployment", local}, {"ClusterRoleBinding", global}, {"RoleBinding", leases},
		{"ConfigMap", local}, {"ServiceAccount", local}, {"Role", leases}, {"ClusterRole", global},
	} {
		found, err := client.Get(ctx, c, serverKinds[o.Kind], o.Namespace, o.Name)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return err
		}
		ours, err := belongsTo(found, p.opts.Name, p.opts.Namespace)
		if err != nil {
			return err
		}
		if ours {
			p.Result.Objects = append(p.Result.Objects, Object{Kind: o.Kind, Ref: client.RefOf(found)})
			p.served = servedNames(found)
		}
	}
	return nil
}

// findUnserved refuses a live node, whose server would keep its pods running or register it again.
func (p *DeletePlan) findUnserved(ctx context.Context, c *client.Client) error {
	n, err := readNode(ctx, c, p.opts.Name)
	if err != nil {
		return err
	}
	nodes := []observed{n}
	if err := readLeases(ctx, c, nodes); err != nil {
		return err
	}
	if !nodes[0].stale(time.Now()) {
		return fmt.Errorf("node %q is being served, and \"kubectl vk create\" made nothing under that name; stop what serves it first", n.Name)
	}
	p.nodes, err = PruneOptions{Selection: Selection{Names: []string{n.Name}}}.confirmDead(ctx, c, nodes)
	p.Result.Metadata = client.RefOf(n)
	p.Result.Objects = []Object{{Kind: "Node", Ref: client.RefOf(n)}}
	return err
}

// findNodes takes only the nodes that this server registered: something else may have its names by now.
// It replaces those found before, since a server registers nodes for as long as it runs.
func (p *DeletePlan) findNodes(ctx context.Context, c *client.Client) error {
	nodes, err := existingNodes(ctx, c, p.served)
	if err != nil {
		return err
	}
	p.nodes, p.Result.Warnings = nil, nil
	p.Result.Objects = slices.DeleteFunc(p.Result.Objects, func(o Object) bool { return o.Kind == "Node" })
	for _, node := range nodes {
		n, err := recognize(node)
		if err != nil || !servedBy(node, p.opts.Namespace, p.opts.Name) {
			p.Result.Warnings = append(p.Result.Warnings, fmt.Sprintf("node %s stays, since this Deployment does not serve it", node.Name))
			continue
		}
		p.nodes = append(p.nodes, n)
		p.Result.Objects = append(p.Result.Objects, Object{Kind: "Node", Ref: client.RefOf(n)})
	}
	return nil
}

func existingNodes(ctx context.Context, c *client.Client, names []string) ([]*corev1.Node, error) {
	nodes, err := client.List(ctx, c, client.Nodes, Selection{Names: names}.query())
	return slices.DeleteFunc(nodes, func(node *corev1.Node) bool { return !slices.Contains(names, node.Name) }), err
}

// Apply evicts the pods while the server can still stop them in its backend, and then
// removes the server and its nodes. After a failure, a new plan picks up what is left.
func (p *DeletePlan) Apply(ctx context.Context, c *client.Client) error {
	if p.opts.DryRun == client.DryRunClient {
		return nil
	}
	if p.opts.DryRun == client.DryRunServer {
		return p.deleteObjects(ctx, c, "Deployment", "ClusterRoleBinding", "RoleBinding", "Node", "ConfigMap", "ServiceAccount", "Role", "ClusterRole")
	}
	steps := []func(context.Context, *client.Client) error{p.findNodes, p.evictPods, p.stopServer, p.findNodes, p.removeNodes}
	if p.unserved() {
		steps = steps[len(steps)-1:]
	}
	for _, step := range steps {
		if err := step(ctx, c); err != nil {
			return err
		}
	}
	// The ClusterRole goes last, so that it is still there to be found if we are stopped.
	err := p.deleteObjects(ctx, c, "ConfigMap", "ServiceAccount", "Role", "ClusterRole")
	p.Result.Deleted = err == nil
	return err
}

func (p *DeletePlan) removal(c *client.Client) removal {
	return removal{client: c, nodes: p.nodes, pods: pointers(p.Result.Pods), progress: p.Progress}
}

func (p *DeletePlan) evictPods(ctx context.Context, c *client.Client) error {
	if err := cordonAll(ctx, c, p.nodes, client.DryRunNone); err != nil {
		return err
	}
	// Pods may have arrived between the plan and the cordon.
	if err := p.findPods(ctx, c); err != nil {
		return err
	}
	if err := p.removal(c).evict(ctx, evictor{client: c}, false); !errors.Is(err, ErrStranded) {
		return err
	}
	return nil
}

// stopServer waits for the serving pod to go and revokes its access, since a live server registers a deleted node again.
func (p *DeletePlan) stopServer(ctx context.Context, c *client.Client) error {
	if err := p.deleteObjects(ctx, c, "Deployment"); err != nil {
		return err
	}
	w := client.NewWatcher(ctx, c)
	defer w.Stop()
	deployment := client.Track(w, serverKinds["Deployment"], ServerQuery(p.opts.Namespace, p.opts.Name), client.TrackOptions[metav1.PartialObjectMetadata]{})
	if err := w.Until(ctx, func() (bool, error) { return len(deployment.Items()) == 0, nil }); err != nil {
		return fmt.Errorf("waiting for the pod of deployment %s/%s to stop: %w", p.opts.Namespace, localName(p.opts.Name), err)
	}
	return p.deleteObjects(ctx, c, "ClusterRoleBinding", "RoleBinding")
}

func (p *DeletePlan) removeNodes(ctx context.Context, c *client.Client) error {
	if len(p.nodes) == 0 {
		return p.removal(c).wait(ctx)
	}
	var err error
	if p.unserved() {
		err = deleteIfSilent(ctx, c, p.nodes[0], client.DryRunNone)
	} else {
		err = p.deleteObjects(ctx, c, "Node")
	}
	if err != nil {
		return err
	}
	// These were stranded, or a DaemonSet made them after the evictions.
	var left []*corev1.Pod
	if err := eachPod(ctx, c, p.nodes, func(pod *corev1.Pod) { left = append(left, pod) }); err != nil {
		return err
	}
	if unstopped := int(requestedBy(left).Pods); unstopped > 0 {
		p.Result.Warnings = append(p.Result.Warnings, "the node did not stop "+text.Count(unstopped, "pod")+"; look in its backend for work that still runs")
	}
	if err := clearPods(ctx, c, planned(left), client.DryRunNone); err != nil {
		return err
	}
	if err := p.removal(c).wait(ctx); err != nil {
		return err
	}
	return waitNodesGone(ctx, c, p.nodes)
}

func (p *DeletePlan) deleteObjects(ctx context.Context, c *client.Client, kinds ...string) error {
	for _, kind := range kinds {
		objects := slices.DeleteFunc(slices.Clone(p.Result.Objects), func(o Object) bool { return o.Kind != kind })
		err := firstOf(client.Bulk(ctx, objects, client.BulkOptions[Object]{}, func(o Object) error {
			opts := client.DeleteOptions{DryRun: p.opts.DryRun}
			switch kind {
			case "Node":
				return client.Delete(ctx, c, client.Nodes, o.Ref, opts)
			case "Deployment":
				opts.Propagation = metav1.DeletePropagationForeground
			}
			return client.Delete(ctx, c, serverKinds[kind], o.Ref, opts)
		}))
		if err != nil {
			return err
		}
	}
	return nil
}
