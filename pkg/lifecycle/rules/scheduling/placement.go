package scheduling

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/schedmsg"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// This file supplies the facts about nodes that the scheduler's message leaves out.

// The causes of a pod that no node suits.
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

// suitableNodes returns the selected nodes that would hold the pod if they were empty.
func suitableNodes(p *evidence.Subject) []*corev1.Node {
	requests := podfit.Requests(p.Pod)
	return slices.DeleteFunc(podfit.Selected(&p.Spec, p.Nodes()), func(node *corev1.Node) bool {
		return len(podfit.Shortages(requests, node.Status.Allocatable)) > 0
	})
}

// intendedNodes returns the nodes that the pod is most likely meant for.
func intendedNodes(p *evidence.Subject) []*corev1.Node {
	if nodes := suitableNodes(p); len(nodes) > 0 {
		return nodes
	}
	if nodes := podfit.Selected(&p.Spec, p.Nodes()); len(nodes) > 0 {
		return nodes
	}
	return p.Nodes()
}

func untolerated(p *evidence.Subject, node *corev1.Node) []corev1.Taint {
	return podfit.Untolerated(&p.Spec, podfit.Taints(node))
}

func isControlPlaneTaint(t corev1.Taint) bool {
	return t.Key == "node-role.kubernetes.io/control-plane" || t.Key == "node-role.kubernetes.io/master"
}

var getNodes = diagnosis.Kubectl("", "get", "nodes")

func explainCordon(p *evidence.Subject, items schedmsg.Items) diagnosis.Finding {
	var names []string
	for _, node := range intendedNodes(p) {
		if node.Spec.Unschedulable {
			names = append(names, node.Name)
		}
	}
	if names == nil {
		return diagnosis.Found(CauseUnschedulableCordon, "%s cordoned", text.Count(items[0].Count, "node")).Try(getNodes)
	}
	f := diagnosis.Found(CauseUnschedulableCordon, "the nodes that could take it are cordoned: %s", text.Few(names)).
		Try(diagnosis.Kubectl("", "uncordon", names[0]).Changing())
	if len(names) == 1 {
		return roots.In(f, evidence.NodeKey(names[0]), "node %s is cordoned, and no other suits these pods", names[0])
	}
	return f
}

func explainTaints(p *evidence.Subject, items schedmsg.Items) diagnosis.Finding {
	nodesByTaint, controlPlane := map[string][]string{}, map[string][]string{}
	var virtual string
	for _, node := range intendedNodes(p) {
		if node.Spec.Unschedulable {
			continue
		}
		taints, into := untolerated(p, node), nodesByTaint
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
		taints = namedTaints(items)
	}
	f := diagnosis.Found(CauseUnschedulableTaint, "it does not tolerate taint %s", text.Few(taints))
	if len(taints) == 0 {
		f = diagnosis.Found(CauseUnschedulableTaint, "it does not tolerate the taints of %s",
			text.Count(items[0].Count, "node"))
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

// namedTaints reads the taints that the scheduler named until Kubernetes 1.33.
func namedTaints(items schedmsg.Items) []string {
	var taints []string
	for _, item := range items {
		if _, named, ok := strings.Cut(item.Reason, "{"); ok {
			named, _, _ = strings.Cut(named, "}")
			taints = append(taints, strings.TrimSuffix(strings.Replace(named, ": ", "=", 1), "="))
		}
	}
	return taints
}

func explainResources(p *evidence.Subject, items schedmsg.Items) diagnosis.Finding {
	requests := podfit.Requests(p.Pod)
	nodes := slices.DeleteFunc(podfit.Selected(&p.Spec, p.Nodes()), func(n *corev1.Node) bool {
		return len(untolerated(p, n)) > 0
	})
	var lacks []string
	for _, item := range items {
		name := corev1.ResourceName(item.Insufficient())
		wanted, requested := requests[name]
		switch {
		case requested:
			lacks = append(lacks, describeLack(name, wanted, nodes))
		case errtext.Mentions(item.Reason, "Too many pods", "pod number exceeded"):
			lacks = append(lacks, "one more pod (no pod slot is free)")
		}
	}
	what := cmp.Or(strings.Join(slices.Compact(lacks), " and "), "it")
	return diagnosis.Found(CauseUnschedulableResources, "no node has room for %s", what).
		Adding("; the scheduler reports ", items.String()).
		Try(diagnosis.Kubectl("", "describe", "nodes"))
}

func describeLack(name corev1.ResourceName, wanted resource.Quantity, nodes []*corev1.Node) string {
	var largest resource.Quantity
	for _, node := range nodes {
		if has := node.Status.Allocatable[name]; has.Cmp(largest) > 0 {
			largest = has
		}
	}
	lack := fmt.Sprintf("%s %s", &wanted, name)
	switch {
	case len(nodes) == 0:
		return lack
	case largest.IsZero():
		return lack + " (no node offers any)"
	case wanted.Cmp(largest) > 0:
		return fmt.Sprintf("%s (the largest has %s in all)", lack, &largest)
	}
	return lack + " (other pods have reserved it)"
}

func explainVolumes(p *evidence.Subject, items schedmsg.Items) diagnosis.Finding {
	claims := evidence.ClaimNames(p.Pod)
	what := "its volumes"
	if len(claims) > 0 {
		what = "claim " + text.Few(claims)
	}
	f := diagnosis.Found(CauseUnschedulableVolume, "no node can use %s", what).
		Saying(items.String()).
		Try(p.Kubectl("get", "pvc", "-o", "wide"))
	if len(claims) == 1 {
		f.Root = roots.Of(claimKey(p, claims[0]), f)
	}
	return f
}

func explainDeviceClaims(p *evidence.Subject, items schedmsg.Items) diagnosis.Finding {
	return diagnosis.Found(CauseUnschedulableDeviceClaim, "its resource claims cannot be met").
		Saying(items.String()).Try(p.Kubectl("get", "resourceclaims"))
}

func explainSpread(p *evidence.Subject, items schedmsg.Items) diagnosis.Finding {
	var rules, keys []string
	for _, c := range p.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable == corev1.DoNotSchedule {
			rules = append(rules, fmt.Sprintf("maxSkew %d over %s", c.MaxSkew, c.TopologyKey))
			keys = append(keys, c.TopologyKey)
		}
	}
	f := diagnosis.Found(CauseUnschedulableTopologySpread, "no node satisfies its topology spread constraint %s",
		text.Few(rules))
	unlabelled := func(item schedmsg.Item) bool { return strings.Contains(item.Reason, "missing required label") }
	if i := slices.IndexFunc(items, unlabelled); i >= 0 {
		f = f.Saying(items[i].String())
	}
	return f.Try(diagnosis.Kubectl("", "get", "nodes", "-L", strings.Join(keys, ",")))
}
