package podfit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// This file holds the rules between pods. Each narrows the shares, which are in the order of Cluster.hosts.

func affinityTerms(spec *corev1.PodSpec) []corev1.PodAffinityTerm {
	if spec.Affinity == nil || spec.Affinity.PodAffinity == nil {
		return nil
	}
	return spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// AntiAffinityTerms returns the terms that the pod requires, and not those that it prefers.
func AntiAffinityTerms(spec *corev1.PodSpec) []corev1.PodAffinityTerm {
	if spec.Affinity == nil || spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	return spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

func selectsNamespacesByLabel(term corev1.PodAffinityTerm) bool {
	s := term.NamespaceSelector
	return s != nil && len(s.MatchLabels)+len(s.MatchExpressions) > 0
}

func selectorOf(s *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// matcher returns the test for the pods that a term of owner speaks of. Of a namespace's labels it knows only the name.
func matcher(owner *corev1.Pod, term corev1.PodAffinityTerm) func(*corev1.Pod) bool {
	pods, namespaces, names := selectorOf(term.LabelSelector), selectorOf(term.NamespaceSelector), term.Namespaces
	if len(names) == 0 && term.NamespaceSelector == nil {
		names = []string{owner.Namespace}
	}
	return func(pod *corev1.Pod) bool {
		inScope := slices.Contains(names, pod.Namespace) ||
			namespaces.Matches(labels.Set{corev1.LabelMetadataName: pod.Namespace})
		differs := func(key string) bool { return hasLabel(owner, key) && pod.Labels[key] != owner.Labels[key] }
		agrees := func(key string) bool { return hasLabel(owner, key) && pod.Labels[key] == owner.Labels[key] }
		return inScope && pods.Matches(labels.Set(pod.Labels)) &&
			!slices.ContainsFunc(term.MatchLabelKeys, differs) && !slices.ContainsFunc(term.MismatchLabelKeys, agrees)
	}
}

func hasLabel(pod *corev1.Pod, key string) bool {
	_, ok := pod.Labels[key]
	return ok
}

// domain is the nodes that share one value of a label.
type domain struct{ key, value string }

func domainOf(node *corev1.Node, key string) (domain, bool) {
	value, ok := node.Labels[key]
	return domain{key, value}, ok
}

// domainsWith returns the domains of a key that hold a matching pod.
func (c *Cluster) domainsWith(key string, matches func(*corev1.Pod) bool) map[domain]bool {
	found := map[domain]bool{}
	for _, h := range c.hosts {
		d, ok := domainOf(h.node, key)
		if ok && !found[d] && slices.ContainsFunc(h.pods, matches) {
			found[d] = true
		}
	}
	return found
}

func (c *Cluster) applyAntiAffinity(pod *corev1.Pod, shares []NodeRoom) {
	closed := map[domain]bool{}
	for _, h := range c.hosts {
		for _, other := range h.pods {
			for _, term := range AntiAffinityTerms(&other.Spec) {
				d, ok := domainOf(h.node, term.TopologyKey)
				if ok && !closed[d] && matcher(other, term)(pod) {
					closed[d] = true
				}
			}
		}
	}
	var exclusiveKeys []string
	for _, term := range AntiAffinityTerms(&pod.Spec) {
		matches := matcher(pod, term)
		maps.Copy(closed, c.domainsWith(term.TopologyKey, matches))
		if matches(pod) {
			exclusiveKeys = append(exclusiveKeys, term.TopologyKey)
		}
	}
	for i := range shares {
		share := &shares[i]
		for key, value := range share.Node.Labels {
			if closed[domain{key, value}] {
				share.atMost(0, AntiAffinity)
			}
		}
		for _, key := range exclusiveKeys {
			d, ok := domainOf(share.Node, key)
			if ok && share.Times > 0 {
				share.atMost(1, AntiAffinity)
				closed[d] = true
			}
		}
	}
}

func (c *Cluster) applyAffinity(pod *corev1.Pod, shares []NodeRoom) {
	for _, term := range affinityTerms(&pod.Spec) {
		matches := matcher(pod, term)
		open := c.domainsWith(term.TopologyKey, matches)
		if len(open) == 0 && matches(pod) { // the first copy may go anywhere, and the rest follow it
			open[roomiest(shares, term.TopologyKey)] = true
		}
		for i := range shares {
			d, ok := domainOf(shares[i].Node, term.TopologyKey)
			if !ok || !open[d] {
				shares[i].atMost(0, Affinity)
			}
		}
	}
}

func roomiest(shares []NodeRoom, key string) domain {
	var best domain
	room := map[domain]int{}
	for _, share := range shares {
		if d, ok := domainOf(share.Node, key); ok {
			room[d] += share.Times
			if room[d] > room[best] {
				best = d
			}
		}
	}
	return best
}
