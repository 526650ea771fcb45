package worker

import (
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/admission"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/inputs"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Cluster is what a Worker asks of the API server.
type Cluster interface {
	// UpdateStatus returns the pod as stored. On a conflict it returns the
	// current pod, if it can, along with the error.
	UpdateStatus(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error)
	// Delete removes the pod at once, unless a namesake has replaced it.
	Delete(ctx context.Context, pod provider.PodRef) error
	Event(about corev1.ObjectReference, eventType, reason, message string)
}

// Host is the node that a Worker's pod is bound to.
type Host struct {
	Cluster      Cluster
	Provider     provider.Provider
	ProviderName string
	IP           string
	Inputs       *inputs.Source
	Ledger       *admission.Ledger
	MaxBackoff   time.Duration
	// Node returns the Node, and BackendUp whether the provider answers.
	Node      func() *corev1.Node
	BackendUp func() bool
	// Relist asks for a new Listing soon.
	Relist func()
	Logf   func(format string, args ...any)

	machine atomic.Int32
}

// Machine returns what has become of the node's machine.
func (h *Host) Machine() provider.MachineState { return provider.MachineState(h.machine.Load()) }

// SetMachine changes that. Each Worker notices when it is next woken.
func (h *Host) SetMachine(state provider.MachineState) { h.machine.Store(int32(state)) }
