package vnode

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func nameRule(operator corev1.NodeSelectorOperator, node string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchFields: labelRule(metav1.ObjectNameField, operator, node).MatchExpressions}
}

func labelRule(key string, operator corev1.NodeSelectorOperator, values ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}},
	}
}

// requireEverywhere returns the affinity with rule added to each of its terms, since terms are alternatives.
func requireEverywhere(affinity *corev1.Affinity, rule corev1.NodeSelectorTerm) *corev1.Affinity {
	affinity = affinity.DeepCopy()
	if affinity == nil {
		affinity = &corev1.Affinity{}
	}
	if affinity.NodeAffinity == nil {
		affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		required = &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}
		affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = required
	}
	for _, term := range pointers(required.NodeSelectorTerms) {
		term.MatchExpressions = appendNew(term.MatchExpressions, rule.MatchExpressions)
		term.MatchFields = appendNew(term.MatchFields, rule.MatchFields)
	}
	return affinity
}

func appendNew(have, more []corev1.NodeSelectorRequirement) []corev1.NodeSelectorRequirement {
	for _, r := range more {
		if !slices.ContainsFunc(have, func(h corev1.NodeSelectorRequirement) bool {
			return h.Key == r.Key && h.Operator == r.Operator && slices.Equal(h.Values, r.Values)
		}) {
			have = append(have, r)
		}
	}
	return have
}
