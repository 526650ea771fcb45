package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/schedmsg"
)

// This file supplies the facts about nodes that the scheduler's message leaves out.

func requestsOf(pod *corev1.Pod) corev1.ResourceList {
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

// selectedNodes returns the nodes that the pod's selector and affinity allow.
func (p *subject) selectedNodes() []*corev1.Node {
	required := nodeaffinity.GetRequiredNodeAffinity(p.Pod)
	return slices.DeleteFunc(slices.Clone(p.snapshot.nodes()), func(node *corev1.Node) bool {
		ok, _ := required.Match(node)
		return !ok
	})
}

// suitableNodes returns the selected nodes that would hold the pod if they were empty.
func (p *subject) suitableNodes() []*corev1.Node {
	requests := requestsOf(p.Pod)
	return slices.DeleteFunc(p.selectedNodes(), func(node *corev1.Node) bool {
		for name, wanted := range requests {
			if wanted.Cmp(node.Status.Allocatable[name]) > 0 {
				return true
			}
		}
		return false
	})
}

// intendedNodes returns the nodes that the pod is most likely meant for.
func (p *subject) intendedNodes() []*corev1.Node {
	if nodes := p.suitableNodes(); len(nodes) > 0 {
		return nodes
	}
	if nodes := p.selectedNodes(); len(nodes) > 0 {
		return nodes
	}
	return p.snapshot.nodes()
}

func untolerated(pod *corev1.Pod, node *corev1.Node) []corev1.Taint {
	var out []corev1.Taint
	for _, taint := range node.Spec.Taints {
		tolerated := slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, &taint, true) })
		if !tolerated && taint.Effect != corev1.TaintEffectPreferNoSchedule {
			out = append(out, taint)
		}
	}
	return out
}

func isControlPlaneTaint(t corev1.Taint) bool {
	return t.Key == "node-role.kubernetes.io/control-plane" || t.Key == "node-role.kubernetes.io/master"
}

func explainNoNodes(*subject, []schedmsg.Item) Finding {
	return newFinding(CauseUnschedulableNoNodes, "the cluster has no nodes").try(kubectl("", "get", "nodes"))
}

func explainCordon(p *subject, items []schedmsg.Item) Finding {
	var names []string
	for _, node := range p.intendedNodes() {
		if node.Spec.Unschedulable {
			names = append(names, node.Name)
		}
	}
	if names == nil {
		return newFinding(CauseUnschedulableCordon, "%s cordoned", count(items[0].Count, "node")).try(kubectl("", "get", "nodes"))
	}
	return newFinding(CauseUnschedulableCordon, "the nodes that could take it are cordoned: %s", few(names)).try(kubectl("", "uncordon", names[0]))
}

func explainTaints(p *subject, items []schedmsg.Item) Finding {
	nodesByTaint, controlPlane := map[string][]string{}, map[string][]string{}
	var virtual string
	for _, node := range p.intendedNodes() {
		taints, into := untolerated(p.Pod, node), nodesByTaint
		if node.Spec.Unschedulable {
			continue
		}
		if slices.ContainsFunc(taints, isControlPlaneTaint) {
			into = controlPlane
		}
		for _, taint := range taints {
			into[taint.ToString()] = append(into[taint.ToString()], node.Name)
		}
		if len(taints) > 0 && virtual == "" && providerOf(node) != "" && !nodeDown(node) {
			virtual = node.Name
		}
	}
	if len(nodesByTaint) == 0 {
		nodesByTaint = controlPlane
	}
	taints := slices.Sorted(maps.Keys(nodesByTaint))
	if len(taints) == 0 {
		for _, item := range items { // the scheduler named the taint until Kubernetes 1.33
			if _, named, ok := strings.Cut(item.Reason, "{"); ok {
				named, _, _ = strings.Cut(named, "}")
				taints = append(taints, strings.TrimSuffix(strings.Replace(named, ": ", "=", 1), "="))
			}
		}
	}
	f := newFinding(CauseUnschedulableTaint, "it does not tolerate taint %s", few(taints))
	if len(taints) == 0 {
		f = newFinding(CauseUnschedulableTaint, "it does not tolerate the taints of %s", count(items[0].Count, "node"))
	}
	for _, taint := range taints[:min(len(taints), 3)] {
		if nodes := nodesByTaint[taint]; nodes != nil {
			f = f.becausef(SourceNode, "%s is on %s", taint, few(nodes))
		}
	}
	if virtual != "" {
		return f.try(kubectl("", "vk", "target", "-f", "MANIFEST", "--node", virtual))
	}
	return f.try(kubectl("", "get", "nodes", "-o", "custom-columns=NAME:.metadata.name,TAINTS:.spec.taints"))
}

func explainNodeAffinity(p *subject, _ []schedmsg.Item) Finding {
	return newFinding(CauseUnschedulableNodeAffinity, "%s", explainAffinity(p.Pod, p.snapshot.nodes())).
		try(kubectl("", "get", "nodes", "--show-labels"))
}

// explainAffinity applies the pod's requirements one by one and names the one that leaves no node.
func explainAffinity(pod *corev1.Pod, nodes []*corev1.Node) string {
	var selector []requirement
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		selector = append(selector, requirement{NodeSelectorRequirement: corev1.NodeSelectorRequirement{
			Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{pod.Spec.NodeSelector[key]}}})
	}
	terms := []corev1.NodeSelectorTerm{{}}
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		terms = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	var reasons []string
	for _, term := range terms {
		wanted := slices.Clone(selector)
		for _, r := range term.MatchExpressions {
			wanted = append(wanted, requirement{NodeSelectorRequirement: r})
		}
		for _, r := range term.MatchFields {
			wanted = append(wanted, requirement{r, true})
		}
		if reason := firstUnmet(wanted, nodes); !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return strings.Join(reasons, "; or ")
}

type requirement struct {
	corev1.NodeSelectorRequirement
	field bool
}

func (r requirement) String() string {
	if r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 {
		return r.Key + "=" + r.Values[0]
	}
	if len(r.Values) == 0 {
		return r.Key + " " + string(r.Operator)
	}
	return fmt.Sprintf("%s %s (%s)", r.Key, r.Operator, strings.Join(r.Values, ", "))
}

func (r requirement) filter(nodes []*corev1.Node) []*corev1.Node {
	term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{r.NodeSelectorRequirement}}
	if r.field {
		term = corev1.NodeSelectorTerm{MatchFields: term.MatchExpressions}
	}
	selector := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}})
	return slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool {
		ok, _ := selector.Match(node)
		return !ok
	})
}

func firstUnmet(wanted []requirement, nodes []*corev1.Node) string {
	var names []string
	for _, r := range wanted {
		names = append(names, r.String())
	}
	for _, r := range wanted {
		if len(nodes) == 0 || len(r.filter(nodes)) > 0 {
			continue
		}
		values := map[string]bool{}
		for _, node := range nodes {
			if value, ok := node.Labels[r.Key]; ok {
				values[r.Key+"="+value] = true
			}
		}
		if len(values) == 0 {
			return fmt.Sprintf("it needs a node with %s, and there is none", r)
		}
		return fmt.Sprintf("it needs a node with %s, but there is only %s", r, few(slices.Sorted(maps.Keys(values))))
	}
	if len(names) == 0 {
		return "no node matches the node affinity that the scheduler enforces"
	}
	return "no available node has " + strings.Join(names, " and ")
}

func explainResources(p *subject, items []schedmsg.Item) Finding {
	requests := requestsOf(p.Pod)
	nodes := slices.DeleteFunc(p.selectedNodes(), func(n *corev1.Node) bool { return len(untolerated(p.Pod, n)) > 0 })
	var lacks []string
	for _, item := range items {
		name, insufficient := strings.CutPrefix(item.Reason, "Insufficient ")
		if !insufficient {
			lacks = append(lacks, "a free pod slot")
			continue
		}
		wanted := requests[corev1.ResourceName(name)]
		var largest resource.Quantity
		for _, node := range nodes {
			if has := node.Status.Allocatable[corev1.ResourceName(name)]; has.Cmp(largest) > 0 {
				largest = has
			}
		}
		lack := fmt.Sprintf("%s %s", &wanted, name)
		switch {
		case len(nodes) == 0:
		case largest.IsZero():
			lack += " (no node offers any)"
		case wanted.Cmp(largest) > 0:
			lack += fmt.Sprintf(" (the largest has %s in all)", &largest)
		default:
			lack += " (other pods have reserved it)"
		}
		lacks = append(lacks, lack)
	}
	return newFinding(CauseUnschedulableResources, "no node has room for %s", strings.Join(lacks, " and ")).try(kubectl("", "describe", "nodes"))
}

func explainVolumes(p *subject, items []schedmsg.Item) Finding {
	return newFinding(CauseUnschedulableVolume, "no node can use claim %s: %s", few(claimNames(p.Pod)), schedmsg.Message{Items: items}).
		try(p.kubectl("get", "pvc", "-o", "wide"))
}

func explainDeviceClaims(p *subject, items []schedmsg.Item) Finding {
	return newFinding(CauseUnschedulableDeviceClaim, "its resource claims cannot be met: %s", schedmsg.Message{Items: items}).
		try(p.kubectl("get", "resourceclaims"))
}

func explainSpread(p *subject, _ []schedmsg.Item) Finding {
	var rules, keys []string
	for _, c := range p.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable == corev1.DoNotSchedule {
			rules, keys = append(rules, fmt.Sprintf("maxSkew %d over %s", c.MaxSkew, c.TopologyKey)), append(keys, c.TopologyKey)
		}
	}
	return newFinding(CauseUnschedulableTopologySpread, "no node satisfies its topology spread constraint %s", few(rules)).
		try(kubectl("", "get", "nodes", "-L", strings.Join(keys, ",")))
}
