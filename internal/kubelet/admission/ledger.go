// Package admission decides whether a node takes a pod.
package admission

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
)

// Rejection is why a kubelet would not take a pod, in its words.
type Rejection struct {
	Reason  string
	Message string
}

// Ledger accounts for what the pods on one node hold. The zero value is empty.
type Ledger struct {
	mu    sync.Mutex
	pods  map[types.UID]amounts
	used  amounts
	ports []heldPort
}

// amounts are requests, in millicores for CPU and otherwise in units.
type amounts map[corev1.ResourceName]int64

type heldPort struct {
	corev1.ContainerPort
	pod types.UID
}

// Admit reserves room for a pod, or says why the node cannot take it.
func (l *Ledger) Admit(pod *corev1.Pod, node *corev1.Node) *Rejection {
	if rejection := mismatch(pod, node); rejection != nil {
		return rejection
	}
	wants := requestsOf(pod)
	l.mu.Lock()
	defer l.mu.Unlock()
	if rejection := l.shortage(wants, nil, node); rejection != nil {
		return rejection
	}
	for _, port := range hostPorts(pod) {
		if slices.ContainsFunc(l.ports, port.conflicts) {
			return &Rejection{
				"NodePorts", "Predicate NodePorts failed: node(s) didn't have free ports for the requested pod ports",
			}
		}
	}
	l.add(pod, wants)
	return nil
}

// shortage says why a pod that holds held cannot hold wants instead.
func (l *Ledger) shortage(wants, held amounts, node *corev1.Node) *Rejection {
	for _, name := range slices.Sorted(maps.Keys(wants)) {
		capacity, known := node.Status.Allocatable[name]
		// Few backends can say how much scratch space they have.
		if !known && name == corev1.ResourceEphemeralStorage {
			continue
		}
		has, used := amount(name, capacity), l.used[name]-held[name]
		if wants[name] > held[name] && wants[name] > has-used {
			return &Rejection{"OutOf" + string(name), fmt.Sprintf(
				"Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d", name, wants[name], used, has)}
		}
	}
	return nil
}

// Resize makes an admitted pod hold what its spec now asks for, or says why
// not, with the reason Deferred or Infeasible.
func (l *Ledger) Resize(pod *corev1.Pod, node *corev1.Node) *Rejection {
	wants := requestsOf(pod)
	l.mu.Lock()
	defer l.mu.Unlock()
	held, admitted := l.pods[pod.UID]
	if !admitted {
		return &Rejection{corev1.PodReasonDeferred, "The pod holds no room on the node"}
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceMemory, corev1.ResourceCPU} {
		if has := amount(name, node.Status.Allocatable[name]); wants[name] > max(has, held[name]) {
			return &Rejection{corev1.PodReasonInfeasible, fmt.Sprintf(
				"Node didn't have enough capacity: %s, requested: %d, capacity: %d", name, wants[name], has)}
		}
	}
	if rejection := l.shortage(wants, held, node); rejection != nil {
		return &Rejection{corev1.PodReasonDeferred, rejection.Message}
	}
	l.release(pod.UID)
	l.add(pod, wants)
	return nil
}

// Adopt reserves room for a pod that was admitted before a restart.
func (l *Ledger) Adopt(pod *corev1.Pod) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(pod, requestsOf(pod))
}

func (l *Ledger) add(pod *corev1.Pod, wants amounts) {
	if l.pods == nil {
		l.pods, l.used = map[types.UID]amounts{}, amounts{}
	}
	l.pods[pod.UID] = wants
	for name, n := range wants {
		l.used[name] += n
	}
	l.ports = append(l.ports, hostPorts(pod)...)
}

// Release frees what a pod holds, if anything.
func (l *Ledger) Release(pod types.UID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.release(pod)
}

func (l *Ledger) release(pod types.UID) {
	for name, n := range l.pods[pod] {
		l.used[name] -= n
	}
	delete(l.pods, pod)
	l.ports = slices.DeleteFunc(l.ports, func(p heldPort) bool { return p.pod == pod })
}

func mismatch(pod *corev1.Pod, node *corev1.Node) *Rejection {
	if pod.Spec.OS != nil && string(pod.Spec.OS.Name) != node.Labels[corev1.LabelOSStable] {
		return &Rejection{"PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS"}
	}
	if !podfit.Selects(&pod.Spec, node) {
		return &Rejection{"NodeAffinity", "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector"}
	}
	evicts := func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }
	if slices.ContainsFunc(podfit.Untolerated(&pod.Spec, node.Spec.Taints), evicts) {
		return &Rejection{
			"TaintToleration", "Predicate TaintToleration failed: node(s) had taints that the pod didn't tolerate",
		}
	}
	return nil
}

func requestsOf(pod *corev1.Pod) amounts {
	wants := amounts{corev1.ResourcePods: 1}
	for name, quantity := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		wants[name] = amount(name, quantity)
	}
	return wants
}

// amount saturates, since a quantity that overflowed would look small.
func amount(name corev1.ResourceName, q resource.Quantity) int64 {
	const most = 1 << 52
	switch {
	case q.CmpInt64(most) > 0:
		return most * 1000
	case name == corev1.ResourceCPU:
		return q.MilliValue()
	default:
		return q.Value()
	}
}

func hostPorts(pod *corev1.Pod) []heldPort {
	var ports []heldPort
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, port := range c.Ports {
			if port.HostPort != 0 {
				ports = append(ports, heldPort{port, pod.UID})
			}
		}
	}
	return ports
}

func (p heldPort) conflicts(other heldPort) bool {
	everywhere := func(ip string) bool { return ip == "" || ip == "0.0.0.0" }
	return p.HostPort == other.HostPort && p.Protocol == other.Protocol &&
		(p.HostIP == other.HostIP || everywhere(p.HostIP) || everywhere(other.HostIP))
}
