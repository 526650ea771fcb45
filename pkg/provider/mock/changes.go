package mock

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// UpdatePod gives the pod's attempts the script that it has now.
func (b *backend) UpdatePod(_ context.Context, pod *corev1.Pod) error {
	if err := b.store.reachable(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.bare {
		b.sandboxOf(pod).edit(pod)
	}
	now, ref := time.Now(), provider.RefOf(pod)
	for id, a := range b.attempts {
		if id.Pod != ref || a.status(now).State == provider.Exited {
			continue
		}
		s, err := b.rules.scriptFor(pod, id)
		if err != nil {
			return err
		}
		a.rescript(s, now)
		if err := b.put(a); err != nil {
			return err
		}
	}
	return checkAnnotations(pod)
}

// rescript changes what is still to come. What is overdue by the new script happens now.
func (a *attempt) rescript(s script, now time.Time) {
	started := a.startedBy(now)
	if !started {
		a.StartAt = podfacts.Latest(a.StartAt.Add(s.StartDelay-a.Script.StartDelay), now)
	} else if s.Fail == failBackendRefused {
		s.Fail = ""
	}
	if started && (s.Log != a.Script.Log || s.LogInterval != a.Script.LogInterval) {
		a.switchLog(s, now)
	}
	a.Script, a.EditedAt = s, now
}

// Resize fails as a kubelet's does if the container uses more memory than its new limit.
func (b *backend) Resize(ctx context.Context, c provider.Container) error {
	s, err := b.rules.scriptFor(c.Pod, c.ID)
	if err != nil {
		return err
	}
	if !sleep.For(ctx, s.resizeDelay) {
		return ctx.Err()
	}
	if _, err := b.find(c.ID); err != nil {
		return err
	}
	if s.Fail == failResize {
		return errors.New("the mock backend does not resize it, as the pod's script asks")
	}
	if limit := c.Spec.Resources.Limits.Memory().Value(); limit > 0 && s.MemoryBytes > uint64(limit) {
		return fmt.Errorf("attempting to set the memory limit (%d) below current usage (%d)", limit, s.MemoryBytes)
	}
	return b.change(c.ID, func(a *attempt) error {
		a.Script.NanoCores, a.Script.MemoryBytes = s.NanoCores, s.MemoryBytes
		return b.put(a)
	})
}

// StartEphemeral has no use for a target, since a mock container has no processes to see.
func (b *backend) StartEphemeral(ctx context.Context, c provider.Container, _ *provider.ID) error {
	return b.Start(ctx, c)
}
