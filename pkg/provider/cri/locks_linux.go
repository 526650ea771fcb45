package cri

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// podLocks lets one call at a time change a pod's sandbox, containers and files.
type podLocks struct {
	held sync.Map // from a UID to a channel that is closed on release
}

func (l *podLocks) lock(ctx context.Context, pod types.UID) (unlock func(), err error) {
	released := make(chan struct{})
	for {
		holder, taken := l.held.LoadOrStore(pod, released)
		if !taken {
			return func() {
				l.held.Delete(pod)
				close(released)
			}, nil
		}
		select {
		case <-holder.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
