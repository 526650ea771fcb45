package retire

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/deployed"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// Apply evicts the pods while the server can still stop them in its backend, and then
// removes the server and its nodes. After a failure, a new plan picks up what is left.
func (p *DeletePlan) Apply(ctx context.Context, c *client.Client) error {
	if p.opts.DryRun != client.DryRunNone {
		return p.applyDryRun(ctx, c)
	}
	var steps []func(context.Context, *client.Client) error
	if !p.unserved() {
		steps = append(steps, p.findNodes, p.evictPods, p.stopServer, p.findNodes)
	}
	for _, step := range append(steps, p.removeNodes) {
		if err := step(ctx, c); err != nil {
			return err
		}
	}
	// The ClusterRole goes last, so that it is still there to be found if we are stopped.
	err := p.deleteObjects(ctx, c, "ConfigMap", "ServiceAccount", "Role", "ClusterRole")
	p.Result.Deleted = err == nil
	return err
}

func (p *DeletePlan) applyDryRun(ctx context.Context, c *client.Client) error {
	if !p.unserved() {
		var missing diagnosis.Gaps
		err := p.removal(c).evictDryRun(ctx, &missing)
		for _, gap := range missing {
			p.Result.Warnings = append(p.Result.Warnings, "not checked: "+gap.String())
		}
		if err != nil {
			return err
		}
	}
	if p.opts.DryRun == client.DryRunClient {
		return nil
	}
	return p.deleteObjects(ctx, c,
		"Deployment", "ClusterRoleBinding", "RoleBinding", "Node", "ConfigMap", "ServiceAccount", "Role", "ClusterRole")
}

func (p *DeletePlan) removal(c *client.Client) removal {
	return removal{client: c, nodes: p.nodes, pods: pointers(p.Result.Pods), progress: p.Progress, dryRun: p.opts.DryRun}
}

func (p *DeletePlan) evictPods(ctx context.Context, c *client.Client) error {
	if err := cordonAll(ctx, c, p.nodes, client.DryRunNone); err != nil {
		return err
	}
	// Pods may have arrived between the plan and the cordon.
	if err := p.findPods(ctx, c); err != nil {
		return err
	}
	if err := p.removal(c).evict(ctx); !errors.Is(err, ErrStranded) {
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
	deployment := client.Track(w, deployed.Kinds["Deployment"], deployed.Query(p.opts.Namespace, p.opts.Name),
		client.TrackOptions[metav1.PartialObjectMetadata]{})
	if err := w.Until(ctx, func() (bool, error) { return len(deployment.Items()) == 0, nil }); err != nil {
		return fmt.Errorf("waiting for the pod of deployment %s/%s to stop: %w",
			p.opts.Namespace, deployed.LocalName(p.opts.Name), err)
	}
	return p.deleteObjects(ctx, c, "ClusterRoleBinding", "RoleBinding")
}

func (p *DeletePlan) removeNodes(ctx context.Context, c *client.Client) error {
	if len(p.nodes) == 0 {
		return p.removal(c).waitForPods(ctx)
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
	if err := observed.EachPod(ctx, c, p.nodes, func(pod *corev1.Pod) { left = append(left, pod) }); err != nil {
		return err
	}
	if unstopped := len(observed.Unfinished(left)); unstopped > 0 {
		p.Result.Warnings = append(p.Result.Warnings,
			"the node did not stop "+text.Count(unstopped, "pod")+"; look in its backend for work that still runs")
	}
	if err := clearPods(ctx, c, planned(left), client.DryRunNone); err != nil {
		return err
	}
	return p.removal(c).wait(ctx)
}

func (p *DeletePlan) deleteObjects(ctx context.Context, c *client.Client, kinds ...string) error {
	for _, kind := range kinds {
		objects := slices.DeleteFunc(slices.Clone(p.Result.Objects), func(o vnode.Object) bool { return o.Kind != kind })
		opts := client.DeleteOptions{DryRun: p.opts.DryRun}
		if kind == "Deployment" {
			opts.Propagation = metav1.DeletePropagationForeground
		}
		err := firstOf(client.Bulk(ctx, objects, client.BulkOptions[vnode.Object]{}, func(o vnode.Object) error {
			return client.Delete(ctx, c, deployed.Kinds[kind], o.Ref, opts)
		}))
		if err != nil {
			return err
		}
	}
	return nil
}
