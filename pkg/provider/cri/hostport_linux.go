package cri

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/cri/internal/translate"
)

// checkHostPorts makes sure that a mapping will be made, and will take no traffic from a server of the machine.
func (b *backend) checkHostPorts(ctx context.Context, pod *corev1.Pod) error {
	ports := translate.HostPorts(pod)
	if len(ports) == 0 {
		return nil
	}
	status, err := b.runtime.Status(ctx, &runtimeapi.StatusRequest{Verbose: true})
	if err != nil {
		return err
	}
	// containerd leaves ports to its network, and says nothing if no plugin takes them. CRI-O maps them itself.
	if network, shown := status.GetInfo()["cniconfig"]; shown && !strings.Contains(network, "portMappings") {
		return provider.Refuse(ports[0].Field, "the runtime's CNI configuration maps no ports; add the portmap plugin to it")
	}
	for _, port := range ports {
		if inUse(ctx, port.ContainerPort) {
			return fmt.Errorf("host port %d/%s is in use by a program of the machine", port.HostPort, port.Protocol)
		}
	}
	return nil
}

func inUse(ctx context.Context, port corev1.ContainerPort) bool {
	address := net.JoinHostPort(port.HostIP, strconv.Itoa(int(port.HostPort)))
	var socket io.Closer
	var err error
	switch port.Protocol {
	case corev1.ProtocolSCTP:
		return false
	case corev1.ProtocolUDP:
		socket, err = new(net.ListenConfig).ListenPacket(ctx, "udp", address)
	default:
		socket, err = new(net.ListenConfig).Listen(ctx, "tcp", address)
	}
	if err == nil {
		_ = socket.Close()
	}
	return errors.Is(err, syscall.EADDRINUSE)
}
