// Package retire takes virtual nodes out of service: it cordons, drains, prunes and deletes them.
// Every operation refuses a node that is not virtual.
package retire

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// DrainOptions have the meaning of the kubectl drain flags of the same names.
type DrainOptions struct {
	vnode.Selection
	Force              bool
	IgnoreDaemonSets   bool
	DeleteEmptyDirData bool
	PodSelector        string
	// GracePeriodSeconds replaces each pod's own, if set.
	GracePeriodSeconds *int64
	DryRun             client.DryRun
	// NoWait returns once every eviction has been accepted.
	NoWait bool
}

// NodeDrain is the plan or the outcome of a drain for one node.
type NodeDrain struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata names the node.
	Metadata client.Ref `json:"metadata"`
	// Drained is true once all of Pods have gone.
	Drained bool `json:"drained"`
	// Pods are those to evict.
	Pods []AffectedPod `json:"pods"`
	// Warning names the pods that stay, or that go although something is lost with them.
	Warning string `json:"warning,omitempty"`
}

// DrainPlan is what a drain would evict.
type DrainPlan struct {
	// Nodes is brought up to date by Apply, also when that fails.
	Nodes []NodeDrain
	// Progress, if set, is told each change of a pod's state during Apply, never concurrently.
	Progress func(AffectedPod)
	// Missing names what a dry run could not check.
	Missing diagnosis.Gaps

	nodes []observed.Node
	opts  DrainOptions
}

// PlanDrain chooses the pods to evict, by kubectl drain's rules, and changes nothing.
func PlanDrain(ctx context.Context, c *client.Client, opts DrainOptions) (*DrainPlan, error) {
	nodes, err := observed.ReadSome(ctx, c, opts.Selection)
	if err != nil {
		return nil, err
	}
	plan := &DrainPlan{nodes: nodes, opts: opts}
	return plan, plan.choosePods(ctx, c)
}

func (p *DrainPlan) choosePods(ctx context.Context, c *client.Client) error {
	helper := &drain.Helper{
		Ctx: ctx, Client: c.Kube, PodSelector: p.opts.PodSelector,
		Force: p.opts.Force, IgnoreAllDaemonSets: p.opts.IgnoreDaemonSets, DeleteEmptyDirData: p.opts.DeleteEmptyDirData,
	}
	drains := make([]NodeDrain, len(p.nodes))
	err := firstOf(client.Bulk(ctx, indexes(p.nodes), client.BulkOptions[int]{}, func(i int) error {
		return c.Retry(ctx, func() error {
			list, errs := helper.GetPodsForDeletion(p.nodes[i].Name)
			if list == nil {
				return errors.Join(errs...)
			}
			if len(errs) > 0 {
				return drainRefusal(p.nodes[i].Name, errs)
			}
			drains[i] = NodeDrain{
				TypeMeta: client.TypeMeta("NodeDrain"), Metadata: client.RefOf(p.nodes[i]),
				Pods: planned(pointers(list.Pods())), Warning: list.Warnings(),
			}
			return nil
		})
	}))
	if err == nil {
		p.Nodes = drains
	}
	return err
}

func drainRefusal(node string, errs []error) error {
	reasons := make([]string, len(errs))
	for i, err := range errs {
		reasons[i] = err.Error()
	}
	slices.Sort(reasons)
	return fmt.Errorf("node %q cannot be drained: %s", node, strings.Join(reasons, "; "))
}

// Apply cordons the nodes, evicts their pods within the pods' disruption budgets, and waits until they have gone.
func (p *DrainPlan) Apply(ctx context.Context, c *client.Client) error {
	if err := cordonAll(ctx, c, p.nodes, p.opts.DryRun); err != nil {
		return err
	}
	if p.opts.DryRun == client.DryRunNone {
		// Pods may have arrived between the plan and the cordon.
		if err := p.choosePods(ctx, c); err != nil {
			return err
		}
	}
	run := removal{
		client: c, nodes: p.nodes, progress: p.Progress,
		dryRun: p.opts.DryRun, gracePeriod: p.opts.GracePeriodSeconds, noWait: p.opts.NoWait,
	}
	for i := range p.Nodes {
		run.pods = append(run.pods, pointers(p.Nodes[i].Pods)...)
	}
	if p.opts.DryRun != client.DryRunNone {
		return run.evictDryRun(ctx, &p.Missing)
	}
	err := run.evict(ctx)
	for i := range p.Nodes {
		p.Nodes[i].Drained = allGone(p.Nodes[i].Pods)
	}
	return err
}

func allGone(pods []AffectedPod) bool {
	return !slices.ContainsFunc(pods, func(pod AffectedPod) bool { return pod.State != PodGone })
}
