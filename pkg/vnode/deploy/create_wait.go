package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/deployed"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// explainTimeout bounds the collection of evidence, which may begin after the deadline.
const explainTimeout = 5 * time.Second

// rollout is a server on its way up.
type rollout struct {
	deployment *appsv1.Deployment
	// pod is nil until there is one.
	pod *corev1.Pod
	// ready counts the nodes that are Ready. notReady is the first that has registered and is not, or nil.
	ready    int
	notReady *corev1.Node
}

func (d *NodeDeployment) wait(ctx context.Context, c *client.Client, progress func(ready, total int, state string)) error {
	w := client.NewWatcher(ctx, c)
	defer w.Stop()
	own := d.Query()
	deployments := client.Track(w, client.Deployments, own, client.TrackOptions[appsv1.Deployment]{})
	pods := client.Track(w, client.Pods, own, client.TrackOptions[corev1.Pod]{})
	named := observed.NodeQuery(vnode.Selection{Names: d.Nodes})
	nodes := client.Track(w, client.Nodes, named, client.TrackOptions[corev1.Node]{})
	ref := d.Objects[len(d.Objects)-1].Ref

	var last rollout
	err := w.Until(ctx, func() (bool, error) {
		last = rollout{deployment: deployments.Get(ref), pod: deployed.Newest(pods.Items())}
		if last.deployment == nil {
			return false, fmt.Errorf("deployment %s was deleted meanwhile", ref)
		}
		for _, name := range d.Nodes {
			switch node := nodes.Get(client.Ref{Name: name}); {
			case node == nil || !registeredBy(node, last.pod):
			case observed.ReadyCondition(node).Status == corev1.ConditionTrue:
				last.ready++
			case last.notReady == nil:
				last.notReady = node
			}
		}
		if progress != nil {
			progress(last.ready, len(d.Nodes), last.state(len(d.Nodes)))
		}
		d.Ready = last.ready == len(d.Nodes)
		if !d.Ready && last.cannotStart(c.Now()) {
			return false, ErrNotStarting
		}
		return d.Ready, nil
	})
	if err != nil && last.deployment != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), explainTimeout)
		defer cancel()
		d.Findings = last.explain(ctx, c, d.Metadata)
	}
	return err
}

// registeredBy keeps the old status of a node that was there before from counting as this server's.
func registeredBy(node *corev1.Node, pod *corev1.Pod) bool {
	return pod != nil && node.Annotations[contract.ServingPodAnnotation] == client.RefOf(pod).String()
}

func (r rollout) state(total int) string {
	switch {
	case r.ready > 0 || r.notReady != nil:
		return fmt.Sprintf("%d/%d nodes ready", r.ready, total)
	case r.pod == nil:
		return "waiting for the serving pod to be created"
	case r.pod.Spec.NodeName == "":
		return "pod " + r.pod.Name + " is waiting to be scheduled"
	default:
		return "pod " + r.pod.Name + " is " + podfacts.Status(r.pod)
	}
}

// rejection is why the Deployment's pod could not be created, or empty.
func (r rollout) rejection() string {
	for _, c := range r.deployment.Status.Conditions {
		if r.pod == nil && c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return c.Message
		}
	}
	return ""
}

// cannotStart reports whether the pod is refused, or fails, in a way that waiting does not mend.
func (r rollout) cannotStart(now time.Time) bool {
	if r.pod == nil {
		// Admission may for a moment not know of the new ServiceAccount.
		return r.rejection() != "" && !strings.Contains(r.rejection(), "serviceaccount")
	}
	_, permanent := lifecycle.Diagnose(r.pod, nil, now).Permanent()
	return permanent
}

func (r rollout) explain(ctx context.Context, c *client.Client, server client.Ref) []diagnosis.Finding {
	logs := diagnosis.Kubectl(server.Namespace, "vk", "logs", server.Name)
	describe := diagnosis.Kubectl(server.Namespace, "describe", "deployment", r.deployment.Name)
	switch {
	case r.rejection() != "":
		return diagnosis.Found(diagnosis.CausePodCreateRejected, "the serving pod cannot be created: %s", r.rejection()).
			Try(describe).Alone()
	case r.pod == nil:
		return diagnosis.Found(diagnosis.CauseUnknown, "the Deployment has no pod yet").Try(describe).Alone()
	case r.notReady != nil && !r.cannotStart(c.Now()):
		ready := observed.ReadyCondition(r.notReady)
		return diagnosis.Found(diagnosis.CauseNodeNotReady,
			"node %s is not ready: %s", r.notReady.Name, cmp.Or(ready.Message, ready.Reason)).Try(logs).Alone()
	}
	d := lifecycle.Diagnose(r.pod, nil, c.Now())
	if explained, err := collect.Explain(ctx, c, []*corev1.Pod{r.pod}, collect.Options{}); err == nil {
		d = explained[0]
	}
	if d.Verdict == diagnosis.Healthy {
		return diagnosis.Found(diagnosis.CauseUnknown, "pod %s runs, but has not registered every node", r.pod.Name).
			Try(logs).Alone()
	}
	return forServingPod(d.Findings)
}

// forServingPod replaces the usual advice to aim a pod at a virtual node, where this one must never run.
func forServingPod(findings []diagnosis.Finding) []diagnosis.Finding {
	for i := range findings {
		f := &findings[i]
		if slices.ContainsFunc(f.Next, func(c diagnosis.Command) bool { return slices.Contains(c.Args, "target") }) {
			f.Summary = "the serving pod needs a real Linux node, and none will take it"
			f.Next = []diagnosis.Command{
				diagnosis.Kubectl("", "get", "nodes"),
				diagnosis.Kubectl("", "vk", "run", "--help").Noting("serves a node from this machine instead"),
			}
		}
	}
	return findings
}
