package podfit

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// Cluster is the room that is left on a set of nodes. It changes none of the objects that it is given.
type Cluster struct{ hosts []*host }

type host struct {
	node *corev1.Node
	pods []*corev1.Pod
	free corev1.ResourceList
}

// NewCluster counts the pods that are bound or nominated to one of the nodes and have not ended.
// Leave a workload's own pods out to learn how large it could be in all.
func NewCluster(nodes []*corev1.Node, pods []*corev1.Pod) *Cluster {
	hosted := map[string][]*corev1.Pod{}
	for _, pod := range pods {
		name := cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName)
		if !podfacts.Ended(pod) {
			hosted[name] = append(hosted[name], pod)
		}
	}
	c := &Cluster{}
	for _, node := range nodes {
		c.hosts = append(c.hosts, &host{node, hosted[node.Name], Free(node, hosted[node.Name])})
	}
	return c
}

// Room says how many more copies of a pod could be scheduled now.
type Room struct {
	// Total is the sum over Nodes.
	Total int
	// Nodes has one entry for each node, in the cluster's order.
	Nodes []NodeRoom
	// Unchecked names the fields of the pod that may allow fewer, and that nodes and pods alone do not settle.
	Unchecked []string
}

// NodeRoom is one node's share of a Room.
type NodeRoom struct {
	Node  *corev1.Node
	Times int
	// Limit is what keeps Times from being larger: one of the constants, or the name of a resource.
	Limit Limit
}

// Limit is a reason why a node takes no more copies of a pod.
type Limit string

// The limits that are not resources.
const (
	NotSelected  Limit = "node selector"
	NotReady     Limit = "not ready"
	Tainted      Limit = "taint"
	HostPort     Limit = "host port"
	Affinity     Limit = "pod affinity"
	AntiAffinity Limit = "pod anti-affinity"
	Spread       Limit = "topology spread"
)

func (r *NodeRoom) atMost(times int, limit Limit) {
	if times < r.Times {
		r.Times, r.Limit = times, limit
	}
}

// Room counts copies of the pod, which needs its namespace and labels for the rules between pods.
func (c *Cluster) Room(pod *corev1.Pod) Room {
	room := Room{Nodes: make([]NodeRoom, len(c.hosts)), Unchecked: unchecked(&pod.Spec)}
	needs, ports := Needs(pod), hostPorts(&pod.Spec)
	for i, h := range c.hosts {
		room.Nodes[i] = h.room(&pod.Spec, needs, ports)
	}
	c.applyAntiAffinity(pod, room.Nodes)
	c.applyAffinity(pod, room.Nodes)
	c.applySpread(pod, room.Nodes)
	for _, n := range room.Nodes {
		room.Total += n.Times
	}
	return room
}

// Place takes the room for up to n copies of the pod, filling node after node, and returns how many found room.
func (c *Cluster) Place(pod *corev1.Pod, n int) (placed int) {
	needs := Needs(pod)
	for i, share := range c.Room(pod).Nodes {
		h := c.hosts[i]
		for range min(share.Times, n-placed) {
			h.pods = append(h.pods, pod)
			subtract(h.free, needs)
			placed++
		}
	}
	return placed
}

func (h *host) room(spec *corev1.PodSpec, needs corev1.ResourceList, ports []corev1.ContainerPort) NodeRoom {
	pinnedElsewhere := spec.NodeName != "" && spec.NodeName != h.node.Name
	switch {
	case pinnedElsewhere || !Selects(spec, h.node):
		return NodeRoom{Node: h.node, Limit: NotSelected}
	case !IsUp(h.node):
		return NodeRoom{Node: h.node, Limit: NotReady}
	case len(Untolerated(spec, Taints(h.node))) > 0:
		return NodeRoom{Node: h.node, Limit: Tainted}
	}
	times, scarcest := timesInto(needs, h.free)
	room := NodeRoom{h.node, times, Limit(scarcest)}
	if len(ports) > 0 {
		room.atMost(1, HostPort)
		if slices.ContainsFunc(h.pods, func(p *corev1.Pod) bool { return portsClash(ports, hostPorts(&p.Spec)) }) {
			room.atMost(0, HostPort)
		}
	}
	return room
}

// IsUp reports whether a node's pods can be taken to run. It looks past the taints, since a pod that
// tolerates them all would be bound to a node that is down, and never run.
func IsUp(node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
}

func unchecked(spec *corev1.PodSpec) []string {
	var fields []string
	if len(spec.ResourceClaims) > 0 {
		fields = append(fields, "spec.resourceClaims")
	}
	claims := func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }
	if slices.ContainsFunc(spec.Volumes, claims) {
		fields = append(fields, "spec.volumes")
	}
	if spec.RuntimeClassName != nil && spec.Overhead == nil {
		fields = append(fields, "spec.runtimeClassName")
	}
	if slices.ContainsFunc(slices.Concat(affinityTerms(spec), AntiAffinityTerms(spec)), selectsNamespacesByLabel) {
		fields = append(fields, "spec.affinity")
	}
	return fields
}
