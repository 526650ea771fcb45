package kubelet

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// awaitVacancies returns once no other process serves any of the nodes. It changes nothing.
func (s *server) awaitVacancies(ctx context.Context) error {
	if len(s.nodes) == 1 || s.opts.AsNode {
		return s.eachNode(ctx, (*node).awaitVacancy)
	}
	// One list spares each new node two reads. A lease without a Node is rare, and shows when it is created.
	exists := map[string]bool{}
	err := client.Each(ctx, s.client, client.As[metav1.PartialObjectMetadata](client.Nodes), client.Query{},
		func(node *metav1.PartialObjectMetadata) error {
			exists[node.Name] = true
			return nil
		})
	if err != nil {
		return err
	}
	return s.eachNode(ctx, func(n *node, ctx context.Context) error {
		if exists[n.name] {
			return n.awaitVacancy(ctx)
		}
		n.registration.absent, n.lease.unread = true, true
		return nil
	})
}

// claim takes the lease and registers the Node.
func (n *node) claim(ctx context.Context) error {
	// One turn for both, so that of many nodes the first are ready early and
	// none has a lease to renew while it still queues.
	err := n.server.request(ctx, func(ctx context.Context) error {
		if err := n.renewLease(ctx); err != nil {
			return err
		}
		return n.register(ctx)
	})
	if !isTaken(err) || !n.lease.unread {
		return err
	}
	n.lease.unread, n.lease.lost = false, false
	if err := n.awaitVacancy(ctx); err != nil {
		return err
	}
	return n.claim(ctx)
}

// awaitVacancy returns once no other process serves the node. It changes nothing.
func (n *node) awaitVacancy(ctx context.Context) error {
	var existing *corev1.Node
	var first *coordinationv1.Lease
	err := n.server.request(ctx, func(ctx context.Context) (err error) {
		if existing, err = n.readNode(ctx); err == nil {
			first, err = n.readLease(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := n.checkOurs(existing); err != nil {
		return err
	}
	n.lease.abandoned, n.registration.absent = first, existing == nil
	limit := vacancyWait(first, existing != nil, n.server.opts.LeaseDuration, n.server.client.Now())
	if limit == 0 {
		return nil
	}
	n.logf("waiting up to %s to see whether another process still serves it", text.Duration(limit.Round(time.Second)))
	for until := time.Now().Add(limit); ; {
		last := !time.Now().Before(until)
		var current *coordinationv1.Lease
		err := n.server.request(ctx, func(ctx context.Context) (err error) {
			current, err = n.readLease(ctx)
			return err
		})
		switch {
		case err != nil:
			return err
		case holderOf(current) != "" && !sameRenewal(first, current):
			return n.servedElsewhere(current)
		case last, current != nil && holderOf(current) == "":
			return nil
		}
		// Many nodes together still make only a few requests a second.
		if !sleep.For(ctx, min(time.Until(until), time.Second+time.Duration(len(n.server.nodes))*20*time.Millisecond)) {
			return ctx.Err()
		}
	}
}

// vacancyWait is how long a lease has to stay as it is before it is taken. It
// is never less than the holder's time between renewals, since a lease can
// look expired just because two clocks differ.
func vacancyWait(l *coordinationv1.Lease, nodeExists bool, byDefault time.Duration, now time.Time) time.Duration {
	if l == nil && !nodeExists || l != nil && holderOf(l) == "" {
		return 0
	}
	duration, remaining := byDefault, time.Duration(0)
	if l != nil && l.Spec.LeaseDurationSeconds != nil && l.Spec.RenewTime != nil {
		duration = min(time.Duration(*l.Spec.LeaseDurationSeconds)*time.Second, DefaultLeaseDuration)
		remaining = min(l.Spec.RenewTime.Add(duration).Sub(now), duration)
	}
	return max(remaining, duration/renewalsPerLease+2*time.Second)
}

func (n *node) servedElsewhere(l *coordinationv1.Lease) error {
	return &takenError{fmt.Sprintf("node %q is served by another live process (%s); stop that one or choose another name",
		n.name, holderOf(l))}
}
