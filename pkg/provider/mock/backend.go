package mock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// faultyStarts is how many calls to Start the failure backend-fault spoils.
const faultyStarts = 3

// backend holds the attempts of one node.
type backend struct {
	fleet            *fleet
	arch             string
	bare, provisions bool
	rules            *rules
	store            *store
	machine          machine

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
		Details: b.rules.describe(),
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
	if err := b.store.reachable(); err != nil {
		return err
	}
	// Once a pod has run, a mistyped annotation earns a warning and must not end it.
	if err := checkAnnotations(c.Pod); err != nil && !hasRun(c.Pod) {
		return err
	}
	s, err := b.rules.scriptFor(c.Pod, c.ID)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.attempts[c.ID] != nil:
		return nil
	case s.Fail == failNotRunnable:
		command := "entrypoint"
		if len(c.Spec.Command) > 0 {
			command = c.Spec.Command[0]
		}
		return &provider.StartError{
			Err: fmt.Errorf("unable to start container process: exec: %q: executable file not found in $PATH", command),
		}
	case s.Fail == failBackendFault && b.faults[c.ID] < faultyStarts:
		b.faults[c.ID]++
		return errors.New("the mock backend dropped the request, as the pod's script asks")
	}
	delete(b.faults, c.ID)
	return b.put(&attempt{ID: c.ID, Script: s, StartAt: time.Now().Add(s.StartDelay), container: c})
}

func hasRun(pod *corev1.Pod) bool {
	ran := func(s corev1.ContainerStatus) bool { return s.ContainerID != "" }
	return slices.ContainsFunc(podfacts.ContainerStatuses(pod), ran)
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
		if a.backendID == "" {
			a.backendID = containerID(a.ID, a.Script.Turn)
		}
		s := a.status(now)
		s.BackendID = a.backendID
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
	if b.machine.unreachable.Load() {
		return attempt{}, errUnreachable
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if a := b.attempts[id]; a != nil {
		return *a, nil
	}
	return attempt{}, provider.ErrNotFound
}

func (b *backend) findRunning(id provider.ID) (attempt, error) {
	a, err := b.find(id)
	if err == nil && a.status(time.Now()).State != provider.Running {
		err = errors.New("the container is not running")
	}
	return a, err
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
