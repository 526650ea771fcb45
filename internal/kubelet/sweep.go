package kubelet

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/worker"
	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	sandboxSweepInterval = time.Minute
	sweepRetry           = 5 * time.Second
	sweepTimeout         = 2 * time.Minute
)

// sweeper removes from the backend what belongs to no pod.
type sweeper struct {
	node *node
	// unclaimed holds the latest attempts that no worker took.
	unclaimed chan map[types.UID][]provider.Status
}

func newSweeper(n *node) *sweeper {
	return &sweeper{node: n, unclaimed: make(chan map[types.UID][]provider.Status)}
}

// offer is dropped while a sweep runs; the next listing offers the same again.
func (s *sweeper) offer(unclaimed map[types.UID][]provider.Status) {
	select {
	case s.unclaimed <- unclaimed:
	default:
	}
}

func (s *sweeper) run(ctx context.Context) {
	var sandboxesListed time.Time
	for {
		var leftovers map[provider.PodRef][]provider.ID
		select {
		case unclaimed := <-s.unclaimed:
			leftovers = idsByPod(unclaimed)
		case <-ctx.Done():
			return
		}
		if time.Since(sandboxesListed) > sandboxSweepInterval && s.addSandboxes(ctx, leftovers) == nil {
			sandboxesListed = time.Now()
		}
		failed := false
		for pod, attempts := range leftovers {
			if err := s.sweep(ctx, pod, attempts); err != nil && ctx.Err() == nil {
				s.node.logf("cannot remove what is left of pod %s/%s, and will try again: %v", pod.Namespace, pod.Name, err)
				failed = true
			}
		}
		if failed {
			sleep.For(ctx, sweepRetry)
		}
	}
}

func idsByPod(byPod map[types.UID][]provider.Status) map[provider.PodRef][]provider.ID {
	ids := map[provider.PodRef][]provider.ID{}
	for _, attempts := range byPod {
		for _, a := range attempts {
			ids[a.ID.Pod] = append(ids[a.ID.Pod], a.ID)
		}
	}
	return ids
}

func (s *sweeper) addSandboxes(ctx context.Context, leftovers map[provider.PodRef][]provider.ID) error {
	sandboxer, ok := s.node.provider.(provider.Sandboxer)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	sandboxes, err := sandboxer.ListPods(ctx)
	for _, sandbox := range sandboxes {
		if _, known := leftovers[sandbox.Pod]; !known {
			leftovers[sandbox.Pod] = nil
		}
	}
	return err
}

func (s *sweeper) sweep(ctx context.Context, pod provider.PodRef, attempts []provider.ID) error {
	n := s.node
	n.mu.Lock()
	claimed := n.workers[pod.UID] != nil
	n.mu.Unlock()
	if claimed {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	// The watch may lag, so only the API server's own word justifies a removal.
	if pod.Name != "" {
		// A kubelet may not get a pod that has gone, but it may list its own.
		query := n.podQuery()
		query.Namespace, query.Name = pod.Namespace, pod.Name
		live, err := client.List(ctx, n.client, client.Pods, query)
		if err != nil || len(live) > 0 && live[0].UID == pod.UID {
			return err
		}
	}
	if err := worker.Remove(ctx, n.provider, pod, attempts); err != nil {
		return err
	}
	n.logf("removed what was left of pod %s/%s in the backend", pod.Namespace, pod.Name)
	return nil
}
