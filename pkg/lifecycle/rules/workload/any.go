package workload

import (
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// CauseTerminating is found for any kind.
var CauseTerminating = diagnosis.Declare(diagnosis.Declaration{
	ID: "terminating", Area: diagnosis.General, Verdict: diagnosis.Waiting,
	Meaning: "The object is being deleted",
	Fix:     "Wait; if it stays, see the controllers of its finalizers",
})

// ExplainAny is the rule for kinds that have none of their own.
func ExplainAny(r *evidence.Reader, obj evidence.Object) evidence.Report {
	f := diagnosis.Found(diagnosis.CauseUnknown, "no rule knows its kind")
	return evidence.Report{Findings: f.Try(describe(evidence.KeyOf(obj))).Alone()}
}

func terminating(r *evidence.Reader, obj evidence.Object) diagnosis.Finding {
	f := diagnosis.Found(CauseTerminating, "it has been terminating for %s", evidence.Span(obj.GetDeletionTimestamp().Time, r.Now))
	if finalizers := obj.GetFinalizers(); len(finalizers) > 0 {
		f.Summary += ", held by finalizer " + text.Few(finalizers)
	}
	return f.Try(describe(evidence.KeyOf(obj)))
}
