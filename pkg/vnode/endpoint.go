package vnode

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// probeTimeout bounds a request to a kubelet endpoint, which hangs where a firewall drops packets.
const probeTimeout = 5 * time.Second

// endpoint is where a node says that its kubelet API listens.
type endpoint struct {
	host string
	port int32
}

func endpointOf(node *corev1.Node) endpoint {
	for _, kind := range []corev1.NodeAddressType{
		corev1.NodeInternalIP, corev1.NodeExternalIP, corev1.NodeInternalDNS, corev1.NodeExternalDNS,
		corev1.NodeHostName,
	} {
		for _, address := range node.Status.Addresses {
			if address.Type == kind && address.Address != "" {
				return endpoint{host: address.Address, port: node.Status.DaemonEndpoints.KubeletEndpoint.Port}
			}
		}
	}
	return endpoint{}
}

func (e endpoint) String() string {
	if e.port == 0 {
		return e.host
	}
	return net.JoinHostPort(e.host, strconv.Itoa(int(e.port)))
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && address.IsLoopback())
}

// unproxied says why the API server's node proxy cannot serve the node, or is empty if it may.
func (n observed) unproxied(stale bool) string {
	switch e := endpointOf(n.Node); {
	case stale:
		return "the node's heartbeat has stopped"
	case e.host == "":
		return "the node has no address"
	case isLoopback(e.host):
		return "the API server's node proxy refuses a loopback address; serve the node with --address"
	default:
		return ""
	}
}

// proxy is a request to the node's kubelet endpoint, by way of the API server.
func proxy(c *client.Client, node, path string) *rest.Request {
	return c.Kube.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes/" + node + "/proxy/" + path)
}

// ask reads one reply from the node's kubelet endpoint.
func ask(ctx context.Context, request *rest.Request) ([]byte, error) {
	probe, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	result := request.Do(probe)
	if result.Error() != nil && probe.Err() != nil && ctx.Err() == nil {
		return nil, errors.New("no answer within " + probeTimeout.String())
	}
	body, _ := result.Raw()
	return body, result.Error()
}

// deniedToUser tells the API server's refusal of the user from a kubelet's refusal of the API server.
func deniedToUser(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot get resource")
}
