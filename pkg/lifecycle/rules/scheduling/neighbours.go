package scheduling

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/schedmsg"
)

// The causes of a pod that other pods keep off every node.
var (
	CauseUnschedulablePodAffinity = diagnosis.Declare(diagnosis.Declaration{
		ID: "unschedulable-pod-affinity", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "A pod affinity or anti-affinity rules out every node",
		Fix:     "Add nodes, or make the rule preferred",
	})
	CauseUnschedulableHostPort = diagnosis.Declare(diagnosis.Declaration{
		ID: "unschedulable-host-port", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "Another pod holds its host port",
		Fix:     "Drop the `hostPort`, or use another",
	})
)

// This file names the other pods that are in a pod's way, which the scheduler does not.

func hostPorts(pod *corev1.Pod) []string {
	var ports []string
	for _, list := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range list {
			for _, port := range list[i].Ports {
				if port.HostPort != 0 {
					ports = append(ports, fmt.Sprintf("%d/%s", port.HostPort, cmp.Or(port.Protocol, corev1.ProtocolTCP)))
				}
			}
		}
	}
	return ports
}

func explainHostPorts(p *evidence.Subject, _ schedmsg.Items) diagnosis.Finding {
	var taken []string
	var holders []*corev1.Pod
	for _, port := range hostPorts(p.Pod) {
		pods := p.Peers("port "+port, func(other *corev1.Pod) bool { return slices.Contains(hostPorts(other), port) })
		if len(pods) > 0 {
			taken = append(taken, port)
			holders = append(holders, pods...)
		}
	}
	if taken == nil {
		taken = hostPorts(p.Pod)
	}
	return diagnosis.Found(CauseUnschedulableHostPort, "host port %s is taken on every node that could run it",
		text.Few(taken)).
		Saying(listPeers("held by", holders)).
		Try(diagnosis.Kubectl("", "get", "pods", "-A", "-o",
			"custom-columns=NAME:.metadata.name,NODE:.spec.nodeName,PORTS:..hostPort"))
}

func listPeers(prefix string, pods []*corev1.Pod) string {
	var names []string
	for _, pod := range pods {
		names = append(names, fmt.Sprintf("%s/%s on %s", pod.Namespace, pod.Name, pod.Spec.NodeName))
	}
	names = slices.Compact(names)
	if names == nil {
		return ""
	}
	// The collector keeps only a few of them, so the rest cannot be counted.
	if len(names) > 3 {
		return prefix + " " + text.Few(names[:3]) + " and others"
	}
	return prefix + " " + text.Few(names)
}

// termSelects ignores the labels of namespaces: a term with a namespace selector matches in any.
func termSelects(term corev1.PodAffinityTerm, home string) func(*corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	return func(pod *corev1.Pod) bool {
		inScope := term.NamespaceSelector != nil || slices.Contains(term.Namespaces, pod.Namespace) ||
			len(term.Namespaces) == 0 && pod.Namespace == home
		return err == nil && inScope && selector.Matches(labels.Set(pod.Labels))
	}
}

func explainPodAffinity(p *evidence.Subject, items schedmsg.Items) diagnosis.Finding {
	reasons := items.String()
	terms := podfit.AntiAffinityTerms(&p.Spec)
	summary := "its anti-affinity forbids sharing a %s with pods that match %s, and no node is left"
	if a := p.Spec.Affinity; a != nil && a.PodAffinity != nil && errtext.Mentions(reasons, "pod affinity") {
		terms = a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		summary = "its affinity needs a %s that runs a pod matching %s, and none is available"
	}
	if len(terms) == 0 || len(items) == 1 && errtext.Mentions(reasons, "existing pods") {
		repelling := p.Peers("repels "+p.Namespace+" "+labels.FormatLabels(p.Labels), func(other *corev1.Pod) bool {
			return slices.ContainsFunc(podfit.AntiAffinityTerms(&other.Spec), func(t corev1.PodAffinityTerm) bool {
				return termSelects(t, other.Namespace)(p.Pod)
			})
		})
		return diagnosis.Found(CauseUnschedulablePodAffinity,
			"the anti-affinity of pods that already run keeps it off every node").
			Saying(listPeers("repelled by", repelling)).Try(p.Kubectl("get", "pods", "-o", "wide"))
	}
	deciding, matching := terms[0], []*corev1.Pod(nil)
	for _, term := range terms {
		pods := p.Peers("term "+p.Namespace+" "+term.String(), termSelects(term, p.Namespace))
		if len(pods) > 0 && matching == nil {
			deciding, matching = term, pods
		}
	}
	selector := metav1.FormatLabelSelector(deciding.LabelSelector)
	return diagnosis.Found(CauseUnschedulablePodAffinity, summary, deciding.TopologyKey, selector).
		Because(diagnosis.SourcePod, listPeers("matched by", matching)).
		Try(p.Kubectl("get", "pods", "-o", "wide", "-l", selector))
}
