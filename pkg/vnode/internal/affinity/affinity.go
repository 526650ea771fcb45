// Package affinity adds required rules to the node affinity of a pod.
package affinity

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NameRule selects a node by its name, or rules it out.
func NameRule(operator corev1.NodeSelectorOperator, node string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchFields: LabelRule(metav1.ObjectNameField, operator, node).MatchExpressions}
}

// LabelRule selects nodes by a label.
func LabelRule(key string, operator corev1.NodeSelectorOperator, values ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}},
	}
}

// RequireEverywhere returns the affinity with rule added to each of its terms, since terms are alternatives.
func RequireEverywhere(affinity *corev1.Affinity, rule corev1.NodeSelectorTerm) *corev1.Affinity {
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
	for i := range required.NodeSelectorTerms {
		term := &required.NodeSelectorTerms[i]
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
