package provider

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

// Machine is a provider whose node stands for one machine, which has a place
// and can be lost.
type Machine interface {
	// Labels returns labels that a kubelet may set, such as the zone.
	Labels() map[string]string
	// State is asked at every poll, with the Node as it was last seen, and must
	// not block. An error becomes a warning event, and the state still counts.
	State(node *corev1.Node) (MachineState, error)
}

// MachineState is what has become of a machine.
type MachineState int32

// The states of a machine. It can return from any of them.
const (
	// MachineUp is a machine that works.
	MachineUp MachineState = iota
	// MachineNotReady has the node report that it is not Ready. Its pods run on, unready.
	MachineNotReady
	// MachineUnreachable has the node fall silent, until the cluster notices.
	MachineUnreachable
	// MachineReclaimed ends the pods as a graceful shutdown does, and then removes the Node.
	MachineReclaimed
)

// String returns the state as people read it.
func (s MachineState) String() string {
	switch s {
	case MachineNotReady:
		return "not-ready"
	case MachineUnreachable:
		return "unreachable"
	case MachineReclaimed:
		return "reclaimed"
	default:
		return "up"
	}
}

// Tidier is a provider that keeps something in its backend for the node as a whole, such as a queue.
type Tidier interface {
	// Tidy may remove it if no attempt needs it. It is called when the node stops, unless another
	// process may be serving the node.
	Tidy(ctx context.Context) error
}

// Controller is a provider that also looks after objects in the cluster.
type Controller interface {
	// Control is called once in a process, on its first node's provider, with
	// the credentials of whoever started it. It may run until ctx ends. An error
	// stops the process.
	Control(ctx context.Context, cluster *rest.Config, logf func(format string, args ...any)) error
}
