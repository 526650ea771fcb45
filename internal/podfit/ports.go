package podfit

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// hostPorts lists the ports that the pod holds on its node while it runs.
func hostPorts(spec *corev1.PodSpec) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	add := func(c *corev1.Container) {
		for _, port := range c.Ports {
			if spec.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
			port.HostIP = cmp.Or(port.HostIP, anyAddress)
			if port.HostPort > 0 {
				ports = append(ports, port)
			}
		}
	}
	for i := range spec.InitContainers {
		if podfacts.IsSidecar(&spec.InitContainers[i]) {
			add(&spec.InitContainers[i])
		}
	}
	for i := range spec.Containers {
		add(&spec.Containers[i])
	}
	return ports
}

const anyAddress = "0.0.0.0"

func portsClash(wanted, held []corev1.ContainerPort) bool {
	return slices.ContainsFunc(wanted, func(a corev1.ContainerPort) bool {
		return slices.ContainsFunc(held, func(b corev1.ContainerPort) bool {
			sameAddress := a.HostIP == b.HostIP || a.HostIP == anyAddress || b.HostIP == anyAddress
			return sameAddress && a.HostPort == b.HostPort && a.Protocol == b.Protocol
		})
	})
}
