package observed

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// probeTimeout bounds a request to a kubelet endpoint, which hangs where a firewall drops packets.
const probeTimeout = 5 * time.Second

// Endpoint is where a node says that its kubelet API listens.
type Endpoint struct {
	Host string
	port int32
}

// Endpoint has no host if the node gives no address.
func (n Node) Endpoint() Endpoint {
	for _, kind := range []corev1.NodeAddressType{
		corev1.NodeInternalIP, corev1.NodeExternalIP, corev1.NodeInternalDNS, corev1.NodeExternalDNS,
		corev1.NodeHostName,
	} {
		for _, address := range n.Status.Addresses {
			if address.Type == kind && address.Address != "" {
				return Endpoint{Host: address.Address, port: n.Status.DaemonEndpoints.KubeletEndpoint.Port}
			}
		}
	}
	return Endpoint{}
}

func (e Endpoint) String() string {
	if e.port == 0 {
		return e.Host
	}
	return net.JoinHostPort(e.Host, strconv.Itoa(int(e.port)))
}

// IsLoopback reports whether only the node's own machine can reach the endpoint.
func (e Endpoint) IsLoopback() bool {
	address, err := netip.ParseAddr(e.Host)
	return e.Host == "localhost" || (err == nil && address.IsLoopback())
}

// Unproxied says why the API server's node proxy cannot serve the node, or is empty if it may.
func (n Node) Unproxied(now time.Time) string {
	switch e := n.Endpoint(); {
	case n.Stale(now):
		return "the node's heartbeat has stopped"
	case e.Host == "":
		return "the node has no address"
	case e.IsLoopback():
		return "the API server's node proxy refuses a loopback address; serve the node with --address"
	default:
		return ""
	}
}

// Proxy is a request to the node's kubelet endpoint, by way of the API server.
func Proxy(c *client.Client, node, path string) *rest.Request {
	return c.Kube.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes/" + node + "/proxy/" + path)
}

// Ask reads one reply from the node's kubelet endpoint.
func Ask(ctx context.Context, request *rest.Request) ([]byte, error) {
	probe, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	result := request.Do(probe)
	if result.Error() != nil && probe.Err() != nil && ctx.Err() == nil {
		return nil, errors.New("no answer within " + probeTimeout.String())
	}
	body, _ := result.Raw()
	return body, result.Error()
}

// DeniedToUser tells the API server's refusal of the user from a kubelet's refusal of the API server.
func DeniedToUser(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot get resource")
}

// AskEach calls ask with the index of each node, for many at once, since some may not answer.
func AskEach(ctx context.Context, nodes []Node, ask func(i int)) error {
	var group errgroup.Group
	group.SetLimit(32)
	for i := range nodes {
		group.Go(func() error {
			if ctx.Err() == nil {
				ask(i)
			}
			return nil
		})
	}
	_ = group.Wait()
	return ctx.Err()
}
