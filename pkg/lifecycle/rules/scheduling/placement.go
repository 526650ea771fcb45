package scheduling

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/schedmsg"
)

// placementKey is equal for pods that the same nodes suit.
func placementKey(p *evidence.Subject) string {
	key, _ := json.Marshal([]any{p.Spec.NodeSelector, p.Spec.Affinity, p.Spec.Tolerations, requestsOf(p.Pod)}) // API types always encode
	return string(key)
}

// The causes that the rules in this file find.
var (
	CauseUnschedulableResources = diagnosis.Declare(diagnosis.Declaration{
		ID: "unschedulable-resources", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "No node has room for its requests, or a free pod slot",
		Fix:     "Lower the requests, or add or free capacity",
	})
	CauseUnschedulableTaint = diagnosis.Declare(diagnosis.Declaration{
		ID: "unschedulable-taint", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "It does not tolerate a taint",
		Fix:     "Add the toleration, or remove the taint",
	})
	CauseUnschedulableCordon = diagnosis.Declare(diagnosis.Declaration{
		ID: "unschedulable-cordon", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "The nodes that suit it are cordoned",
		Fix:     "`kubectl uncordon`",
	})
	CauseUnschedulableNodeAffinity = diagnosis.Declare(diagnosis.Declaration{
		ID: "unschedulable-node-affinity", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "No node matches its node selector or affinity",
		Fix:     "Correct the term, or label a node",
	})
	CauseUnschedulableTopologySpread = diagnosis.Declare(diagnosis.Declaration{
		ID: "unschedulable-topology-spread", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "No node satisfies a spread constraint",
		Fix:     "Add nodes to the short domain, or use `ScheduleAnyway`",
	})
	CauseUnschedulableVolume = diagnosis.Declare(diagnosis.Declaration{
		ID: "unschedulable-volume", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "Its volume is in another zone, in use, or over a node's limit",
		Fix:     "Add a node where the volume is",
	})
	CauseUnschedulableDeviceClaim = diagnosis.Declare(diagnosis.Declaration{
		ID: "unschedulable-device-claim", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "Its resource claims cannot be allocated",
		Fix:     "Check the claims, device classes and driver",
	})
	CauseUnschedulableNoNodes = diagnosis.Declare(diagnosis.Declaration{
		ID: "unschedulable-no-nodes", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "The cluster has no nodes",
		Fix:     "Add one",
	})
)

// This file supplies the facts about nodes that the scheduler's message leaves out.

func requestsOf(pod *corev1.Pod) corev1.ResourceList {
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

// selectedNodes returns the nodes that the pod's selector and affinity allow.
func selectedNodes(p *evidence.Subject) []*corev1.Node {
	required := nodeaffinity.GetRequiredNodeAffinity(p.Pod)
	return slices.DeleteFunc(slices.Clone(p.Nodes()), func(node *corev1.Node) bool {
		ok, _ := required.Match(node)
		return !ok
	})
}

// suitableNodes returns the selected nodes that would hold the pod if they were empty.
func suitableNodes(p *evidence.Subject) []*corev1.Node {
	requests := requestsOf(p.Pod)
	return slices.DeleteFunc(selectedNodes(p), func(node *corev1.Node) bool {
		for name, wanted := range requests {
			if wanted.Cmp(node.Status.Allocatable[name]) > 0 {
				return true
			}
		}
		return false
	})
}

// intendedNodes returns the nodes that the pod is most likely meant for.
func intendedNodes(p *evidence.Subject) []*corev1.Node {
	if nodes := suitableNodes(p); len(nodes) > 0 {
		return nodes
	}
	if nodes := selectedNodes(p); len(nodes) > 0 {
		return nodes
	}
	return p.Nodes()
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

func explainNoNodes(*evidence.Subject, []schedmsg.Item) diagnosis.Finding {
	return diagnosis.Found(CauseUnschedulableNoNodes, "the cluster has no nodes").Try(diagnosis.Kubectl("", "get", "nodes"))
}

func explainCordon(p *evidence.Subject, items []schedmsg.Item) diagnosis.Finding {
	var names []string
	for _, node := range intendedNodes(p) {
		if node.Spec.Unschedulable {
			names = append(names, node.Name)
		}
	}
	if names == nil {
		return diagnosis.Found(CauseUnschedulableCordon, "%s cordoned", text.Count(items[0].Count, "node")).Try(diagnosis.Kubectl("", "get", "nodes"))
	}
	return diagnosis.Found(CauseUnschedulableCordon, "the nodes that could take it are cordoned: %s", text.Few(names)).Try(diagnosis.Kubectl("", "uncordon", names[0]).Changing())
}

func explainTaints(p *evidence.Subject, items []schedmsg.Item) diagnosis.Finding {
	nodesByTaint, controlPlane := map[string][]string{}, map[string][]string{}
	var virtual string
	for _, node := range intendedNodes(p) {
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
		if len(taints) > 0 && virtual == "" && evidence.ProviderOf(node) != "" && !evidence.NodeDown(node) {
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
	f := diagnosis.Found(CauseUnschedulableTaint, "it does not tolerate taint %s", text.Few(taints))
	if len(taints) == 0 {
		f = diagnosis.Found(CauseUnschedulableTaint, "it does not tolerate the taints of %s", text.Count(items[0].Count, "node"))
	}
	for _, taint := range taints[:min(len(taints), 3)] {
		if nodes := nodesByTaint[taint]; nodes != nil {
			f = f.Becausef(diagnosis.SourceNode, "%s is on %s", taint, text.Few(nodes))
		}
	}
	if virtual != "" {
		return f.Try(diagnosis.Kubectl("", "vk", "target", "-f", "MANIFEST", "--node", virtual))
	}
	return f.Try(diagnosis.Kubectl("", "get", "nodes", "-o", "custom-columns=NAME:.metadata.name,TAINTS:.spec.taints"))
}

func explainNodeAffinity(p *evidence.Subject, _ []schedmsg.Item) diagnosis.Finding {
	return diagnosis.Found(CauseUnschedulableNodeAffinity, "%s", ExplainAffinity(p.Pod, p.Nodes())).
		Try(diagnosis.Kubectl("", "get", "nodes", "--show-labels"))
}

// ExplainAffinity applies the pod's requirements one by one and names the one that leaves no node.
func ExplainAffinity(pod *corev1.Pod, nodes []*corev1.Node) string {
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
		return fmt.Sprintf("it needs a node with %s, but there is only %s", r, text.Few(slices.Sorted(maps.Keys(values))))
	}
	if len(names) == 0 {
		return "no node matches the node affinity that the scheduler enforces"
	}
	return "no available node has " + strings.Join(names, " and ")
}

func explainResources(p *evidence.Subject, items []schedmsg.Item) diagnosis.Finding {
	requests := requestsOf(p.Pod)
	nodes := slices.DeleteFunc(selectedNodes(p), func(n *corev1.Node) bool { return len(untolerated(p.Pod, n)) > 0 })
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
	return diagnosis.Found(CauseUnschedulableResources, "no node has room for %s", strings.Join(lacks, " and ")).Try(diagnosis.Kubectl("", "describe", "nodes"))
}

func explainVolumes(p *evidence.Subject, items []schedmsg.Item) diagnosis.Finding {
	return diagnosis.Found(CauseUnschedulableVolume, "no node can use claim %s: %s", text.Few(evidence.ClaimNames(p.Pod)), schedmsg.Message{Items: items}).
		Try(p.Kubectl("get", "pvc", "-o", "wide"))
}

func explainDeviceClaims(p *evidence.Subject, items []schedmsg.Item) diagnosis.Finding {
	return diagnosis.Found(CauseUnschedulableDeviceClaim, "its resource claims cannot be met: %s", schedmsg.Message{Items: items}).
		Try(p.Kubectl("get", "resourceclaims"))
}

func explainSpread(p *evidence.Subject, _ []schedmsg.Item) diagnosis.Finding {
	var rules, keys []string
	for _, c := range p.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable == corev1.DoNotSchedule {
			rules, keys = append(rules, fmt.Sprintf("maxSkew %d over %s", c.MaxSkew, c.TopologyKey)), append(keys, c.TopologyKey)
		}
	}
	return diagnosis.Found(CauseUnschedulableTopologySpread, "no node satisfies its topology spread constraint %s", text.Few(rules)).
		Try(diagnosis.Kubectl("", "get", "nodes", "-L", strings.Join(keys, ",")))
}

func cloneFinding(f diagnosis.Finding) diagnosis.Finding {
	f.Evidence, f.Next = slices.Clone(f.Evidence), slices.Clone(f.Next)
	return f
}
