package objects

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// The causes of a PodDisruptionBudget.
var (
	CauseBlocksEviction = diagnosis.Declare(diagnosis.Declaration{
		ID: "pdb-blocks-eviction", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
		Meaning: "The PodDisruptionBudget allows no disruption, so that a drain of its pods' nodes hangs",
		Fix:     "Mend the pods that use up the budget, add a replica, or loosen the budget",
	})
	CauseBudgetSelectsNothing = diagnosis.Declare(diagnosis.Declaration{
		ID: "pdb-selects-nothing", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
		Meaning: "No pod matches the PodDisruptionBudget's selector, so that it protects nothing",
		Fix:     "Correct the selector",
	})
)

// ExplainBudget is the rule for a PodDisruptionBudget. It is well if it allows a disruption.
var ExplainBudget = ruleFor(func(r *evidence.Reader, budget *policyv1.PodDisruptionBudget) evidence.Report {
	status := budget.Status
	state := fmt.Sprintf("%d of %s healthy, %d needed", status.CurrentHealthy, text.Count(status.ExpectedPods, "pod"),
		status.DesiredHealthy)
	return only(state, explainBudget(r, budget))
})

func explainBudget(r *evidence.Reader, budget *policyv1.PodDisruptionBudget) diagnosis.Finding {
	status := budget.Status
	allowed := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition)
	switch {
	case allowed != nil && allowed.Reason == policyv1.SyncFailedReason:
		return diagnosis.Found(CauseBlocksEviction, "it allows no disruption, as its pods cannot be counted: %s",
			allowed.Message).
			Because(diagnosis.SourceStatus, allowed.Reason).Try(describe(budget))
	case status.ObservedGeneration < budget.Generation:
		return unobserved(budget)
	case status.DisruptionsAllowed > 0:
		return diagnosis.Found(diagnosis.CauseHealthy, "Allows %s", text.Count(status.DisruptionsAllowed, "disruption"))
	}
	selector := metav1.FormatLabelSelector(budget.Spec.Selector)
	pods := podsUnder(r, budget)
	if status.ExpectedPods == 0 && status.CurrentHealthy == 0 && len(pods) == 0 {
		return diagnosis.Found(CauseBudgetSelectsNothing, "its selector %s matches no pod", selector).
			Try(diagnosis.Kubectl(budget.Namespace, "get", "pods", "--show-labels"))
	}
	rule := "minAvailable " + budget.Spec.MinAvailable.String()
	if budget.Spec.MaxUnavailable != nil {
		rule = "maxUnavailable " + budget.Spec.MaxUnavailable.String()
	}
	unwell := r.ExplainPods(slices.DeleteFunc(pods, podfacts.Ready), func(evidence.PodReport) bool { return true })
	expected := cmp.Or(status.ExpectedPods, status.CurrentHealthy)
	if unwell == nil && status.CurrentHealthy >= expected {
		return diagnosis.Found(CauseBlocksEviction,
			"it allows no disruption although all is well: %s leaves none of its %s to spare",
			rule, text.Count(expected, "pod")).
			Try(diagnosis.Kubectl(budget.Namespace, "edit", "pdb", budget.Name).Changing())
	}
	f := diagnosis.Found(CauseBlocksEviction, "it allows no disruption: with %s it needs %s, and has %d",
		rule, text.Count(status.DesiredHealthy, "healthy pod"), status.CurrentHealthy)
	if unwell == nil {
		return f.Try(describe(budget))
	}
	where, worst := roots.Worst(evidence.KeyOf(budget), evidence.Report{Pods: unwell})
	f = diagnosis.Found(CauseBlocksEviction, "%s; pod %s is not ready (%s)", f.Summary, where.Name, worst.Cause).
		Becausef(diagnosis.SourcePod, "%s: %s", where.Name, worst.Summary).Try(where.Why())
	f.Root = roots.End(where, worst)
	if worst.Verdict == diagnosis.Waiting {
		return f.As(diagnosis.Waiting)
	}
	return f
}

func podsUnder(r *evidence.Reader, budget *policyv1.PodDisruptionBudget) []*corev1.Pod {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil || budget.Spec.Selector == nil {
		return nil
	}
	q := evidence.Query{Kind: evidence.PodKind, Namespace: budget.Namespace, Labels: selector.String()}
	return slices.DeleteFunc(evidence.List[*corev1.Pod](r, q), podfacts.Ended)
}
