// Package objects explains the built-in kinds that neither own pods nor route to them: CronJobs,
// claims, HorizontalPodAutoscalers, PodDisruptionBudgets, Nodes and Namespaces.
package objects

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
)

// The kinds that only this package names.
var (
	AutoscalerKind = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	BudgetKind     = schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}
)

// ruleFor makes the rule for objects of one Go type that are not being deleted.
func ruleFor[T evidence.Object](explain func(*evidence.Reader, T) evidence.Report) evidence.ObjectRule {
	return func(r *evidence.Reader, obj evidence.Object) evidence.Report {
		if obj.GetDeletionTimestamp() != nil {
			return workload.ExplainAny(r, obj)
		}
		if typed, ok := obj.(T); ok {
			return explain(r, typed)
		}
		version := obj.GetObjectKind().GroupVersionKind().GroupVersion()
		f := diagnosis.Found(diagnosis.CauseUnknown, "it was saved as %s, which is not read; save it in today's version",
			version)
		return only("", f.Try(describe(obj)))
	}
}

func only(state string, f diagnosis.Finding) evidence.Report {
	return evidence.Report{State: state, Findings: f.Alone()}
}

func describe(obj evidence.Object) diagnosis.Command { return evidence.KeyOf(obj).Describe() }

func unobserved(obj evidence.Object) diagnosis.Finding {
	return diagnosis.Found(diagnosis.CausePodsPending, "its controller has not yet seen the current spec").
		Try(describe(obj))
}
