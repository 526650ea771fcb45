package kubelet

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const gpu = "nvidia.com/gpu"

func resources(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for i := 0; i < len(pairs); i += 2 {
		list[corev1.ResourceName(pairs[i])] = resource.MustParse(pairs[i+1])
	}
	return list
}

func expectCapacity(t *testing.T, what string, got corev1.ResourceList, want ...string) {
	t.Helper()
	if changes := capacityChanges(resources(want...), got); len(changes) > 0 {
		t.Errorf("%s: want -> got: %q", what, changes)
	}
}

func TestNodesOnOneBackendShareItsCapacity(t *testing.T) {
	s := &server{opts: Options{Names: []string{"a", "b", "c"}, Capacity: resources("pods", "7")}}
	info := provider.Info{Capacity: resources("cpu", "10", "memory", "3Gi", gpu, "8", "pods", "300")}
	for i, want := range [][2]string{{"3334m", "3"}, {"3333m", "3"}, {"3333m", "2"}} {
		got := (&node{server: s, index: i}).offered(info)
		expectCapacity(t, fmt.Sprint("node ", i), got, "cpu", want[0], "memory", "1Gi", gpu, want[1], "pods", "7")
	}
	info.PerNode = true
	expectCapacity(t, "per node", (&node{server: s}).offered(info), "cpu", "10", "memory", "3Gi", gpu, "8", "pods", "7")
}

func TestResourcesThatAreGoneAreWithdrawn(t *testing.T) {
	n := &node{server: &server{opts: Options{Names: []string{"a"}}}}
	stored := &corev1.Node{Status: corev1.NodeStatus{Capacity: resources("cpu", "4", gpu, "2", "example.com/dongle", "1", "pods", "9")}}
	stored.Annotations = map[string]string{contract.ResourcesAnnotation: "cpu," + gpu + ",pods"}

	answered := backendState{described: true, info: provider.Info{Capacity: resources("cpu", "2")}}
	expectCapacity(t, "without GPUs", n.capacityOf(stored, answered), "cpu", "2", "example.com/dongle", "1", "pods", "110")
	expectCapacity(t, "before any answer", n.capacityOf(stored, backendState{}), "cpu", "4", gpu, "2", "example.com/dongle", "1", "pods", "9")
}
