package retire

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// CordonOptions say which nodes Cordon changes, and how.
type CordonOptions struct {
	vnode.Selection
	// Uncordon makes the nodes schedulable again.
	Uncordon bool
	DryRun   client.DryRun
}

// NodeCordon is the outcome of Cordon for one node.
type NodeCordon struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata names the node.
	Metadata client.Ref `json:"metadata"`
	// Cordoned is the state that the node now has.
	Cordoned bool `json:"cordoned"`
	// Changed is false if the node was so already.
	Changed bool `json:"changed"`
}

// Cordon marks nodes unschedulable, or schedulable. It changes none if a named node is
// not virtual. With an error it still returns the nodes that it did change.
func Cordon(ctx context.Context, c *client.Client, opts CordonOptions) ([]NodeCordon, error) {
	nodes, err := observed.ReadSome(ctx, c, opts.Selection)
	if err != nil {
		return nil, err
	}
	failures := client.Bulk(ctx, nodes, client.BulkOptions[observed.Node]{}, func(n observed.Node) error {
		if n.Spec.Unschedulable != opts.Uncordon {
			return nil
		}
		return setUnschedulable(ctx, c, client.RefOf(n), !opts.Uncordon, opts.DryRun)
	})
	var results []NodeCordon
	for i, n := range nodes {
		if failures[i] == nil {
			results = append(results, NodeCordon{
				TypeMeta: client.TypeMeta("NodeCordon"), Metadata: client.RefOf(n),
				Cordoned: !opts.Uncordon, Changed: n.Spec.Unschedulable == opts.Uncordon,
			})
		}
	}
	return results, firstOf(failures)
}

func cordonAll(ctx context.Context, c *client.Client, nodes []observed.Node, dryRun client.DryRun) error {
	return firstOf(client.Bulk(ctx, nodes, client.BulkOptions[observed.Node]{}, func(n observed.Node) error {
		return setUnschedulable(ctx, c, client.RefOf(n), true, dryRun)
	}))
}

func setUnschedulable(
	ctx context.Context, c *client.Client, node client.Ref, unschedulable bool, dryRun client.DryRun,
) error {
	if dryRun == client.DryRunClient {
		return nil
	}
	// A UID cannot change, so the patch fails on a namesake.
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"unschedulable":%t}}`, node.UID, unschedulable)
	return c.Retry(ctx, func() error {
		_, err := client.Patch(ctx, c, client.Nodes, node, types.MergePatchType, patch, client.PatchOptions{DryRun: dryRun})
		return err
	})
}
