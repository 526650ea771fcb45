package podfit

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func (c *Cluster) applySpread(pod *corev1.Pod, shares []NodeRoom) {
	for _, rule := range pod.Spec.TopologySpreadConstraints {
		if rule.WhenUnsatisfiable == corev1.DoNotSchedule {
			c.applySpreadRule(pod, rule, shares)
		}
	}
}

// applySpreadRule lets each domain grow to maxSkew above what the smallest can reach.
func (c *Cluster) applySpreadRule(pod *corev1.Pod, rule corev1.TopologySpreadConstraint, shares []NodeRoom) {
	matches := matcher(pod, corev1.PodAffinityTerm{LabelSelector: rule.LabelSelector, MatchLabelKeys: rule.MatchLabelKeys})
	countsItself := matches(pod)
	held, reachable := map[domain]int{}, map[domain]int{}
	for i, h := range c.hosts {
		d, ok := domainOf(h.node, rule.TopologyKey)
		if !ok || !countsForSpread(&pod.Spec, rule, h.node) {
			continue
		}
		count := 0
		for _, other := range h.pods {
			if other.DeletionTimestamp == nil && matches(other) {
				count++
			}
		}
		held[d] += count
		reachable[d] += count
		if countsItself {
			reachable[d] += shares[i].Times
		}
	}
	smallest := math.MaxInt32
	for _, count := range reachable {
		smallest = min(smallest, count)
	}
	if len(reachable) < int(ptr.Deref(rule.MinDomains, 1)) {
		smallest = 0
	}
	for i := range shares {
		d, ok := domainOf(shares[i].Node, rule.TopologyKey)
		allowed := smallest + int(rule.MaxSkew) - held[d]
		switch {
		case !ok || allowed < 0:
			shares[i].atMost(0, Spread)
		case countsItself:
			shares[i].atMost(allowed, Spread)
			held[d] += shares[i].Times
		}
	}
}

func countsForSpread(spec *corev1.PodSpec, rule corev1.TopologySpreadConstraint, node *corev1.Node) bool {
	const honour, ignore = corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore
	if ptr.Deref(rule.NodeAffinityPolicy, honour) == honour && !Selects(spec, node) {
		return false
	}
	return ptr.Deref(rule.NodeTaintsPolicy, ignore) == ignore || len(Untolerated(spec, Taints(node))) == 0
}
