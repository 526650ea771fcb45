package kubelet

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/wakeup"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/worker"
	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	defaultPollInterval = time.Second
	// pollsPerCheck is how many times longer than the poll interval the checks of health are apart.
	pollsPerCheck = 5
	checkTimeout  = 10 * time.Second
	listTimeout   = 30 * time.Second
	// toleratedFailures in a row leave the node Ready: one lost request is no outage.
	toleratedFailures = 2
)

// backendState is what is known of the backend. While err is set, info is the last that was given.
type backendState struct {
	info provider.Info
	// described is false until the backend has first given its info.
	described bool
	err       error
}

type backend struct {
	relist wakeup.Signal

	mu       sync.Mutex
	info     provider.Info
	checks   callHealth
	listings callHealth
}

// callHealth follows whether one kind of call works.
type callHealth struct {
	failures int
	worked   bool
	// err is the first error of an outage. Later ones differ in ports and
	// request ids, and each would be a write to the Node.
	err error
}

func (s *callHealth) record(err error) {
	if err == nil {
		*s = callHealth{worked: true}
		return
	}
	s.failures++
	if s.err == nil && (s.failures > toleratedFailures || !s.worked) {
		s.err = err
	}
}

func (b *backend) get() backendState {
	b.mu.Lock()
	defer b.mu.Unlock()
	return backendState{info: b.info, described: b.checks.worked, err: cmp.Or(b.checks.err, b.listings.err)}
}

// changeBackend applies edit and tells the cluster of what that alters.
func (n *node) changeBackend(edit func(*backend)) {
	b := &n.backend
	before := b.get()
	b.mu.Lock()
	edit(b)
	b.mu.Unlock()
	after := b.get()
	switch {
	case before.err == nil && after.err != nil:
		n.logf("not ready: its backend does not answer: %v", after.err)
		n.event(corev1.EventTypeWarning, "NodeNotReady", "The backend does not answer: "+after.err.Error())
	case before.err != nil && after.err == nil:
		n.logf("its backend answers again")
		n.event(corev1.EventTypeNormal, "NodeReady", "Node "+n.name+" status is now: NodeReady")
	case equality.Semantic.DeepEqual(before.info, after.info):
		return
	}
	n.registration.changed.Raise()
}

func (n *node) pollInterval() time.Duration {
	return cmp.Or(n.server.opts.Provider.PollInterval, defaultPollInterval)
}

func (n *node) checkBackend(ctx context.Context) (ok bool) {
	checkCtx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	info, err := n.provider.Info(checkCtx)
	if ctx.Err() == nil {
		n.changeBackend(func(b *backend) {
			b.checks.record(err)
			if err == nil {
				b.info = info
			}
		})
	}
	return err == nil
}

// tryBackend decides whether the node registers as Ready. Listing can take a
// permission that describing does not, and no pod runs without it.
func (n *node) tryBackend(ctx context.Context) {
	if !n.checkBackend(ctx) {
		return
	}
	if _, err := n.list(ctx); ctx.Err() == nil {
		n.changeBackend(func(b *backend) { b.listings.record(err) })
	}
}

func (n *node) keepCheckingBackend(ctx context.Context) {
	ok := n.backend.get().err == nil
	for {
		next := n.pollInterval()
		if ok {
			next = min(next*pollsPerCheck, 15*time.Second)
		}
		if !sleep.For(ctx, next) {
			return
		}
		ok = n.checkBackend(ctx)
	}
}

// keepListing asks for all attempts at once and hands each worker its own.
func (n *node) keepListing(ctx context.Context) {
	// Prompted listings are spaced out, so that their rate does not grow with the pods.
	gap := n.pollInterval() / 4
	if notifier, ok := n.provider.(provider.Notifier); ok {
		gap = n.pollInterval() / 10
		n.server.running.Go(func() {
			for ok := true; ok; ok = sleep.For(ctx, n.pollInterval()) {
				// Polling covers for it, and reports any outage.
				_ = notifier.Notify(ctx, n.backend.relist.Raise)
			}
		})
	}
	unclaimed := make(chan attemptsByPod)
	n.server.running.Go(func() { n.keepSweeping(ctx, unclaimed) })
	markListed := sync.OnceFunc(func() { close(n.listed) })
	for {
		began := time.Now()
		byPod, err := n.list(ctx)
		if ctx.Err() != nil {
			return
		}
		n.changeBackend(func(b *backend) { b.listings.record(err) })
		if err == nil {
			n.distribute(began, byPod)
			markListed()
			select {
			case unclaimed <- byPod:
			default: // A sweep is running, and the next listing offers the same again.
			}
		}
		if !sleep.For(ctx, gap-time.Since(began)) || !n.backend.relist.Wait(ctx, n.pollInterval()-gap) {
			return
		}
	}
}

type attemptsByPod map[types.UID][]provider.Status

func (n *node) list(ctx context.Context) (attemptsByPod, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	statuses, err := n.provider.List(ctx)
	if err != nil {
		return nil, err
	}
	byPod := attemptsByPod{}
	for _, s := range statuses {
		byPod[s.ID.Pod.UID] = append(byPod[s.ID.Pod.UID], s)
	}
	for _, attempts := range byPod {
		slices.SortFunc(attempts, func(a, b provider.Status) int {
			return cmp.Or(cmp.Compare(a.ID.Container, b.ID.Container), cmp.Compare(a.ID.Attempt, b.ID.Attempt))
		})
	}
	return byPod, nil
}

// distribute takes out of byPod what it hands to a worker.
func (n *node) distribute(began time.Time, byPod attemptsByPod) {
	for _, w := range n.allWorkers() {
		w.Observe(worker.Listing{Began: began, Attempts: byPod[w.Ref().UID]})
		delete(byPod, w.Ref().UID)
	}
}
