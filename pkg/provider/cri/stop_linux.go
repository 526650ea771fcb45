package cri

import (
	"context"
	"math"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const stopRetryInterval = 500 * time.Millisecond

func (b *backend) Stop(ctx context.Context, id provider.ID, grace time.Duration) error {
	unlock, err := b.podLocks.lock(ctx, id.Pod.UID)
	if err != nil {
		return err
	}
	defer unlock()
	container, err := b.findContainer(ctx, id)
	if err == nil && container != nil && container.GetState() != runtimeapi.ContainerState_CONTAINER_EXITED {
		b.stopInBackground(container.GetId(), grace)
	}
	return err
}

// stopInBackground sees a stop through, unless one with an earlier deadline is under way. The
// runtime counts the grace period only while the request is open, and forgets it when it restarts.
func (b *backend) stopInBackground(id string, grace time.Duration) {
	deadline := time.Now().Add(grace)
	b.mu.Lock()
	defer b.mu.Unlock()
	if earlier, stopping := b.killAt[id]; stopping && !earlier.After(deadline) {
		return
	}
	b.killAt[id] = deadline
	go func() {
		for b.lifetime.Err() == nil && b.stopBy(id, deadline) != nil {
			time.Sleep(stopRetryInterval)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.killAt, id)
	}()
}

func (b *backend) stopBy(id string, deadline time.Time) error {
	grace := max(time.Until(deadline), 0)
	ctx, cancel := context.WithDeadline(b.lifetime, time.Now().Add(grace).Add(requestTimeout))
	defer cancel()
	_, err := b.runtime.StopContainer(ctx, &runtimeapi.StopContainerRequest{ContainerId: id, Timeout: wholeSeconds(grace)})
	return ignoreNotFound(err)
}

func wholeSeconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

func (b *backend) Remove(ctx context.Context, id provider.ID) error {
	files, err := b.files.Attempt(id)
	if err != nil {
		return err
	}
	unlock, err := b.podLocks.lock(ctx, id.Pod.UID)
	if err != nil {
		return err
	}
	defer unlock()
	container, err := b.findContainer(ctx, id)
	if err == nil && container != nil {
		err = b.removeContainer(ctx, container.GetId())
	}
	if err != nil {
		return err
	}
	return files.Remove()
}
