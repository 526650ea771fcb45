package mock

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

var errUnreachable = errors.New("the node is unreachable, as its script asks")

// machine is what the rules and annotations do to one node.
type machine struct {
	zone  string
	since time.Time
	rules []nodeRule
	// reclaimed outlasts the annotation that asked for it, which goes with the Node.
	reclaimed   atomic.Bool
	unreachable atomic.Bool
}

func parseNodeFailure(value string) (provider.MachineState, error) {
	failed := []provider.MachineState{provider.MachineNotReady, provider.MachineUnreachable, provider.MachineReclaimed}
	for _, state := range failed {
		if value == state.String() {
			return state, nil
		}
	}
	if value == failNone {
		return provider.MachineUp, nil
	}
	return provider.MachineUp, fmt.Errorf("%q is not one of none, not-ready, reclaimed, unreachable", value)
}

func (b *backend) Labels() map[string]string {
	if b.machine.zone == "" {
		return nil
	}
	return map[string]string{corev1.LabelTopologyZone: b.machine.zone}
}

// State follows the Node's annotation, or else the last rule that is in force.
func (b *backend) State(node *corev1.Node) (state provider.MachineState, err error) {
	m := &b.machine
	age := time.Since(m.since)
	for _, r := range m.rules {
		if age >= r.after && (r.lasts == 0 || age-r.after < r.lasts) {
			state = r.state
		}
	}
	if value, annotated := node.Annotations[annotationPrefix+"fail"]; annotated {
		switch asked, problem := parseNodeFailure(value); {
		case problem != nil:
			err = fmt.Errorf("annotation %sfail: %w", annotationPrefix, problem)
		case asked == provider.MachineReclaimed:
			m.reclaimed.Store(true)
		default:
			state = asked
		}
	}
	if m.reclaimed.Load() {
		state = provider.MachineReclaimed
	}
	m.unreachable.Store(state == provider.MachineUnreachable)
	return state, err
}
