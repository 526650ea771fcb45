package kubelet

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const defaultMaxPods = 110

// offered is the capacity that the backend and the options give the node.
func (n *node) offered(info provider.Info) corev1.ResourceList {
	capacity := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(defaultMaxPods, resource.DecimalSI)}
	for name, whole := range info.Capacity {
		if info.PerNode {
			capacity[name] = whole
		} else {
			capacity[name] = shareOf(name, whole, n.index, len(n.server.opts.Names))
		}
	}
	maps.Copy(capacity, n.server.opts.Capacity)
	return capacity
}

// shareOf divides a backend's resource among the nodes on it. The first nodes get what does not divide evenly.
func shareOf(name corev1.ResourceName, whole resource.Quantity, index, nodes int) resource.Quantity {
	if nodes <= 1 {
		return whole
	}
	share := func(units int64) int64 { return (units + int64(nodes-1-index)) / int64(nodes) }
	const mebibyte = 1 << 20
	switch name {
	case corev1.ResourceCPU:
		return *resource.NewMilliQuantity(share(whole.MilliValue()), whole.Format)
	case corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
		return *resource.NewQuantity(share(whole.Value()/mebibyte)*mebibyte, resource.BinarySI)
	default:
		return *resource.NewQuantity(share(whole.Value()), whole.Format)
	}
}

// capacityOf is what the Node should advertise. Resources that others have added stay,
// and so does the last word of a backend that has not answered yet.
func (n *node) capacityOf(node *corev1.Node, state backendState) corev1.ResourceList {
	capacity, offered := corev1.ResourceList{}, n.offered(state.info)
	if !state.described {
		maps.Copy(capacity, offered)
		maps.Copy(capacity, node.Status.Capacity)
		maps.Copy(capacity, n.server.opts.Capacity)
		return capacity
	}
	maps.Copy(capacity, node.Status.Capacity)
	for name := range strings.SplitSeq(node.Annotations[contract.ResourcesAnnotation], ",") {
		delete(capacity, corev1.ResourceName(name))
	}
	maps.Copy(capacity, offered)
	return capacity
}

func resourceNames(list corev1.ResourceList) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(list)) {
		names = append(names, string(name))
	}
	return strings.Join(names, ",")
}

// capacityChanges words each difference as "cpu 8 -> 100".
func capacityChanges(before, after corev1.ResourceList) []string {
	var changes []string
	for _, name := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		if was, is := before[name], after[name]; was.Cmp(is) != 0 {
			changes = append(changes, string(name)+" "+was.String()+" -> "+is.String())
		}
	}
	return changes
}
