package doctor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// What keeps unscheduled pods off a node that they are meant for.
var (
	causeMissingToleration = diagnosis.Declare(diagnosis.Declaration{
		ID: "missing-toleration", Area: diagnosis.VirtualNodes, Verdict: diagnosis.Failing,
		Meaning: "A pod that is meant for the node does not tolerate its taints.",
		Fix:     "Pass its manifest through `kubectl vk target`.",
	})
	causeMissingOSLabel = diagnosis.Declare(diagnosis.Declaration{
		ID: "missing-os-label", Area: diagnosis.VirtualNodes, Verdict: diagnosis.Failing,
		Meaning: "The node lacks `kubernetes.io/os` or `kubernetes.io/arch`. It is a warning until a pod asks.",
		Fix:     "Add the label with `kubectl label`.",
	})
	causeNodeFull = diagnosis.Declare(diagnosis.Declaration{
		ID: "node-full", Area: diagnosis.VirtualNodes, Verdict: diagnosis.Failing,
		Meaning: "A pod that is meant for the node does not fit.",
		Fix:     "Give the node more capacity, or ask for less.",
	})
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
	unbound := client.Query{Namespace: namespace, FieldSelector: "spec.nodeName=,status.phase=Pending"}
	pods, err := client.List(ctx, c, client.Pods, unbound)
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		scheduled := podfacts.Condition(pod, corev1.PodScheduled)
		return pod.DeletionTimestamp != nil || scheduled.Reason != corev1.PodReasonUnschedulable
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
			hasHome:     slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return podfit.Eligible(&pod.Spec, node) }),
			selectsReal: len(podfit.Selected(&pod.Spec, machines)) > 0,
		}
	}
	return waiting
}

// checkWaiting finds the unscheduled pods that are meant for this node, and what keeps them off it.
func (r *nodeReport) checkWaiting() {
	node := r.node.Node
	labelled, absent := withPlatformLabels(node)
	var tainted, unlabelled, crowded, refused []*corev1.Pod
	for _, pod := range r.waiting {
		selected, tolerant := podfit.Selects(&pod.Spec, node), len(observed.Untolerated(&pod.Spec, node)) == 0
		// Most waiting pods would rather have a real node. Only one that cannot,
		// or that tolerates this one by name, is meant for it.
		if (!selected && !podfit.Selects(&pod.Spec, labelled)) || (pod.selectsReal && !namesTaint(&pod.Spec, node)) {
			continue
		}
		if selected && tolerant && r.lacking(pod.Pod) != "" {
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
		if len(r.node.RefusedFields(&pod.Spec)) > 0 {
			refused = append(refused, pod.Pod)
		}
	}

	if len(tainted) > 0 {
		r.fail(r.missingToleration(tainted))
	}
	if len(unlabelled) > 0 {
		r.fail(r.missingLabels(absent, unlabelled))
	} else if absent[corev1.LabelOSStable] != "" {
		r.warn(r.missingLabels(absent, nil))
	}
	if len(crowded) > 0 {
		r.fail(diagnosis.Found(causeNodeFull,
			"the node has no room for %s: give it more capacity, or ask for less", text.Count(len(crowded), "waiting pod")).
			Citing(examples(crowded, r.lacking)...).Try(r.vk("describe")))
	}
	if len(refused) > 0 {
		r.warn(r.cannotRun(refused))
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
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: labels.Merge(node.Labels, absent)}}, absent
}

func namesTaint(spec *corev1.PodSpec, node *corev1.Node) bool {
	return slices.ContainsFunc(podfit.StandingTaints(node), func(taint corev1.Taint) bool {
		return slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == taint.Key })
	})
}

func (r *nodeReport) missingToleration(pods []*corev1.Pod) diagnosis.Finding {
	taint := func(pod *corev1.Pod) string {
		return "does not tolerate " + observed.Untolerated(&pod.Spec, r.node.Node)[0].ToString()
	}
	return diagnosis.Found(causeMissingToleration,
		"the node's taints keep off %s with nowhere else to go", text.Count(len(pods), "pod")).
		Citing(examples(pods, taint)...).
		Try(diagnosis.Kubectl("", "vk", "target", "--node", r.node.Name, "-f", "MANIFEST").Noting("adds the tolerations"))
}

func (r *nodeReport) missingLabels(absent map[string]string, pods []*corev1.Pod) diagnosis.Finding {
	keys := slices.Sorted(maps.Keys(absent))
	fix := []string{"label", "node", r.node.Name, "--overwrite"}
	for _, key := range keys {
		fix = append(fix, key+"="+absent[key])
	}
	effect := "pods that select by it will pass it over"
	if len(pods) > 0 {
		effect = "it is passed over by " + text.Count(len(pods), "waiting pod")
	}
	return diagnosis.Found(causeMissingOSLabel, "the node has no usable %s label, so %s", strings.Join(keys, " or "), effect).
		Citing(examples(pods, func(*corev1.Pod) string { return "would match with the label" })...).
		Try(diagnosis.Kubectl("", fix...).Changing())
}

// lacking names the first resource of which the node has too little left for the pod.
func (r *nodeReport) lacking(pod *corev1.Pod) string {
	if r.free == nil {
		r.free = podfit.Free(r.node.Node, r.hosted)
	}
	shortages := podfit.Shortages(podfit.Needs(pod), r.free)
	if len(shortages) == 0 {
		return ""
	}
	return shortages[0].String()
}
