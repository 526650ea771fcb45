package doctor

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// What can be wrong with a node's kubelet endpoint.
var (
	causeEndpointUnreachable = diagnosis.Declare(diagnosis.Declaration{
		ID: "endpoint-unreachable", Area: diagnosis.VirtualNodes, Verdict: diagnosis.Failing,
		Meaning: "The API server cannot reach the kubelet endpoint, or is turned away. It is a warning if there is no address.",
		Fix:     "Check `--address`, the client CA and any firewall.",
	})
	causeEndpointLoopback = diagnosis.Declare(diagnosis.Declaration{
		ID: "endpoint-loopback", Area: diagnosis.VirtualNodes, Verdict: diagnosis.Healthy,
		Meaning: "A warning: the node proxy refuses an endpoint on loopback, so `kubectl vk top` cannot show usage.",
		Fix:     "Serve the node with `--address`.",
	})
)

// probeResult is what came of asking the API server to reach a node's kubelet endpoint.
type probeResult struct {
	reached bool
	failure error
	// forbidden is the resource that the user lacked for the probe.
	forbidden string
	// localServer is set if the API server is addressed as being on this machine.
	localServer bool
}

func probeEndpoint(ctx context.Context, c *client.Client, n observed.Node, pods []*corev1.Pod, now time.Time) probeResult {
	result := probeResult{localServer: contract.IsLoopbackServer(c.Config().Host)}
	request, resource := observed.Proxy(c, n.Name, "healthz"), "nodes/proxy"
	if n.Unproxied(now) != "" {
		// The node proxy refuses loopback addresses, but a request for a log is passed on.
		i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return podfacts.Status(pod) == string(corev1.PodRunning) })
		if i < 0 || n.Stale(now) || n.Endpoint().Host == "" {
			return result
		}
		pod := pods[i]
		request = c.Kube.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name,
			&corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name, LimitBytes: new(int64(1))})
		resource = "pods/log"
	}
	_, err := observed.Ask(ctx, request)
	switch {
	case observed.DeniedToUser(err):
		result.forbidden = resource
	// Most virtual kubelets have no /healthz, and a pod may end at any time: any such answer shows that the endpoint is there.
	case err == nil, apierrors.IsNotFound(err), apierrors.IsBadRequest(err) && resource == "pods/log":
		result.reached = true
	default:
		result.failure = err
	}
	return result
}

func (r *nodeReport) checkEndpoint(probe probeResult) {
	const lost = "kubectl logs and exec fail for its pods"
	found := func(cause diagnosis.Cause, format string, args ...any) diagnosis.Finding {
		f := diagnosis.Found(cause, format, args...)
		if probe.failure != nil {
			f = f.Because(diagnosis.SourceNode, probe.failure.Error())
		}
		return f
	}
	readdress := func(f diagnosis.Finding) diagnosis.Finding { return r.adviseServing(f, "--address=ADDRESS") }
	switch at := r.node.Endpoint(); {
	case at.Host == "":
		r.warn(readdress(found(causeEndpointUnreachable, "the node gives no address, so %s", lost)))
	case at.IsLoopback() && probe.failure == nil && (probe.reached || probe.localServer):
		r.warn(readdress(found(causeEndpointLoopback, `the node proxy refuses the loopback endpoint %s, `+
			`so "kubectl vk top" shows requests, not usage; serve the node with --address`, at)))
	case at.IsLoopback() && !probe.localServer:
		r.fail(readdress(found(causeEndpointUnreachable,
			"a remote API server cannot reach the loopback endpoint %s, so %s; serve the node with --address", at, lost)))
	case apierrors.IsUnauthorized(probe.failure) || apierrors.IsForbidden(probe.failure):
		r.fail(found(causeEndpointUnreachable, "the endpoint %s turns the API server away, so %s; "+
			"check the node's client CA and the API server's kubelet certificate", at, lost).Try(r.vk("logs")))
	case probe.failure != nil:
		r.fail(readdress(found(causeEndpointUnreachable,
			"the API server cannot reach the endpoint %s, so %s; check the node's --address and any firewall", at, lost)))
	}
}
