package plan

import (
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func Restart(s *model.Snapshot, force bool) (*Plan, error) {
	plan := New(model.MethodRecreate)
	plan.DivideJobs(s)
	switch js := s.JobSet; {
	case js.DeletionTimestamp != nil:
		plan.Forbid("it is being deleted", "submit it again once it is gone")
	case js.Finished():
		checkReplaceable(plan, s)
	case js.ManagedElsewhere():
		plan.Forbid(js.Spec.ManagedBy+" runs it (spec.managedBy)", "restart it there")
	default:
		plan.Method = model.MethodInPlace
	}
	return plan, plan.Settle(s.JobSet.Name, force)
}
