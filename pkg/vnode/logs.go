package vnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/deployed"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// LogOptions say which part of a node's own log to read.
type LogOptions struct {
	Node string
	// Namespace is where to look for the Deployment of a node that has not registered.
	Namespace string
	// Container chooses among those of the serving pod.
	Container string
	// Follow, Previous and Since need a pod that serves the node.
	Follow, Previous bool
	Since            time.Duration
	// Tail is the number of last lines to show, if set.
	Tail *int64
	// Source is told where the log comes from, before its first line.
	Source func(description string)
}

// Logs calls emit with each line of the log of the pod that serves the node, or else of the node log query.
func Logs(ctx context.Context, c *client.Client, opts LogOptions, emit func(line string) error) error {
	n, err := observed.ReadOne(ctx, c, opts.Node)
	if apierrors.IsNotFound(err) {
		// The log matters most when the node cannot register.
		if pods, _ := client.List(ctx, c, client.Pods, deployed.Query(opts.Namespace, opts.Node)); len(pods) > 0 {
			return podLog(ctx, c, deployed.Newest(pods), opts, emit)
		}
	}
	if err != nil {
		return err
	}
	pod, err := servingPod(ctx, c, n)
	switch {
	case pod != nil:
		return podLog(ctx, c, pod, opts, emit)
	case err != nil && !apierrors.IsForbidden(err):
		return err
	}
	noPod := fmt.Sprintf("no pod is known to serve node %q", n.Name)
	if err != nil {
		noPod = fmt.Sprintf("you may not look for the pod that serves node %q", n.Name)
	}
	if opts.Follow || opts.Previous || opts.Since > 0 {
		return errors.New(noPod + ", and its log query cannot do --follow, --previous or --since")
	}
	lines, err := queryLog(ctx, c, n, opts.Tail)
	if err != nil {
		hint := ""
		if by := n.Annotations[contract.ServedByAnnotation]; by != "" {
			hint = " (its log is the standard error of " + by + ")"
		}
		return fmt.Errorf("%s, and its log query failed: %w%s", noPod, err, hint)
	}
	opts.announce("the log query of node " + n.Name)
	for _, line := range lines {
		if err := emit(line); err != nil {
			return err
		}
	}
	return nil
}

func (o LogOptions) announce(source string) {
	if o.Source != nil {
		o.Source(source)
	}
}

// servingPod returns nil if the node is served from outside the cluster.
func servingPod(ctx context.Context, c *client.Client, n observed.Node) (*corev1.Pod, error) {
	if namespace, name, ok := strings.Cut(n.Annotations[contract.ServingPodAnnotation], "/"); ok {
		pod, err := client.Get(ctx, c, client.Pods, namespace, name)
		if !apierrors.IsNotFound(err) {
			return pod, err
		}
		// Its replacement may be failing before it can say so on the node.
		pods, err := client.List(ctx, c, client.Pods, client.Query{Namespace: namespace, LabelSelector: deployed.Label})
		return deployed.Newest(slices.DeleteFunc(pods, func(p *corev1.Pod) bool {
			return !slices.Contains(deployed.ServedNames(p), n.Name)
		})), err
	}
	// Other vendors' in-cluster kubelets give their pod's address as the node's.
	at := n.Endpoint()
	if at.Host == "" || at.IsLoopback() {
		return nil, nil
	}
	pods, err := client.List(ctx, c, client.Pods, client.Query{
		FieldSelector: fields.OneTermEqualSelector("status.podIP", at.Host).String(),
	})
	pods = slices.DeleteFunc(pods, func(p *corev1.Pod) bool {
		return p.Spec.NodeName == n.Name || p.Spec.HostNetwork || podfacts.Ended(p)
	})
	if len(pods) != 1 {
		return nil, err
	}
	return pods[0], nil
}

func podLog(ctx context.Context, c *client.Client, pod *corev1.Pod, opts LogOptions, emit func(string) error) error {
	ref := client.RefOf(pod)
	if pod.Spec.NodeName == "" {
		why := diagnosis.Kubectl(pod.Namespace, "vk", "pod", "why", pod.Name)
		return fmt.Errorf("pod %s, which would serve the node, is not scheduled; see: %s", ref, why)
	}
	container := cmp.Or(opts.Container, pod.Annotations["kubectl.kubernetes.io/default-container"],
		pod.Spec.Containers[0].Name)
	opts.announce(fmt.Sprintf("pod %s, container %s", ref, container))
	request := client.LogOptions{Container: container, Follow: opts.Follow, Previous: opts.Previous}
	if opts.Tail != nil {
		request.Tail, request.OnlyNew = *opts.Tail, *opts.Tail == 0
	}
	if opts.Since > 0 {
		request.Since = c.Now().Add(-opts.Since)
	}
	return c.Logs(ctx, ref, request, func(line client.LogLine) error { return emit(line.Text) })
}

func queryLog(ctx context.Context, c *client.Client, n observed.Node, tail *int64) ([]string, error) {
	n.LeaseUnknown = true // it was not read
	if reason := n.Unproxied(c.Now()); reason != "" {
		return nil, errors.New(reason)
	}
	return c.NodeLog(ctx, n.Name, ptr.Deref(tail, -1))
}
