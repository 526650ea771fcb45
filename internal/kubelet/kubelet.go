// Package kubelet serves virtual nodes: it registers each one, keeps its lease,
// runs its pods on a provider and answers on its kubelet endpoint.
package kubelet

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/endpoint"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/events"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/inputs"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	requestTimeout = 30 * time.Second
	// parallelRequests bounds each kind of bulk request, so that a burst queues
	// here and not in the API server.
	parallelRequests = 16
)

// Options says which nodes to serve, and how.
type Options struct {
	Names    []string
	Provider provider.Definition
	Settings provider.Values
	// Capacity overrides what the provider reports.
	Capacity corev1.ResourceList
	Labels   map[string]string
	NoTaint  bool
	KeepNode bool
	// AsNode has each node impersonate its kubelet, and so gives it a kubelet's rights.
	AsNode bool
	// Command serves the same nodes again. It is kept on each Node, so it holds no credential.
	Command []string

	// Address is that of the kubelet endpoints. By default it is the one from which the API server is reached.
	Address netip.Addr
	// Port is that of the first node; the others count up from it. 0 takes free ports.
	Port int
	// HealthPort is 0 for no health checks.
	HealthPort int
	TLS        endpoint.TLSOptions

	LeaseDuration time.Duration
	MaxBackoff    time.Duration

	// OnReady is called when a node first takes pods. Log gets one line at a time.
	OnReady func(node string, address netip.Addr)
	Log     func(line string)
}

// server holds what the nodes of one process share.
type server struct {
	opts Options
	// client has the identity of whoever started the process. A node's own may have another.
	client  *client.Client
	events  *events.Recorder
	inputs  *inputs.Source
	journal *journal
	gate    *endpoint.Gate
	// identity is this process's name in the leases that it holds.
	identity    string
	kubeVersion string
	podWrites   chan struct{}
	nodeWrites  chan struct{}
	renewals    chan struct{}

	nodes   []*node
	byName  map[string]*node
	running sync.WaitGroup
	fail    context.CancelCauseFunc
}

// Run serves the nodes until ctx ends or one of them cannot be served. It
// always returns an error, along with what became of the nodes.
func Run(ctx context.Context, c *client.Client, opts Options) (Departure, error) {
	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	host, _ := os.Hostname()
	s := &server{
		opts: opts, client: c, fail: fail, inputs: inputs.NewSource(c), journal: &journal{write: opts.Log},
		identity:  fmt.Sprintf("%s_%d_%s", host, os.Getpid(), strings.ToLower(rand.Text()[:8])),
		podWrites: make(chan struct{}, parallelRequests), nodeWrites: make(chan struct{}, parallelRequests),
		renewals: make(chan struct{}, parallelRequests), byName: map[string]*node{},
	}
	s.events = events.NewRecorder(c, func(err error) { s.journal.printf("", "cannot write events: %v", err) })
	defer s.closeNodes()

	if err := s.start(serving); err != nil {
		fail(err)
	}
	<-serving.Done()
	s.running.Wait()
	departure := s.depart(context.WithoutCancel(ctx), ctx.Err() != nil)
	if ctx.Err() != nil {
		return departure, ctx.Err()
	}
	return departure, context.Cause(serving)
}

// start checks all that it can before it changes anything.
func (s *server) start(ctx context.Context) error {
	clusterID, err := s.identifyCluster(ctx)
	if err != nil {
		return err
	}
	warn := func(line string) { s.journal.printf("", "%s", line) }
	if s.gate, err = endpoint.NewGate(ctx, s.client, s.opts.Address, s.opts.TLS, warn); err != nil {
		return err
	}
	for i, name := range s.opts.Names {
		n, err := s.openNode(ctx, i, ownerOf(clusterID, name))
		if err != nil {
			return err
		}
		s.nodes = append(s.nodes, n)
		s.byName[name] = n
	}
	if err := s.serveHealth(ctx); err != nil {
		return err
	}
	if err := s.awaitVacancies(ctx); err != nil {
		return err
	}
	if err := s.watch(ctx); err != nil {
		return err
	}
	s.running.Go(func() { s.events.Run(ctx) })
	s.startController(ctx)
	return s.eachNode(ctx, func(n *node, starting context.Context) error { return n.start(starting, ctx) })
}

func (s *server) eachNode(ctx context.Context, do func(*node, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, n := range s.nodes {
		group.Go(func() error { return do(n, ctx) })
	}
	return group.Wait()
}

// identifyCluster returns the UID of kube-system, which lives as long as the cluster.
// It also learns the version and the address that the nodes will give.
func (s *server) identifyCluster(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	system, err := client.Get(ctx, s.client, client.Namespaces, "", metav1.NamespaceSystem)
	if err != nil {
		return "", err
	}
	local, err := localAddressOf(ctx, func(ctx context.Context) (err error) {
		s.kubeVersion, err = kubeletVersion(ctx, s.client)
		return err
	})
	s.opts.Address = cmp.Or(s.opts.Address, local)
	if err == nil && !s.opts.Address.IsValid() {
		err = errNoAddress
	}
	return string(system.UID), err
}

func ownerOf(clusterID, node string) string {
	sum := sha256.Sum256([]byte(clusterID + "/" + node))
	return hex.EncodeToString(sum[:8])
}

// clientFor returns the connection for all that concerns one node: its Node, lease, pods and their inputs.
func (s *server) clientFor(node string) (*client.Client, error) {
	if !s.opts.AsNode {
		return s.client, nil
	}
	config := s.client.Config()
	config.Impersonate = rest.ImpersonationConfig{
		UserName: contract.NodeUser(node), Groups: []string{contract.NodesGroup},
	}
	return client.New(config, client.Options{})
}

// limited runs one request once slots has room.
func limited(ctx context.Context, slots chan struct{}, request func(context.Context) error) error {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request(ctx)
}

// request runs requests about a node that are safe to repeat, through passing faults.
func (s *server) request(ctx context.Context, do func(context.Context) error) error {
	return s.client.Retry(ctx, func() error { return limited(ctx, s.nodeWrites, do) })
}

// startController runs the provider's own work in the cluster, if it has any.
func (s *server) startController(ctx context.Context) {
	if controller, ok := s.nodes[0].provider.(provider.Controller); ok {
		logf := func(format string, args ...any) { s.journal.printf("", format, args...) }
		s.running.Go(func() {
			if err := controller.Control(ctx, s.client.Config(), logf); err != nil {
				s.fail(err)
			}
		})
	}
}
