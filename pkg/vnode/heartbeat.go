package vnode

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
)

const (
	defaultLeaseDuration = 40 * time.Second
	// statusInterval is how seldom a kubelet that holds a lease may report an unchanged status.
	statusInterval = 5 * time.Minute
	// nodeMonitorGrace is the silence after which the control plane, by default, gives a node up.
	nodeMonitorGrace = 50 * time.Second
)

func readyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c
		}
	}
	return corev1.NodeCondition{Message: "the node has never reported its status"}
}

// heartbeat is the later of the lease's renewal and the last status report, or zero.
func (n observed) heartbeat() time.Time {
	at := readyCondition(n.Node).LastHeartbeatTime.Time
	if n.lease != nil && n.lease.Spec.RenewTime != nil && n.lease.Spec.RenewTime.After(at) {
		at = n.lease.Spec.RenewTime.Time
	}
	return at
}

// silence is how long the node has given no sign of life.
func (n observed) silence(now time.Time) time.Duration {
	since := n.heartbeat()
	if since.IsZero() {
		since = n.CreationTimestamp.Time
	}
	return max(now.Sub(since), 0)
}

func (n observed) leaseDuration() time.Duration {
	if n.lease != nil && n.lease.Spec.LeaseDurationSeconds != nil && *n.lease.Spec.LeaseDurationSeconds > 0 {
		return time.Duration(*n.lease.Spec.LeaseDurationSeconds) * time.Second
	}
	return defaultLeaseDuration
}

// givenUp reports whether the control plane, by its own clock, has stopped hearing from the node.
func (n observed) givenUp() bool {
	return readyCondition(n.Node).Status == corev1.ConditionUnknown
}

// stale reports whether nothing serves the node: it said so, or has been silent for longer than a live one ever is.
func (n observed) stale(now time.Time) bool {
	if n.lease != nil {
		return n.silence(now) > n.leaseDuration() || n.released()
	}
	// The status report alone is too rare to tell much sooner than the control plane does.
	return n.givenUp() || (!n.leaseUnknown && n.silence(now) > statusInterval+defaultLeaseDuration)
}

func (n observed) status(now time.Time) Status {
	switch {
	case n.stale(now):
		return StatusStale
	case readyCondition(n.Node).Status == corev1.ConditionTrue:
		return StatusReady
	default:
		return StatusNotReady
	}
}

// released reports whether the node is one of ours whose server stopped cleanly and gave up the lease.
func (n observed) released() bool {
	return n.Labels[contract.ProviderLabel] != "" && n.lease != nil && ptr.Deref(n.lease.Spec.HolderIdentity, "") == ""
}
