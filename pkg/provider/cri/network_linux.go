package cri

import (
	"context"
	"maps"
	"net"
	"strconv"

	"google.golang.org/grpc/codes"
	"k8s.io/apimachinery/pkg/types"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

type sandboxAddresses struct {
	sandboxID string
	ips       []string // none on the host's network
}

// Dial connects to the pod's address, as a kubelet's probes do. It asks the runtime only for an
// address that it does not know, so probes go on while the runtime restarts.
func (b *backend) Dial(ctx context.Context, id provider.ID, port int) (net.Conn, error) {
	known := b.knownAddresses(id.Pod.UID)
	if known.sandboxID == "" {
		sandbox, err := b.runningSandbox(ctx, id.Pod)
		if err != nil {
			return nil, err
		}
		if known.ips, err = b.sandboxIPs(ctx, id.Pod.UID, sandbox.GetId()); err != nil {
			return nil, err
		}
	}
	host := "127.0.0.1"
	if len(known.ips) > 0 {
		host = known.ips[0]
	}
	return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
}

func (b *backend) sandboxIPs(ctx context.Context, pod types.UID, sandboxID string) ([]string, error) {
	if known := b.knownAddresses(pod); known.sandboxID == sandboxID {
		return known.ips, nil
	}
	reply, err := b.runtime.PodSandboxStatus(ctx, &runtimeapi.PodSandboxStatusRequest{PodSandboxId: sandboxID})
	if err != nil {
		return nil, err
	}
	status := reply.GetStatus()
	var ips []string
	if status.GetLinux().GetNamespaces().GetOptions().GetNetwork() != runtimeapi.NamespaceMode_NODE {
		// Without this, a sandbox that has just stopped would pass for one on the host's network.
		if status.GetNetwork().GetIp() == "" {
			return nil, &runtimeError{code: codes.NotFound, message: "the pod's sandbox has no address"}
		}
		ips = append(ips, status.GetNetwork().GetIp())
		for _, more := range status.GetNetwork().GetAdditionalIps() {
			ips = append(ips, more.GetIp())
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.addresses[pod] = sandboxAddresses{sandboxID: sandboxID, ips: ips}
	return ips, nil
}

func (b *backend) knownAddresses(pod types.UID) sandboxAddresses {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.addresses[pod]
}

func (b *backend) forgetAddresses(gone func(types.UID) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.addresses, func(pod types.UID, _ sandboxAddresses) bool { return gone(pod) })
}
