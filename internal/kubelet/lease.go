package kubelet

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
)

// DefaultLeaseDuration is a kubelet's. A lease is renewed four times in its duration.
const DefaultLeaseDuration = 40 * time.Second

const renewalsPerLease = 4

// takenError says that the node is, or has become, somebody else's.
type takenError struct{ message string }

func (e *takenError) Error() string { return e.message }

func isTaken(err error) bool { return errors.As(err, new(*takenError)) }

// lostRace reports whether a write failed because another had changed, made or deleted the object.
func lostRace(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// lease is the node's heartbeat, and the lock that lets one process serve it.
type lease struct {
	mu sync.Mutex
	// abandoned is the lease as it was when it had been waited out.
	abandoned *coordinationv1.Lease
	// unread says that it was only assumed not to exist.
	unread bool
	// held is the lease as last written, and everHeld whether there ever was one.
	held     *coordinationv1.Lease
	everHeld bool
	lost     bool
}

func (n *node) leases() coordinationclient.LeaseInterface {
	return n.client.Kube.CoordinationV1().Leases(corev1.NamespaceNodeLease)
}

// readLease returns nil if there is none.
func (n *node) readLease(ctx context.Context) (*coordinationv1.Lease, error) {
	l, err := n.leases().Get(ctx, n.name, metav1.GetOptions{})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return l, nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func holderOf(l *coordinationv1.Lease) string {
	if l == nil {
		return ""
	}
	return ptr.Deref(l.Spec.HolderIdentity, "")
}

func sameRenewal(a, b *coordinationv1.Lease) bool {
	return holderOf(a) == holderOf(b) && (holderOf(a) == "" || a.Spec.RenewTime.Equal(b.Spec.RenewTime))
}

// renewLease takes or renews the lease. Every write names the version that it
// replaces, so two processes cannot both succeed.
func (n *node) renewLease(ctx context.Context) error {
	l := &n.lease
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	for range 3 {
		current := l.held
		// If there was none at the start, creating it shows whether that still holds.
		if current == nil && (l.everHeld || l.abandoned != nil) {
			if current, err = n.readLease(ctx); err != nil {
				return err
			}
			holder := holderOf(current)
			if holder != "" && holder != n.server.identity && !sameRenewal(current, l.abandoned) {
				l.lost = true
				return n.servedElsewhere(current)
			}
		}
		// A write whose reply is lost may have been made.
		l.everHeld = true
		var written *coordinationv1.Lease
		if current == nil {
			written, err = n.leases().Create(ctx, n.renewed(&coordinationv1.Lease{}), metav1.CreateOptions{})
		} else {
			written, err = n.leases().Update(ctx, n.renewed(current), metav1.UpdateOptions{})
		}
		if err == nil {
			l.held = written
			return nil
		}
		l.held = nil
		if !lostRace(err) {
			break
		}
	}
	return err
}

func (n *node) renewed(current *coordinationv1.Lease) *coordinationv1.Lease {
	l, now := current.DeepCopy(), metav1.NewMicroTime(n.server.client.Now())
	l.Name, l.OwnerReferences = n.name, n.leaseOwner()
	if holderOf(l) != n.server.identity {
		l.Spec.HolderIdentity, l.Spec.AcquireTime = &n.server.identity, &now
	}
	l.Spec.RenewTime = &now
	l.Spec.LeaseDurationSeconds = new(int32(math.Ceil(n.server.opts.LeaseDuration.Seconds())))
	return l
}

// leaseOwner makes the lease go with the Node, once there is one.
func (n *node) leaseOwner() []metav1.OwnerReference {
	if uid := n.registration.currentUID(); uid != "" {
		return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: n.name, UID: uid}}
	}
	return nil
}

func (n *node) keepLease(ctx context.Context) {
	interval := n.server.opts.LeaseDuration / renewalsPerLease
	// A little jitter spreads the renewals of many nodes, and never makes one late.
	next, failing := wait.Jitter(interval*9/10, 0.1), false
	for sleep.For(ctx, next) {
		// On a slow server renewals queue here; timing out there would only add to its load.
		err := limited(ctx, n.server.renewals, func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, DefaultLeaseDuration/renewalsPerLease)
			defer cancel()
			return n.writeBlock.guard(n.renewLease)(ctx)
		})
		if isTaken(err) {
			n.server.fail(err)
			return
		}
		next = wait.Jitter(interval*9/10, 0.1)
		if err != nil && ctx.Err() == nil {
			next = min(next, time.Second)
			if !failing {
				n.logf("cannot renew its lease, and will try again: %v", err)
			}
		}
		failing = err != nil
	}
}

// giveUpLease deletes the lease, or empties it so that the next process need not wait.
func (n *node) giveUpLease(ctx context.Context, remove bool) error {
	current, err := n.readLease(ctx)
	if err != nil || holderOf(current) != n.server.identity {
		return err
	}
	if remove {
		return ignoreNotFound(n.leases().Delete(ctx, n.name, *metav1.NewRVDeletionPrecondition(current.ResourceVersion)))
	}
	current.Spec.HolderIdentity, current.OwnerReferences = nil, n.leaseOwner()
	_, err = n.leases().Update(ctx, current, metav1.UpdateOptions{})
	return err
}
