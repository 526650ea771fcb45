package translate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/podspec"
)

// HostPort is a port of the machine that leads to a pod.
type HostPort struct {
	corev1.ContainerPort
	// Field is where the pod asks for it.
	Field string
}

// HostPorts returns the ports to map. A pod on the machine's network needs none.
func HostPorts(pod *corev1.Pod) []HostPort {
	var ports []HostPort
	for field, c := range podspec.Containers(&pod.Spec) {
		for i, port := range c.Ports {
			if port.HostPort != 0 && !pod.Spec.HostNetwork {
				ports = append(ports, HostPort{port, fmt.Sprintf("%s.ports[%d].hostPort", field, i)})
			}
		}
	}
	return ports
}

func portMappings(pod *corev1.Pod) []*runtimeapi.PortMapping {
	var mappings []*runtimeapi.PortMapping
	for _, port := range HostPorts(pod) {
		mappings = append(mappings, &runtimeapi.PortMapping{
			Protocol: runtimeapi.Protocol(runtimeapi.Protocol_value[string(port.Protocol)]),
			HostIp:   port.HostIP, HostPort: port.HostPort, ContainerPort: port.ContainerPort.ContainerPort,
		})
	}
	return mappings
}
