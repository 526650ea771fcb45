// Package contract holds what the commands that manage nodes need to know
// about a node that `kubectl vk run` serves: its marks, its health checks and
// the permissions that serving takes.
package contract

import (
	"net"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Marks on a served Node.
const (
	// ProviderLabel names the provider. A Node without it is not ours.
	ProviderLabel = "kubectl-trio.io/provider"
	// UnsupportedAnnotation lists, with commas, the features that the provider lacks.
	UnsupportedAnnotation = "kubectl-trio.io/unsupported"
	// ServedByAnnotation describes the serving process for people.
	ServedByAnnotation = "kubectl-trio.io/served-by"
	// ServingPodAnnotation is NAMESPACE/NAME of the serving pod, taken from
	// $POD_NAMESPACE and $POD_NAME. It is absent outside a cluster.
	ServingPodAnnotation = "kubectl-trio.io/serving-pod"
)

// Reasons in statuses and events.
const (
	// ReasonRefused is the event and status reason of a pod that uses a field
	// which the provider cannot honour. The message names the field.
	ReasonRefused = "ProviderRefused"
	// ReasonBackendFault is the event reason of a passing fault that is retried.
	ReasonBackendFault = "BackendFault"
	// ReasonBackendDown is the reason of Ready=False while the backend does not answer.
	ReasonBackendDown = "BackendUnavailable"
	// ReasonTokenSkipped is the event reason for a service-account token that is not mounted.
	ReasonTokenSkipped = "ServiceAccountTokenSkipped"
)

// Paths that --health-port serves over plain HTTP.
const (
	// LivenessPath answers 200 while the process runs, also as it waits out an old lease.
	LivenessPath = "/healthz"
	// ReadinessPath answers 200 while every node is registered and its backend is up.
	ReadinessPath = "/readyz"
)

// Unsupported returns the features that a served node's provider lacks.
func Unsupported(node *corev1.Node) []provider.Feature {
	var features []provider.Feature
	for name := range strings.SplitSeq(node.Annotations[UnsupportedAnnotation], ",") {
		if name != "" {
			features = append(features, provider.Feature(name))
		}
	}
	return features
}

// IsLoopbackServer reports whether an API server's URL points at this machine.
func IsLoopbackServer(server string) bool {
	if !strings.Contains(server, "://") {
		server = "https://" + server
	}
	u, err := url.Parse(server)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}
