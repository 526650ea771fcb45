package cri

import (
	"context"
	"errors"
	"sync"
	"time"

	tasksapi "github.com/containerd/containerd/api/services/tasks/v1"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const unavailable = ""

// backend is the provider for one node. What it holds in memory only saves requests: the runtime's
// labels and the state directory are the record.
type backend struct {
	settings
	runtime     runtimeapi.RuntimeServiceClient
	images      runtimeapi.ImageServiceClient
	tasks       tasksapi.TasksClient // Only containerd serves it.
	connections []*grpc.ClientConn

	// lifetime ends with Close, and with it the stops that are under way.
	lifetime context.Context
	close    context.CancelFunc

	podLocks podLocks
	// starting is held for reading by each start that Close has to wait for.
	starting sync.RWMutex

	mu sync.Mutex
	// statuses holds the last status of each container, by the runtime's id.
	statuses map[string]provider.Status
	// killAt holds the deadline of each stop that is under way, by the runtime's id.
	killAt map[string]time.Time
	// addresses holds what is known of each pod's ready sandbox.
	addresses map[types.UID]sandboxAddresses
}

var _ interface {
	provider.Provider
	provider.Admitter
	provider.VolumeWriter
	provider.ImagePuller
	provider.Execer
	provider.Dialer
	provider.Attacher
	provider.PortForwarder
	provider.Resizer
	provider.EphemeralStarter
	provider.UsageReporter
} = (*backend)(nil)

func open(_ context.Context, opts provider.Options) (provider.Provider, error) {
	s, err := parseSettings(opts)
	if err != nil {
		return nil, err
	}
	runtimeConn, err := connect(s.socket)
	if err != nil {
		return nil, err
	}
	imageConn, err := connect(s.imageSocket)
	if err != nil {
		return nil, errors.Join(err, runtimeConn.Close())
	}
	b := &backend{
		settings:    s,
		runtime:     runtimeapi.NewRuntimeServiceClient(runtimeConn),
		images:      runtimeapi.NewImageServiceClient(imageConn),
		tasks:       tasksapi.NewTasksClient(runtimeConn),
		connections: []*grpc.ClientConn{runtimeConn, imageConn},
		killAt:      map[string]time.Time{},
		addresses:   map[types.UID]sandboxAddresses{},
	}
	b.lifetime, b.close = context.WithCancel(context.Background())
	return b, nil
}

// Close drops the connections and leaves the containers running.
func (b *backend) Close() error {
	b.close()
	b.starting.Lock()
	defer b.starting.Unlock()
	for _, conn := range b.connections {
		_ = conn.Close() // It fails only when it is closed already.
	}
	return nil
}

// Features lists what no interface implies. Admit refuses the parts that need a setting.
func (b *backend) Features() []provider.Feature {
	features := []provider.Feature{
		provider.FeatureMultipleContainers, provider.FeatureSecretEnv, provider.FeatureSecurityContext,
		provider.FeatureSharedNamespaces, provider.FeatureHostPort,
		provider.FeatureHostname, provider.FeatureDNS, provider.FeatureWorkingDir, provider.FeatureTerminal,
	}
	if b.node.AllowPrivileged {
		features = append(features, provider.FeaturePrivileged)
	}
	if b.node.AllowHostNetwork {
		features = append(features, provider.FeatureHostNetwork)
	}
	if b.node.AllowHostPath {
		features = append(features, provider.FeatureHostPath)
	}
	return features
}

func (b *backend) Admit(pod *corev1.Pod) error { return b.node.Admit(pod) }
