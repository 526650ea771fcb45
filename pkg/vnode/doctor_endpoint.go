package vnode

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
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

func probeEndpoint(ctx context.Context, c *client.Client, n observed, pods []*corev1.Pod, now time.Time) probeResult {
	result := probeResult{localServer: contract.IsLoopbackServer(c.Config().Host)}
	request, resource := proxy(c, n.Name, "healthz"), "nodes/proxy"
	if n.unproxied(n.stale(now)) != "" {
		// The node proxy refuses loopback addresses, but a request for a log is passed on.
		i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return podStatus(pod) == string(corev1.PodRunning) })
		if i < 0 || n.stale(now) || endpointOf(n.Node).host == "" {
			return result
		}
		pod := pods[i]
		request = c.Kube.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name, LimitBytes: new(int64(1))})
		resource = "pods/log"
	}
	switch _, err := ask(ctx, request); {
	case deniedToUser(err):
		result.forbidden = resource
	// Most virtual kubelets have no /healthz, and a pod may end at any time: any such answer shows that the endpoint is there.
	case err == nil, apierrors.IsNotFound(err), apierrors.IsBadRequest(err) && resource == "pods/log":
		result.reached = true
	default:
		result.failure = err
	}
	return result
}

func (e *exam) checkEndpoint(probe probeResult) {
	at := endpointOf(e.node.Node)
	const lost = "kubectl logs and exec fail for its pods"
	serve := e.vk("logs")
	if own := e.node.Labels[contract.ProviderLabel]; own != "" && e.node.Annotations[contract.ServingPodAnnotation] == "" {
		serve = e.vk("run", "--provider", own, "--address", "ADDRESS").Noting("one that the API server can reach")
	}
	finding := diagnosis.Finding{Cause: CauseEndpointUnreachable, Next: []diagnosis.Command{serve}}
	if probe.failure != nil {
		finding.Evidence = nodeEvidence("%v", probe.failure)
	}
	switch {
	case at.host == "":
		finding.Summary = "the node gives no address, so " + lost
		e.warnings = append(e.warnings, finding)
	case isLoopback(at.host) && probe.failure == nil && (probe.reached || probe.localServer):
		finding.Cause = CauseEndpointLoopback
		finding.Summary = "the node proxy refuses the loopback endpoint " + at.String() + ", so \"kubectl vk top\" shows requests, not usage; serve the node with --address"
		e.warnings = append(e.warnings, finding)
	case isLoopback(at.host) && !probe.localServer:
		finding.Summary = "a remote API server cannot reach the loopback endpoint " + at.String() + ", so " + lost + "; serve the node with --address"
		e.findings = append(e.findings, finding)
	case apierrors.IsUnauthorized(probe.failure) || apierrors.IsForbidden(probe.failure):
		finding.Summary = "the endpoint " + at.String() + " turns the API server away, so " + lost + "; check the node's client CA and the API server's kubelet certificate"
		finding.Next = []diagnosis.Command{e.vk("logs")}
		e.findings = append(e.findings, finding)
	case probe.failure != nil:
		finding.Summary = "the API server cannot reach the endpoint " + at.String() + ", so " + lost + "; check the node's --address and any firewall"
		e.findings = append(e.findings, finding)
	}
}
