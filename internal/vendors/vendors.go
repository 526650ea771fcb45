// Package vendors recognises virtual nodes by the marks their vendors put on them.
package vendors

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ProviderKey is the taint, and on some nodes the label, whose value names a virtual-kubelet provider.
const ProviderKey = "virtual-kubelet.io/provider"

const ownProviderLabel = "kubectl-trio.io/provider"

// Match says what kind of virtual node a Node is.
type Match struct {
	// Vendor is the product behind the node, such as "Azure ACI".
	Vendor string
	// Provider is a short name for tables and grouping, such as "azure" or "mock". It is never empty.
	Provider string
	// Mark is the fact that identified the node, such as "label type=kwok".
	Mark string
	// Limits lists what the vendor is known not to run.
	Limits []Limit
	// Placement, if set, says what a pod needs to run there, beyond a selector and tolerations.
	Placement string
	// Untargetable is set if no selector or toleration sends a pod there.
	Untargetable bool
}

// RunsDaemonSets reports whether a DaemonSet belongs on the node: it has a host, or simulates one.
func (m Match) RunsDaemonSets() bool {
	return slices.Contains([]string{"cri", "kwok", "mock"}, m.Provider)
}

// Limit is something that a vendor's nodes cannot run.
type Limit string

// The limits that vendors document.
const (
	NoDaemonSets  Limit = "DaemonSets"
	NoHostNetwork Limit = "hostNetwork"
	NoHostPath    Limit = "hostPath"
	NoPrivileged  Limit = "privileged"
)

// Recognize reports whether node is virtual, and whose it is.
func Recognize(node *corev1.Node) (Match, bool) {
	if node == nil {
		return Match{}, false
	}
	for _, v := range table {
		// Generic marks outlive their cause: a virtual kubelet that once took a real node's name leaves its labels there.
		if v.generic && runsOnMachine(node) {
			continue
		}
		for _, m := range v.marks {
			if found, ok := m(node); ok {
				return Match{
					Vendor: v.name, Provider: v.providerOf(node), Mark: found,
					Limits: v.limits, Placement: v.placement, Untargetable: v.untargetable,
				}, true
			}
		}
	}
	return Match{}, false
}

// runsOnMachine reports whether the node's status came from a kubelet with a kernel and a container runtime beneath it.
func runsOnMachine(node *corev1.Node) bool {
	info := node.Status.NodeInfo
	return info.BootID != "" && info.KernelVersion != "" && strings.Contains(info.ContainerRuntimeVersion, "://") &&
		!strings.Contains(info.KubeletVersion, "-vk-")
}

func (v vendor) providerOf(node *corev1.Node) string {
	if v.provider != "" {
		return v.provider
	}
	for _, t := range node.Spec.Taints {
		if t.Key == ProviderKey && t.Value != "" {
			return t.Value
		}
	}
	return cmp.Or(node.Labels[ownProviderLabel], node.Labels[ProviderKey], "virtual-kubelet")
}
