package mock

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// faultyStarts is how many calls to Start the failure backend-fault spoils.
const faultyStarts = 3

// backend holds the attempts of one node.
type backend struct {
	arch      string
	store     *store
	addresses *addressPool

	mu       sync.Mutex
	attempts map[provider.ID]*attempt
	pods     map[provider.PodRef]*sandbox
	faults   map[provider.ID]int
	changed  func()
}

func (b *backend) Info(context.Context) (provider.Info, error) {
	if err := b.store.reachable(); err != nil {
		return provider.Info{}, err
	}
	return provider.Info{
		Arch:    b.arch,
		Version: "1",
		PerNode: true,
		Capacity: corev1.ResourceList{
			corev1.ResourceCPU:              resource.MustParse("100"),
			corev1.ResourceMemory:           resource.MustParse("400Gi"),
			corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"),
			corev1.ResourcePods:             resource.MustParse("1000"),
		},
	}, nil
}

func (b *backend) Features() []provider.Feature { return provider.AllFeatures() }

func (b *backend) Admit(pod *corev1.Pod) error { return checkAnnotations(pod) }

func (b *backend) Start(_ context.Context, c provider.Container) error {
	if err := errors.Join(b.store.reachable(), checkAnnotations(c.Pod)); err != nil {
		return err
	}
	s, err := scriptFor(c.Pod, c.ID.Container, c.ID.Attempt)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.attempts[c.ID] != nil:
		return nil
	case s.Fail == failNotRunnable:
		command := append(c.Spec.Command[:len(c.Spec.Command):len(c.Spec.Command)], "entrypoint")[0]
		return &provider.StartError{Err: fmt.Errorf("unable to start container process: exec: %q: executable file not found in $PATH", command)}
	case s.Fail == failBackendFault && b.faults[c.ID] < faultyStarts:
		if b.faults == nil {
			b.faults = map[provider.ID]int{}
		}
		b.faults[c.ID]++
		return errors.New("the mock backend dropped the request, as the pod's annotation asks")
	}
	delete(b.faults, c.ID)
	return b.put(&attempt{ID: c.ID, Script: s, StartAt: time.Now().Add(s.StartDelay), container: c})
}

// put records a new or changed attempt. The caller holds the lock.
func (b *backend) put(a *attempt) error {
	if err := b.store.save(a); err != nil {
		return err
	}
	b.attempts[a.ID] = a
	b.announce(a)
	return nil
}

// announce reports a change now and again when the attempt next changes.
func (b *backend) announce(a *attempt) {
	if a.timer != nil {
		a.timer.Stop()
	}
	if at, ok := a.nextChange(time.Now()); ok {
		a.timer = time.AfterFunc(time.Until(at), func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			if b.attempts[a.ID] == a {
				b.announce(a)
			}
		})
	}
	if b.changed != nil {
		b.changed()
	}
}

func (b *backend) Notify(ctx context.Context, changed func()) error {
	b.mu.Lock()
	b.changed = changed
	b.mu.Unlock()
	<-ctx.Done()
	b.mu.Lock()
	b.changed = nil
	b.mu.Unlock()
	return nil
}

func (b *backend) List(context.Context) ([]provider.Status, error) {
	if err := b.store.reachable(); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	statuses := make([]provider.Status, 0, len(b.attempts))
	for _, a := range b.attempts {
		s := a.status(now)
		if s.State == provider.Exited && a.Script.Fail == failLost && a.StopAt.IsZero() {
			if err := b.drop(a); err != nil {
				return nil, err
			}
			continue
		}
		statuses = append(statuses, s)
	}
	return statuses, nil
}

func (b *backend) Stop(_ context.Context, id provider.ID, grace time.Duration) error {
	return b.change(id, func(a *attempt) error {
		a.stop(time.Now(), grace)
		return b.put(a)
	})
}

func (b *backend) Remove(_ context.Context, id provider.ID) error { return b.change(id, b.drop) }

// change applies do to an attempt, if it exists.
func (b *backend) change(id provider.ID, do func(*attempt) error) error {
	if err := b.store.reachable(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if a := b.attempts[id]; a != nil {
		return do(a)
	}
	return nil
}

func (b *backend) drop(a *attempt) error {
	if err := b.store.remove(a.ID); err != nil {
		return err
	}
	if a.timer != nil {
		a.timer.Stop()
	}
	delete(b.attempts, a.ID)
	return nil
}

// find returns a copy of an attempt, which is safe to read without the lock.
func (b *backend) find(id provider.ID) (attempt, error) {
	if err := b.store.reachable(); err != nil {
		return attempt{}, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if a := b.attempts[id]; a != nil {
		return *a, nil
	}
	return attempt{}, provider.ErrNotFound
}

func (b *backend) Usage(context.Context) ([]provider.Usage, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	var usage []provider.Usage
	for id, a := range b.attempts {
		if a.status(now).State == provider.Running {
			usage = append(usage, provider.Usage{
				ID: id, Time: now, NanoCores: a.Script.NanoCores, MemoryBytes: a.Script.MemoryBytes,
				CPUTime: time.Duration(now.Sub(a.StartAt).Seconds() * float64(a.Script.NanoCores)),
			})
		}
	}
	return usage, b.store.reachable()
}

func (b *backend) load() error {
	attempts, err := b.store.load()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, a := range attempts {
		b.attempts[a.ID] = a
		b.announce(a)
	}
	return err
}

// restorer makes a backend without a state directory a provider.Simulator.
type restorer struct{ b *backend }

func (r restorer) Restore(pod *corev1.Pod, status provider.Status) {
	s, err := scriptFor(pod, status.ID.Container, status.ID.Attempt)
	if err != nil {
		return // the node reports the container as lost
	}
	a := &attempt{ID: status.ID, Script: s, StartAt: status.StartedAt}
	switch status.State {
	case provider.Waiting:
		// The status does not say since when, so the delay begins again.
		a.StartAt = time.Now().Add(s.StartDelay)
	case provider.Exited:
		a.StopAt, a.StopCode = status.FinishedAt, status.ExitCode
	case provider.Running:
	}
	r.b.mu.Lock()
	defer r.b.mu.Unlock()
	if r.b.attempts[a.ID] == nil {
		r.b.attempts[a.ID] = a
		r.b.announce(a)
	}
	if status.State == provider.Running {
		r.b.sandboxOf(pod)
	}
}
