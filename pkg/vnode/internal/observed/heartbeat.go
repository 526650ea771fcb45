package observed

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nodeutil "k8s.io/component-helpers/node/util"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
)

const (
	defaultLeaseDuration = 40 * time.Second
	// statusInterval is how seldom a kubelet that holds a lease may report an unchanged status.
	statusInterval = 5 * time.Minute
)

// ReadyCondition has no status if the node has never reported one.
func ReadyCondition(node *corev1.Node) corev1.NodeCondition {
	if _, ready := nodeutil.GetNodeCondition(&node.Status, corev1.NodeReady); ready != nil {
		return *ready
	}
	return corev1.NodeCondition{Message: "the node has never reported its status"}
}

// Heartbeat is the later of the lease's renewal and the last status report, or nil.
func (n Node) Heartbeat() *metav1.Time {
	at := ReadyCondition(n.Node).LastHeartbeatTime
	if n.Lease != nil && n.Lease.Spec.RenewTime != nil && n.Lease.Spec.RenewTime.After(at.Time) {
		at.Time = n.Lease.Spec.RenewTime.Time
	}
	if at.IsZero() {
		return nil
	}
	return &at
}

// Silence is how long the node has given no sign of life.
func (n Node) Silence(now time.Time) time.Duration {
	return max(now.Sub(cmp.Or(n.Heartbeat(), &n.CreationTimestamp).Time), 0)
}

// LeaseDuration is how long a renewal of the lease lasts.
func (n Node) LeaseDuration() time.Duration {
	if n.Lease != nil && n.Lease.Spec.LeaseDurationSeconds != nil && *n.Lease.Spec.LeaseDurationSeconds > 0 {
		return time.Duration(*n.Lease.Spec.LeaseDurationSeconds) * time.Second
	}
	return defaultLeaseDuration
}

// GivenUp reports whether the control plane, by its own clock, has stopped hearing from the node.
func (n Node) GivenUp() bool {
	return ReadyCondition(n.Node).Status == corev1.ConditionUnknown
}

// Stale reports whether nothing serves the node: it said so, or has been silent for longer than a live one ever is.
func (n Node) Stale(now time.Time) bool {
	if n.Lease != nil {
		return n.Silence(now) > n.LeaseDuration() || n.Released()
	}
	// The status report alone is too rare to tell much sooner than the control plane does.
	return n.GivenUp() || (!n.LeaseUnknown && n.Silence(now) > statusInterval+defaultLeaseDuration)
}

// Released reports whether the node is one of ours whose server stopped cleanly and gave up the lease.
func (n Node) Released() bool {
	return n.Labels[contract.ProviderLabel] != "" && n.Lease != nil && ptr.Deref(n.Lease.Spec.HolderIdentity, "") == ""
}
