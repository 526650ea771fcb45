package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Decision is one step of an autoscaled JobSet.
type Decision struct {
	// Time is when it was taken.
	Time time.Time `json:"time"`
	// From is the number of pods per Job before it.
	From int32 `json:"from"`
	// To is the number that was decided on.
	To int32 `json:"to"`
	// Reason says why.
	Reason string `json:"reason"`
	// Refusal is set if the size stayed as it was, and says why.
	Refusal string `json:"refusal,omitempty"`
}

// Autoscale finds what would keep every resize of a replicated job from being made in place.
func Autoscale(js *model.JobSet, rjob *model.ReplicatedJob) error {
	p := New(model.MethodInPlace)
	if !rjob.Indexed() {
		p.Forbid(rjob.Name+notIndexed, "submit it with completionMode: Indexed")
	}
	if work := overwrittenWork(rjob); work != "" {
		p.Forbid(work, "submit it with parallelism and completions alike")
	}
	if owner := metav1.GetControllerOf(js); owner != nil {
		p.Forbid(ownerName(owner)+" controls it and would put the old size back",
			"make changes there with "+quoted(js.OnOwner(owner, "edit")))
	}
	if js.ManagedElsewhere() {
		p.Forbid(js.Spec.ManagedBy+" runs it (spec.managedBy), so the room in this cluster does not count", "scale it by hand")
	}
	return p.Enforce(js.Name, false)
}
