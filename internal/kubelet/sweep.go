package kubelet

import (
	"context"
	"time"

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

// keepSweeping removes from the backend what belongs to no pod. It is sent the attempts that no worker took.
func (n *node) keepSweeping(ctx context.Context, unclaimed <-chan attemptsByPod) {
	var sandboxesListed time.Time
	for {
		var leftovers map[provider.PodRef][]provider.ID
		select {
		case byPod := <-unclaimed:
			leftovers = idsByPod(byPod)
		case <-ctx.Done():
			return
		}
		if time.Since(sandboxesListed) > sandboxSweepInterval {
			if err := n.addSandboxes(ctx, leftovers); err == nil {
				sandboxesListed = time.Now()
			}
		}
		failed := false
		for pod, attempts := range leftovers {
			if err := n.sweep(ctx, pod, attempts); err != nil && ctx.Err() == nil {
				n.logf("cannot remove what is left of pod %s/%s, and will try again: %v", pod.Namespace, pod.Name, err)
				failed = true
			}
		}
		if failed {
			sleep.For(ctx, sweepRetry)
		}
	}
}

func idsByPod(byPod attemptsByPod) map[provider.PodRef][]provider.ID {
	ids := map[provider.PodRef][]provider.ID{}
	for _, attempts := range byPod {
		for _, a := range attempts {
			ids[a.ID.Pod] = append(ids[a.ID.Pod], a.ID)
		}
	}
	return ids
}

func (n *node) addSandboxes(ctx context.Context, leftovers map[provider.PodRef][]provider.ID) error {
	sandboxer, ok := n.provider.(provider.Sandboxer)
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

func (n *node) sweep(ctx context.Context, pod provider.PodRef, attempts []provider.ID) error {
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
