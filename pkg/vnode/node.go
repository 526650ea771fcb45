// Package vnode reads virtual nodes, whoever serves them: their state, load, pods and log. The
// packages beneath it diagnose them, aim workloads at them, retire them and deploy our own.
package vnode

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// VirtualNode is the state of one virtual node.
type VirtualNode struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata names the node.
	Metadata client.Ref `json:"metadata"`
	// Provider is a short name such as "mock" or "azure".
	Provider string `json:"provider"`
	// Vendor is the product behind the node.
	Vendor string `json:"vendor"`
	// RecognizedBy is the label, taint or other mark that shows the node to be virtual.
	RecognizedBy string `json:"recognizedBy"`
	// Ready is true only for the status Ready.
	Ready bool `json:"ready"`
	// Status is Ready, NotReady, or Stale once nothing serves the node.
	Status Status `json:"status"`
	// Message is the node's own word on why it is not ready.
	Message string `json:"message,omitempty"`
	// Cordoned is true if the node takes no new pods.
	Cordoned bool `json:"cordoned"`
	// Created is when the Node was registered.
	Created metav1.Time `json:"created"`
	// Heartbeat is the last sign of life. It is absent if there has been none.
	Heartbeat *metav1.Time `json:"heartbeat,omitempty"`
	// Version is the kubelet version that the node gives.
	Version string `json:"version,omitempty"`
	// Endpoint is the address and port of its kubelet API.
	Endpoint string `json:"endpoint,omitempty"`
	// Labels are the Node's.
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are the Node's.
	Taints []corev1.Taint `json:"taints,omitempty"`
	// Allocatable is what pods may take in all.
	Allocatable Resources `json:"allocatable"`
	// Requested sums the pods that have not finished. It is absent if pods cannot be read.
	Requested *Resources `json:"requested,omitempty"`
	// Load is set by top and describe.
	Load *Load `json:"load,omitempty"`
	// Details is set by describe.
	Details *Details `json:"details,omitempty"`
	// Missing names the evidence that could not be read.
	Missing diagnosis.Gaps `json:"missing,omitempty"`
	// AsOf is the API server's time when the node was read. Measure ages from it.
	AsOf time.Time `json:"-"`
}

// Status sums up a node's Ready condition and its heartbeat.
type Status string

// The states of a node.
const (
	StatusReady    Status = "Ready"
	StatusNotReady Status = "NotReady"
	// StatusStale means that the heartbeat has stopped, whatever the Ready condition still says.
	StatusStale Status = "Stale"
)

// Resources is an amount of CPU, memory and pod slots.
type Resources struct {
	// CPUMillis is in thousandths of a CPU.
	CPUMillis int64 `json:"cpuMillis"`
	// MemoryBytes is in bytes.
	MemoryBytes int64 `json:"memoryBytes"`
	// Pods counts pods.
	Pods int64 `json:"pods"`
}

// Selection chooses virtual nodes. The zero value chooses all of them.
type Selection = observed.Selection

func statusOf(n observed.Node, now time.Time) Status {
	switch {
	case n.Stale(now):
		return StatusStale
	case observed.ReadyCondition(n.Node).Status == corev1.ConditionTrue:
		return StatusReady
	default:
		return StatusNotReady
	}
}

func summarize(n observed.Node, requested *Resources, now time.Time) VirtualNode {
	status := statusOf(n, now)
	v := VirtualNode{
		TypeMeta:     client.TypeMeta("VirtualNode"),
		Metadata:     client.RefOf(n),
		Provider:     n.Match.Provider,
		Vendor:       n.Match.Vendor,
		RecognizedBy: n.Match.Mark,
		Ready:        status == StatusReady,
		Status:       status,
		Cordoned:     n.Spec.Unschedulable,
		Created:      n.CreationTimestamp,
		Version:      n.Status.NodeInfo.KubeletVersion,
		Endpoint:     n.Endpoint().String(),
		Labels:       n.Labels,
		Taints:       n.Spec.Taints,
		Allocatable:  resourcesOf(n.Status.Allocatable),
		Requested:    requested,
		Heartbeat:    n.Heartbeat(),
		AsOf:         now,
	}
	if ready := observed.ReadyCondition(n.Node); ready.Status != corev1.ConditionTrue {
		v.Message = ready.Message
	}
	return v
}

func resourcesOf(list corev1.ResourceList) Resources {
	return Resources{CPUMillis: list.Cpu().MilliValue(), MemoryBytes: list.Memory().Value(), Pods: list.Pods().Value()}
}

// requestsOf counts a pod as the scheduler does.
func requestsOf(pod *corev1.Pod) Resources {
	if podfacts.Ended(pod) {
		return Resources{}
	}
	requests := resourcesOf(podfit.Requests(pod))
	requests.Pods = 1
	return requests
}
