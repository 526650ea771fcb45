// Package contract holds what the commands that manage nodes need to know
// about a node that `kubectl vk run` serves: its marks, its health checks and
// the permissions that serving takes.
package contract

import (
	"encoding/json"
	"net"
	"net/url"
	"slices"
	"strconv"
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
	// ResourcesAnnotation lists, with commas, the resources in the Node's capacity that are the server's to withdraw.
	ResourcesAnnotation = "kubectl-trio.io/resources"
	// CommandAnnotation is a JSON list of the words that serve the node again, without --provider,
	// connection flags or credentials.
	CommandAnnotation = "kubectl-trio.io/command"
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

// NodeNames lists the nodes that are served under a name: NAME-0 and so on, or with no count NAME itself.
func NodeNames(name string, count int) []string {
	if count <= 0 {
		return []string{name}
	}
	names := make([]string, count)
	for i := range names {
		names[i] = name + "-" + strconv.Itoa(i)
	}
	return names
}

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

// Command returns the words that serve the node again, or nothing if it does not say.
func Command(node *corev1.Node) []string {
	var words []string
	if json.Unmarshal([]byte(node.Annotations[CommandAnnotation]), &words) != nil {
		return nil
	}
	return words
}

// servingFlags are the flags of run that shape the node, as opposed to the connection.
var servingFlags = []string{
	"count", "cpu", "memory", "max-pods", "resource", "label", "no-taint", "keep-node", "as-node", "config", "address",
	"port", "health-port", "client-ca", "tls-cert-file", "tls-private-key-file", "lease-duration", "max-backoff",
}

// IsServingFlag reports whether arg, spelt --NAME or --NAME=VALUE, belongs in the CommandAnnotation.
func IsServingFlag(arg, provider string) bool {
	flag, _, _ := strings.Cut(arg, "=")
	name, isFlag := strings.CutPrefix(flag, "--")
	return isFlag && (slices.Contains(servingFlags, name) || strings.HasPrefix(name, provider+"-"))
}

// IsLoopbackServer reports whether an API server's URL points at this machine.
func IsLoopbackServer(server string) bool {
	if !strings.Contains(server, "://") {
		server = "https://" + server
	}
	u, err := url.Parse(server)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}
