package retire

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// PruneOptions say which nodes count as dead.
type PruneOptions struct {
	vnode.Selection
	// OlderThan is how long the heartbeat must have been gone. However short it is,
	// a node that still holds a good lease is never taken.
	OlderThan time.Duration
	DryRun    client.DryRun
	// NoWait returns without waiting for finalizers to release the nodes and pods.
	NoWait bool
	// Listening is told how long PlanPrune will listen for a heartbeat, if it has to.
	Listening func(time.Duration)
}

// NodePrune is the plan or the outcome of a prune for one node.
type NodePrune struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata names the node.
	Metadata client.Ref `json:"metadata"`
	// Provider is a short name such as "mock" or "azure".
	Provider string `json:"provider"`
	// Heartbeat is the last sign of life. It is absent if there has been none.
	Heartbeat *metav1.Time `json:"heartbeat,omitempty"`
	// Pruned is true once the node and all of Pods have gone.
	Pruned bool `json:"pruned"`
	// Kept says why the node was left alone after all.
	Kept string `json:"kept,omitempty"`
	// Pods are those stranded on the node.
	Pods []AffectedPod `json:"pods"`
}

// PrunePlan is what a prune would delete.
type PrunePlan struct {
	// Nodes is brought up to date by Apply, also when that fails.
	Nodes []NodePrune
	// Progress, if set, is told each change of a pod's state during Apply, never concurrently.
	Progress func(AffectedPod)

	nodes []observed.Node
	opts  PruneOptions
}

// PlanPrune finds the dead virtual nodes and their pods, and changes nothing. A named node that is not dead is an error.
func PlanPrune(ctx context.Context, c *client.Client, opts PruneOptions) (*PrunePlan, error) {
	nodes, err := observed.Read(ctx, c, opts.Selection)
	if err != nil {
		return nil, err
	}
	if err := observed.ReadLeases(ctx, c, nodes); err != nil {
		return nil, fmt.Errorf("cannot tell dead nodes from live ones without their leases: %w", err)
	}
	dead, err := opts.chooseDead(nodes, c.Now())
	if err != nil {
		return nil, err
	}
	if dead, err = opts.confirmDead(ctx, c, dead); err != nil {
		return nil, err
	}
	pods := observed.PodsByNode{}
	if err := observed.EachPod(ctx, c, dead, pods.Add); err != nil {
		return nil, err
	}
	plan := &PrunePlan{Nodes: []NodePrune{}, nodes: dead, opts: opts}
	for _, n := range dead {
		plan.Nodes = append(plan.Nodes, NodePrune{
			TypeMeta: client.TypeMeta("NodePrune"), Metadata: client.RefOf(n), Provider: n.Match.Provider,
			Heartbeat: n.Heartbeat(), Pods: planned(pods[n.Name]),
		})
	}
	return plan, nil
}

func (o PruneOptions) chooseDead(nodes []observed.Node, now time.Time) ([]observed.Node, error) {
	var dead []observed.Node
	for _, n := range nodes {
		silence := duration.HumanDuration(n.Silence(now))
		switch {
		case n.Stale(now) && n.Silence(now) >= o.OlderThan:
			dead = append(dead, n)
		case len(o.Names) == 0:
		case !n.Stale(now):
			return nil, fmt.Errorf("node %q is not dead: its last heartbeat was %s ago; stop what serves it first",
				n.Name, silence)
		default:
			return nil, fmt.Errorf("node %q has been silent for only %s, less than --older-than (%s)",
				n.Name, silence, duration.HumanDuration(o.OlderThan))
		}
	}
	return dead, nil
}

// nodeMonitorGrace is the silence after which the control plane, by default, gives a node up.
const nodeMonitorGrace = 50 * time.Second

// listeningTime is how long the node must stay silent to be dead by a measure that compares no clocks.
func listeningTime(n observed.Node) time.Duration {
	switch {
	case n.GivenUp() || n.Released():
		return 0
	case n.Lease == nil:
		// Only its status reports keep it alive, and they need come no sooner than this.
		return nodeMonitorGrace
	default:
		// A live node renews after a quarter of its lease.
		return n.LeaseDuration() * 3 / 8
	}
}

// confirmDead guards against a wrong clock on the node, by listening for a heartbeat.
func (o PruneOptions) confirmDead(ctx context.Context, c *client.Client, nodes []observed.Node) ([]observed.Node, error) {
	var listen time.Duration
	for _, n := range nodes {
		listen = max(listen, listeningTime(n))
	}
	if listen == 0 {
		return nodes, nil
	}
	if o.Listening != nil {
		o.Listening(listen)
	}
	w := client.NewWatcher(ctx, c)
	defer w.Stop()
	live := liveNodes{
		nodes:  client.Track(w, client.Nodes, observed.Query(nodes), client.TrackOptions[corev1.Node]{}),
		leases: client.Track(w, client.Leases, observed.LeaseQuery(nodes), client.TrackOptions[coordinationv1.Lease]{}),
	}
	end := time.Now().Add(listen)
	if err := w.Until(ctx, func() (bool, error) { return time.Now().After(end), nil }); err != nil {
		return nil, err
	}

	var revived []string
	nodes = slices.DeleteFunc(nodes, func(was observed.Node) bool {
		now := live.get(client.RefOf(was))
		if now.Node != nil && beatSince(now, was) {
			revived = append(revived, was.Name)
			return true
		}
		return now.Node == nil
	})
	if len(o.Names) > 0 && len(revived) > 0 {
		return nil, fmt.Errorf("node %q is not dead: it has just sent a heartbeat; "+
			"if that looks old, its clock is wrong", revived[0])
	}
	return nodes, nil
}

// beatSince reports whether the node has shown life since it was seen as was. It compares no clocks.
func beatSince(n, was observed.Node) bool {
	if n.Lease != nil && (was.Lease == nil || !n.Lease.Spec.RenewTime.Equal(was.Lease.Spec.RenewTime)) {
		return true
	}
	before, now := observed.ReadyCondition(was.Node), observed.ReadyCondition(n.Node)
	return !n.GivenUp() && (was.GivenUp() || !now.LastHeartbeatTime.Equal(&before.LastHeartbeatTime))
}
