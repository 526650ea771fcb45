package mock

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

type sandbox struct {
	// ip is not valid for a pod on the node's network.
	ip      netip.Addr
	volumes []provider.Volume
	// latest is the pod as last edited, if it was. edited is closed at the next edit.
	latest *corev1.Pod
	edited chan struct{}
}

func (s *sandbox) edit(pod *corev1.Pod) {
	close(s.edited)
	s.latest, s.edited = pod, make(chan struct{})
}

func (s *sandbox) ips() []string {
	if !s.ip.IsValid() {
		return nil
	}
	return []string{s.ip.String()}
}

// sandboxOf returns a pod's sandbox, making it if need be. The caller holds the lock.
func (b *backend) sandboxOf(pod *corev1.Pod) *sandbox {
	ref := provider.RefOf(pod)
	if b.pods[ref] == nil {
		b.pods[ref] = &sandbox{edited: make(chan struct{})}
		if !pod.Spec.HostNetwork {
			b.pods[ref].ip = b.fleet.addresses.take(pod)
		}
	}
	return b.pods[ref]
}

func (b *backend) StartPod(_ context.Context, pod *corev1.Pod) (provider.Sandbox, error) {
	if err := b.store.reachable(); err != nil {
		return provider.Sandbox{}, err
	}
	if message := podFailure(b.rules.layersFor(pod)).sandboxError; message != "" {
		return provider.Sandbox{}, errors.New(message)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return provider.Sandbox{Pod: provider.RefOf(pod), IPs: b.sandboxOf(pod).ips()}, nil
}

func (b *backend) ListPods(context.Context) ([]provider.Sandbox, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var sandboxes []provider.Sandbox
	for ref, s := range b.pods {
		sandboxes = append(sandboxes, provider.Sandbox{Pod: ref, IPs: s.ips()})
	}
	return sandboxes, b.store.reachable()
}

func (b *backend) StopPod(context.Context, provider.PodRef) error { return b.store.reachable() }

func (b *backend) RemovePod(_ context.Context, ref provider.PodRef) error {
	if err := b.store.reachable(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.pods[ref]; s != nil {
		b.fleet.addresses.release(s.ip)
		delete(b.pods, ref)
	}
	b.rules.turns.forget(ref.UID)
	maps.DeleteFunc(b.faults, func(id provider.ID, _ int) bool { return id.Pod == ref })
	return nil
}

func (b *backend) WriteVolumes(_ context.Context, pod *corev1.Pod, volumes []provider.Volume) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sandboxOf(pod).volumes = volumes
	return nil
}

func (b *backend) HasImage(_ context.Context, c provider.Container) (bool, error) {
	s, err := b.rules.scriptFor(c.Pod, c.ID)
	return s.Fail != failPulling && failures[s.Fail].pullError == "", err
}

func (b *backend) PullImage(ctx context.Context, c provider.Container) error {
	s, err := b.rules.scriptFor(c.Pod, c.ID)
	for s.Fail == failPulling {
		b.mu.Lock()
		box := *b.sandboxOf(c.Pod)
		b.mu.Unlock()
		s, err = b.rules.scriptFor(cmp.Or(box.latest, c.Pod), c.ID)
		if s.Fail != failPulling {
			break
		}
		select {
		case <-box.edited:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if message := failures[s.Fail].pullError; message != "" {
		return errors.New(strings.ReplaceAll(message, "IMAGE", c.Spec.Image))
	}
	return err
}
