package kubelet

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/admission"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/endpoint"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/wakeup"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/worker"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// node is one served node.
type node struct {
	server   *server
	name     string
	index    int
	client   *client.Client
	provider provider.Provider
	listener net.Listener
	host     worker.Host
	closing  sync.Once

	lease        lease
	registration registration
	backend      backend
	writeBlock   writeBlock
	// effective is the Node as admission should see it.
	effective atomic.Pointer[corev1.Node]
	// up says that the backend answers; listed closes once it first has.
	up     atomic.Bool
	listed chan struct{}

	mu      sync.Mutex
	workers map[types.UID]*worker.Worker
}

func (s *server) openNode(ctx context.Context, index int, owner string) (*node, error) {
	name, port := s.opts.Names[index], s.opts.Port
	if port != 0 {
		port += index
	}
	c, err := s.clientFor(name)
	if err != nil {
		return nil, err
	}
	listener, err := listen(ctx, s.opts.Address, port, "--port")
	if err != nil {
		return nil, err
	}
	p, err := s.opts.Provider.Open(ctx, provider.Options{Node: name, Owner: owner, Index: index, Settings: s.opts.Settings})
	if err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("provider %s: %w", s.opts.Provider.Name, err)
	}
	n := &node{
		server: s, name: name, index: index, client: c, provider: p, listener: listener,
		listed: make(chan struct{}), workers: map[types.UID]*worker.Worker{},
	}
	n.registration.changed, n.backend.relist = wakeup.New(), wakeup.New()
	n.host = worker.Host{
		Cluster: podAPI{n}, Provider: p, ProviderName: s.opts.Provider.Name, IP: s.opts.Address.String(),
		Inputs: s.inputs.Through(c), Ledger: &admission.Ledger{}, MaxBackoff: s.opts.MaxBackoff,
		Node: n.effective.Load, BackendUp: n.up.Load, Relist: n.backend.relist.Raise, Logf: n.logf,
	}
	return n, nil
}

func listen(ctx context.Context, address netip.Addr, port int, flag string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(address.String(), fmt.Sprint(port)))
	if err != nil {
		// Not wrapped: it is no fault of the connection to the API server.
		return nil, fmt.Errorf("%s; check --address and %s", err.Error(), flag)
	}
	return listener, nil
}

func (s *server) closeNodes() {
	for _, n := range s.nodes {
		_ = n.listener.Close()
		n.closeProvider()
	}
}

func (n *node) closeProvider() {
	n.closing.Do(func() {
		if closer, ok := n.provider.(io.Closer); ok {
			if err := closer.Close(); err != nil {
				n.logf("%v", err)
			}
		}
	})
}

// start registers the node and leaves it serving until ctx ends.
func (n *node) start(starting, ctx context.Context) error {
	s := n.server
	n.tryBackend(starting)
	if err := n.claim(starting); err != nil {
		return fmt.Errorf("cannot register node %q: %w", n.name, err)
	}
	s.running.Go(func() { n.keepLease(ctx) })
	target := endpoint.Node{
		Name: n.name, Provider: n.provider, ProviderName: s.opts.Provider.Name, Pods: n.views, Log: n.ownLog,
	}
	s.running.Go(func() { s.fail(s.gate.Serve(ctx, n.listener, target)) })
	s.running.Go(func() { n.keepRegistered(ctx) })
	s.running.Go(func() { n.keepCheckingBackend(ctx) })
	s.running.Go(func() { n.keepListing(ctx) })
	s.running.Go(func() { n.followMachine(ctx) })
	return nil
}

func (n *node) noticePod(ctx context.Context, change client.Change[corev1.Pod]) {
	pod := change.New
	n.mu.Lock()
	defer n.mu.Unlock()
	if w := n.workers[pod.UID]; w != nil {
		w.Update(pod, change.Deleted)
		return
	}
	if change.Deleted {
		return
	}
	w := worker.New(&n.host, pod)
	n.workers[pod.UID] = w
	n.server.running.Go(func() {
		// Until the backend has been listed, nobody knows what of the pod runs already.
		select {
		case <-n.listed:
			w.Run(ctx)
		case <-ctx.Done():
		}
		if ctx.Err() == nil {
			n.mu.Lock()
			defer n.mu.Unlock()
			delete(n.workers, pod.UID)
		}
	})
}

func (n *node) wakeWorkers() {
	for _, w := range n.allWorkers() {
		w.Wake()
	}
}

func (n *node) allWorkers() []*worker.Worker {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Values(n.workers))
}

// views returns the node's pods that still exist in the cluster.
func (n *node) views() []*worker.View {
	var views []*worker.View
	for _, w := range n.allWorkers() {
		if view := w.View(); !view.Gone {
			views = append(views, view)
		}
	}
	return views
}

func (n *node) logf(format string, args ...any) { n.server.journal.printf(n.name, format, args...) }

func (n *node) ownLog() []endpoint.LogLine { return n.server.journal.linesOf(n.name) }

func (n *node) event(eventType, reason, message string) {
	// A kubelet gives the name as the UID, and kubectl describe looks for that.
	about := corev1.ObjectReference{Kind: "Node", Name: n.name, UID: types.UID(n.name)}
	n.server.events.Record(n.name, about, eventType, reason, message)
}
