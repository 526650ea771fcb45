package scheduling

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/schedmsg"
)

// CauseUnschedulableNodeAffinity is found by [ExplainAffinity].
var CauseUnschedulableNodeAffinity = diagnosis.Declare(diagnosis.Declaration{
	ID: "unschedulable-node-affinity", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
	Meaning: "No node matches its node selector or affinity",
	Fix:     "Correct the term, or label a node",
})

func explainNodeAffinity(p *evidence.Subject, _ schedmsg.Items) diagnosis.Finding {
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
	affinity := ptr.Deref(ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}).NodeAffinity, corev1.NodeAffinity{})
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		terms = required.NodeSelectorTerms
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

func (r requirement) metByAny(nodes []*corev1.Node) bool {
	term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{r.NodeSelectorRequirement}}
	if r.field {
		term = corev1.NodeSelectorTerm{MatchFields: term.MatchExpressions}
	}
	selector := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}})
	return slices.ContainsFunc(nodes, func(node *corev1.Node) bool {
		ok, _ := selector.Match(node)
		return ok
	})
}

func firstUnmet(wanted []requirement, nodes []*corev1.Node) string {
	var names []string
	for _, r := range wanted {
		names = append(names, r.String())
		if len(nodes) == 0 || r.metByAny(nodes) {
			continue
		}
		values := sets.New[string]()
		for _, node := range nodes {
			if value, ok := node.Labels[r.Key]; ok {
				values.Insert(r.Key + "=" + value)
			}
		}
		if len(values) == 0 {
			return fmt.Sprintf("it needs a node with %s, and there is none", r)
		}
		return fmt.Sprintf("it needs a node with %s, but there is only %s", r, text.Few(sets.List(values)))
	}
	if len(names) == 0 {
		return "no node matches the node affinity that the scheduler enforces"
	}
	return "no available node has " + strings.Join(names, " and ")
}
