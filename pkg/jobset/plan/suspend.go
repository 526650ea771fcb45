package plan

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

// Suspension is a request to stop or to start a JobSet.
type Suspension struct {
	// Suspend is the state that is asked for.
	Suspend bool
	// Force overrides the refusals that say so.
	Force bool
}

// Suspend decides a suspension or its end. Under Kueue that is a change to the Workload.
func Suspend(s *model.Snapshot, q queueing.State, request Suspension) (*Plan, error) {
	p, js := New(model.MethodInPlace), s.JobSet
	asAsked := js.Spec.Suspend == request.Suspend
	if q.Current() != nil {
		asAsked = q.Deactivated() == request.Suspend && !q.Withdrawn()
	}
	if asAsked {
		p.Method = model.MethodNone
	}
	// A queued JobSet is suspended only until it is admitted.
	runsAsAsked := asAsked && !request.Suspend
	owner := metav1.GetControllerOf(js)
	switch {
	case js.DeletionTimestamp != nil:
		p.Forbid("it is being deleted", "submit it again once it is gone")
	case js.Finished():
		p.Forbid("it has already finished", "run it again with "+quoted(js.Command("restart")))
	case runsAsAsked, q.Current() != nil:
	case owner != nil:
		wayOut := "make the change there with " + quoted(suspendOwner(js, owner, q, request.Suspend))
		if q.Owner != nil && !request.Suspend {
			p.Forbid(ownerName(owner)+" controls it and waits in Kueue, so its pods would run outside the quota", wayOut)
		} else if !asAsked || q.Owner != nil {
			p.Discourage(ownerName(owner)+" controls it and would undo the change", wayOut+", or pass --force")
		}
	case q.Managed && q.Forbidden:
		p.Forbid("Kueue stops and starts it through spec.active on its Workload, and you may not list Workloads",
			"ask for the permission to list, watch and patch them")
	case q.Managed:
		p.Discourage("Kueue stops and starts it through spec.active on its Workload, and it has none",
			"see "+quoted(js.Command("why"))+", or pass --force to set spec.suspend")
	case !asAsked:
		warnOfGitOps(p, js, "undo the change")
	}
	if request.Suspend && !asAsked && !js.Spec.Suspend {
		checkStopOfAll(p, s)
	}
	return p, p.Enforce(js.Name, request.Force)
}
