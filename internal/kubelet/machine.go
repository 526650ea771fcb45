package kubelet

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/worker"
	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// shutdownTime is how long a reclaimed machine waits for its pods' last statuses.
const shutdownTime = worker.ShutdownGrace + 10*time.Second

// writeBlock keeps the node of a machine that is lost from writing its Node and its lease.
type writeBlock struct {
	// mu is held for reading during each write, so that none lands once on is set.
	mu sync.RWMutex
	on bool
}

func (b *writeBlock) set(on bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.on = on
}

// guard returns write as a request that does nothing while the block is on.
func (b *writeBlock) guard(write func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		b.mu.RLock()
		defer b.mu.RUnlock()
		if b.on {
			return nil
		}
		return write(ctx)
	}
}

func (n *node) machineLabels() map[string]string {
	if machine, ok := n.provider.(provider.Machine); ok {
		return machine.Labels()
	}
	return nil
}

// machineProblem is why the machine keeps the node from being Ready, or empty.
func (n *node) machineProblem() string {
	switch n.host.Machine() {
	case provider.MachineNotReady:
		return "the provider reports that the machine is not ready"
	case provider.MachineReclaimed:
		return "node is shutting down"
	default:
		return ""
	}
}

// followMachine makes the node behave as its machine's state calls for.
func (n *node) followMachine(ctx context.Context) {
	machine, ok := n.provider.(provider.Machine)
	if !ok {
		return
	}
	var changedAt time.Time
	var lastError string
	seen, removed := &corev1.Node{}, false
	for running := true; running; running = sleep.For(ctx, n.pollInterval()) {
		if stored := n.registration.latest(); stored != nil {
			seen = stored
		}
		state, err := machine.State(seen)
		if err == nil {
			lastError = ""
		} else if err.Error() != lastError {
			lastError = err.Error()
			n.logf("%s", lastError)
			n.event(corev1.EventTypeWarning, "MachineStateError", lastError)
		}
		if state != n.host.Machine() {
			changedAt, removed = time.Now(), false
			n.setMachineState(state)
		}
		if state != provider.MachineReclaimed || removed {
			continue
		}
		if len(n.unfinishedPods()) == 0 || time.Since(changedAt) > shutdownTime {
			removed = n.removeReclaimed(ctx)
		}
	}
}

func (n *node) setMachineState(state provider.MachineState) {
	n.host.SetMachine(state)
	n.writeBlock.set(state == provider.MachineUnreachable)
	n.logf("its machine is %s", state)
	if state == provider.MachineReclaimed {
		n.event(corev1.EventTypeNormal, "Shutdown", "Shutdown manager detected shutdown event")
	}
	n.registration.changed.Raise()
	n.wakeWorkers()
}

// removeReclaimed deletes the Node as a cloud's controller would, and reports whether that is settled.
func (n *node) removeReclaimed(ctx context.Context) bool {
	n.writeBlock.set(true)
	r := &n.registration
	err := n.server.request(ctx, func(ctx context.Context) error { return n.deleteNode(ctx, r.currentUID()) })
	if err != nil {
		if ctx.Err() == nil {
			n.logf("cannot remove the Node of the reclaimed machine: %v", err)
		}
		return apierrors.IsForbidden(err) || apierrors.IsConflict(err)
	}
	r.mu.Lock()
	r.uid, r.outdated = "", true
	r.mu.Unlock()
	n.logf("removed, since its machine was reclaimed")
	return true
}
