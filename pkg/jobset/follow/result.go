package follow

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
)

// Outcome is how an operation ended.
type Outcome string

const (
	// OutcomePlanned ends a dry run.
	OutcomePlanned Outcome = "Planned"
	// OutcomeAccepted means that the change was made and nobody waited for its effect.
	OutcomeAccepted Outcome = "Accepted"
	// OutcomeReady means that the Jobs match the spec and their pods are ready or have succeeded.
	OutcomeReady Outcome = "Ready"
	// OutcomeSuspended means that the Jobs match the spec and no pod runs.
	OutcomeSuspended Outcome = "Suspended"
	// OutcomeCompleted means that the JobSet succeeded.
	OutcomeCompleted Outcome = "Completed"
	// OutcomeDeleted means that the JobSet and its pods are gone.
	OutcomeDeleted Outcome = "Deleted"
	// OutcomeFailed means that the JobSet failed.
	OutcomeFailed Outcome = "Failed"
	// OutcomeStuck means that the JobSet has not failed, and a cause that waiting cannot mend holds it.
	OutcomeStuck Outcome = "Stuck"
	// OutcomeTimedOut means that the context's deadline came first.
	OutcomeTimedOut Outcome = "TimedOut"
	// OutcomeUnconfirmed means that the Jobs cannot show whether the change took effect.
	OutcomeUnconfirmed Outcome = "Unconfirmed"
)

// Result is what became of a JobSet that was changed or waited for.
type Result struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        client.Ref `json:"metadata"`
	Outcome         Outcome    `json:"outcome"`
	// Message is the last Progress.
	Message  string     `json:"message,omitempty"`
	Restarts int32      `json:"restarts"`
	Plan     *plan.Plan `json:"plan,omitempty"`
	Warnings []string   `json:"warnings,omitempty"`
	// Findings explain OutcomeFailed, OutcomeTimedOut and OutcomeUnconfirmed, as Why would.
	Findings []diagnosis.Finding `json:"findings,omitempty"`
	Missing  diagnosis.Gaps      `json:"missing,omitempty"`
	// Decisions are those of autoscale, the oldest first.
	Decisions []plan.Decision `json:"decisions,omitempty"`
	// DumpDir is where the evidence was written, if it was.
	DumpDir string `json:"dumpDir,omitempty"`
}

func NewResult(js *model.JobSet, outcome Outcome) *Result {
	return &Result{TypeMeta: client.TypeMeta("JobSetResult"), Metadata: client.RefOf(js), Outcome: outcome, Restarts: js.Restarts()}
}
