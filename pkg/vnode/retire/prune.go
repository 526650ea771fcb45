package retire

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// errRevived says that a node is no longer the dead one of the plan.
var errRevived = errors.New("it came back to life after the plan was made")

// Apply deletes each node that is still silent, then its pods, and waits until they have gone.
func (p *PrunePlan) Apply(ctx context.Context, c *client.Client) error {
	if p.opts.DryRun == client.DryRunClient {
		return nil
	}
	outcomes := client.Bulk(ctx, indexes(p.nodes), client.BulkOptions[int]{Workers: 8}, func(i int) error {
		// The node goes first, so that no DaemonSet refills it. If we stop here, the control plane collects its pods.
		if err := deleteIfSilent(ctx, c, p.nodes[i], p.opts.DryRun); err != nil {
			return err
		}
		return clearPods(ctx, c, p.Nodes[i].Pods, p.opts.DryRun)
	})
	run := removal{client: c, progress: p.Progress}
	for i, err := range outcomes {
		switch {
		case errors.Is(err, errRevived):
			p.Nodes[i].Kept = errRevived.Error()
			if len(p.opts.Names) == 0 {
				outcomes[i] = nil
			}
		case err == nil:
			run.nodes, run.pods = append(run.nodes, p.nodes[i]), append(run.pods, pointers(p.Nodes[i].Pods)...)
		}
	}
	if len(run.nodes) == 0 || p.opts.DryRun != client.DryRunNone || p.opts.NoWait {
		return firstOf(outcomes)
	}
	err := run.wait(ctx)
	for i := range p.Nodes {
		p.Nodes[i].Pruned = err == nil && outcomes[i] == nil && p.Nodes[i].Kept == ""
	}
	return firstOf(append(outcomes, err))
}

// deleteIfSilent deletes the node and its lease, unless it has shown life since it was seen as was.
func deleteIfSilent(ctx context.Context, c *client.Client, was observed.Node, dryRun client.DryRun) error {
	for {
		node, err := client.Get(ctx, c, client.Nodes, "", was.Name)
		if apierrors.IsNotFound(err) {
			return nil
		}
		if err != nil {
			return err
		}
		n, err := observed.Recognize(node)
		if err == nil {
			if err := n.ReadLease(ctx, c); err != nil {
				return err
			}
		}
		if err != nil || node.UID != was.UID || beatSince(n, was) {
			return fmt.Errorf("node %q was kept: %w", was.Name, errRevived)
		}
		err = client.Delete(ctx, c, client.Nodes, client.RefOf(node),
			client.DeleteOptions{DryRun: dryRun, ResourceVersion: node.ResourceVersion})
		if errors.Is(err, client.ErrChanged) {
			continue
		}
		if lease := n.Lease; err == nil && lease != nil {
			// Most leases are owned by their node and go with it, so a failure here costs nothing.
			_ = client.Delete(ctx, c, client.Leases, client.RefOf(lease),
				client.DeleteOptions{DryRun: dryRun, ResourceVersion: lease.ResourceVersion})
		}
		return err
	}
}

// clearPods removes pods whose node has gone, without the grace period that nobody is left to end.
func clearPods(ctx context.Context, c *client.Client, pods []AffectedPod, dryRun client.DryRun) error {
	return firstOf(client.Bulk(ctx, pointers(pods), client.BulkOptions[*AffectedPod]{}, func(pod *AffectedPod) error {
		if dryRun == client.DryRunNone {
			markDisrupted(ctx, c, pod.Ref)
		}
		err := client.Delete(ctx, c, client.Pods, pod.Ref,
			client.DeleteOptions{DryRun: dryRun, GracePeriodSeconds: new(int64(0))})
		if err != nil && !errors.Is(err, client.ErrChanged) {
			return fmt.Errorf("deleting pod %s: %w", pod.Ref, err)
		}
		if dryRun == client.DryRunNone {
			pod.State = PodTerminating
		}
		return nil
	}))
}

// markDisrupted fails a pod as the pod garbage collector would, so that its Job replaces it at once
// and need not count it. Where that is not allowed, the collector does it within about a minute.
func markDisrupted(ctx context.Context, c *client.Client, ref client.Ref) {
	pod, err := client.Get(ctx, c, client.Pods, ref.Namespace, ref.Name)
	if err != nil || pod.UID != ref.UID || podfacts.Ended(pod) {
		return
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"phase":"Failed","conditions":[{"type":%q,"status":"True",`+
		`"reason":"DeletionByPodGC","message":"kubectl vk: node no longer exists","lastTransitionTime":%q}]}}`,
		ref.UID, corev1.DisruptionTarget, text.Stamp(c.Now()))
	_, _ = client.Patch(ctx, c, client.Pods, ref, types.StrategicMergePatchType, patch,
		client.PatchOptions{Subresource: "status"})
}
