package vnode

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// waitingPod is a pod that the scheduler could not place.
type waitingPod struct {
	*corev1.Pod
	// hasHome is set if the pod's selectors and tolerations allow some node.
	hasHome bool
	// selectsReal is set if its selectors allow a node that is not virtual.
	selectsReal bool
}

func readWaiting(ctx context.Context, c *client.Client, namespace string) ([]waitingPod, error) {
	pods, err := client.List(ctx, c, client.Pods, client.Query{Namespace: namespace, FieldSelector: "spec.nodeName=,status.phase=Pending"})
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
		})
	})
	if err != nil || len(pods) == 0 {
		return nil, err
	}
	nodes, err := client.List(ctx, c, client.Nodes, client.Query{})
	return classifyWaiting(pods, nodes), err
}

func classifyWaiting(pods []*corev1.Pod, nodes []*corev1.Node) []waitingPod {
	machines := slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool {
		_, virtual := vendors.Recognize(node)
		return virtual
	})
	waiting := make([]waitingPod, len(pods))
	for i, pod := range pods {
		waiting[i] = waitingPod{
			Pod:         pod,
			hasHome:     slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return eligible(&pod.Spec, node) }),
			selectsReal: slices.ContainsFunc(machines, func(node *corev1.Node) bool { return selects(&pod.Spec, node) }),
		}
	}
	return waiting
}

// checkWaiting finds the unscheduled pods that are meant for this node, and what keeps them off it.
func (e *exam) checkWaiting() {
	node := e.node.Node
	labelled, absent := withPlatformLabels(node)
	var tainted, unlabelled, crowded, refused []*corev1.Pod
	for _, pod := range e.waiting {
		selected, tolerant := selects(&pod.Spec, node), len(untolerated(&pod.Spec, node)) == 0
		// Most waiting pods would rather have a real node; only one that cannot, or that tolerates this one by name, is meant for it.
		if (!selected && !selects(&pod.Spec, labelled)) || (pod.selectsReal && !namesTaint(&pod.Spec, node)) {
			continue
		}
		if selected && tolerant && e.lacking(pod.Pod) != "" {
			crowded = append(crowded, pod.Pod)
		}
		if pod.hasHome {
			continue
		}
		if !tolerant {
			tainted = append(tainted, pod.Pod)
		}
		if !selected {
			unlabelled = append(unlabelled, pod.Pod)
		}
		if len(e.node.refusedFields(&pod.Spec)) > 0 {
			refused = append(refused, pod.Pod)
		}
	}

	if len(tainted) > 0 {
		e.findings = append(e.findings, e.missingToleration(tainted))
	}
	if len(unlabelled) > 0 {
		e.findings = append(e.findings, e.missingLabels(absent, unlabelled))
	} else if _, noOS := absent[corev1.LabelOSStable]; noOS {
		e.warnings = append(e.warnings, e.missingLabels(absent, nil))
	}
	if len(crowded) > 0 {
		e.findings = append(e.findings, diagnosis.Finding{
			Cause: CauseNodeFull, Summary: "the node has no room for " + text.Count(len(crowded), "waiting pod") + ": give it more capacity, or ask for less",
			Evidence: examples(crowded, e.lacking), Next: []diagnosis.Command{e.vk("describe")},
		})
	}
	if len(refused) > 0 {
		e.warnings = append(e.warnings, e.cannotRun(refused))
	}
}

// withPlatformLabels returns the node as it would be with the OS and architecture labels of a kubelet, and those that it lacks.
func withPlatformLabels(node *corev1.Node) (*corev1.Node, map[string]string) {
	absent := map[string]string{}
	info := node.Status.NodeInfo
	if os := node.Labels[corev1.LabelOSStable]; os != "linux" && os != "windows" {
		absent[corev1.LabelOSStable] = "linux"
		if strings.EqualFold(info.OperatingSystem, "windows") {
			absent[corev1.LabelOSStable] = "windows"
		}
	}
	if node.Labels[corev1.LabelArchStable] == "" {
		absent[corev1.LabelArchStable] = cmp.Or(info.Architecture, "amd64")
	}
	labels := map[string]string{}
	maps.Copy(labels, node.Labels)
	maps.Copy(labels, absent)
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: labels}}, absent
}

func namesTaint(spec *corev1.PodSpec, node *corev1.Node) bool {
	return slices.ContainsFunc(standingTaints(node), func(taint corev1.Taint) bool {
		return slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == taint.Key })
	})
}

func (e *exam) missingToleration(pods []*corev1.Pod) diagnosis.Finding {
	return diagnosis.Finding{
		Cause:   CauseMissingToleration,
		Summary: "the node's taints keep off " + text.Count(len(pods), "pod") + " with nowhere else to go",
		Evidence: examples(pods, func(pod *corev1.Pod) string {
			return "does not tolerate " + untolerated(&pod.Spec, e.node.Node)[0].ToString()
		}),
		Next: []diagnosis.Command{diagnosis.Kubectl("", "vk", "target", "--node", e.node.Name, "-f", "MANIFEST").Noting("adds the tolerations")},
	}
}

func (e *exam) missingLabels(absent map[string]string, pods []*corev1.Pod) diagnosis.Finding {
	keys := slices.Sorted(maps.Keys(absent))
	fix := []string{"label", "node", e.node.Name, "--overwrite"}
	for _, key := range keys {
		fix = append(fix, key+"="+absent[key])
	}
	effect := "pods that select by it will pass it over"
	if len(pods) > 0 {
		effect = "it is passed over by " + text.Count(len(pods), "waiting pod")
	}
	return diagnosis.Finding{
		Cause:    CauseMissingOSLabel,
		Summary:  fmt.Sprintf("the node has no usable %s label, so %s", strings.Join(keys, " or "), effect),
		Evidence: examples(pods, func(*corev1.Pod) string { return "would match with the label" }),
		Next:     []diagnosis.Command{diagnosis.Kubectl("", fix...).Changing()},
	}
}

// lacking names the first resource of which the node has too little left for the pod.
func (e *exam) lacking(pod *corev1.Pod) string {
	if e.free == nil {
		e.free = corev1.ResourceList{}
		maps.Copy(e.free, e.node.Status.Allocatable.DeepCopy())
		for _, hosted := range slices.DeleteFunc(slices.Clone(e.hosted), podfacts.Ended) {
			for name, amount := range slotAndRequests(hosted) {
				left := e.free[name]
				left.Sub(amount)
				e.free[name] = left
			}
		}
	}
	wanted := slotAndRequests(pod)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if amount, left := wanted[name], e.free[name]; !amount.IsZero() && amount.Cmp(left) > 0 {
			return fmt.Sprintf("needs %s=%s, and %s is free", name, &amount, &left)
		}
	}
	return ""
}

func slotAndRequests(pod *corev1.Pod) corev1.ResourceList {
	requests := requestsOf(pod)
	requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return requests
}
