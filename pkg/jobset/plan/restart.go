package plan

import (
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

// Restart decides how every Job is run again.
func Restart(s *model.Snapshot, q queueing.State, force bool) (*Plan, error) {
	p, js := New(model.MethodRecreate), s.JobSet
	p.divideJobs(s)
	switch {
	case js.DeletionTimestamp != nil:
		p.Forbid("it is being deleted", "submit it again once it is gone")
	case js.Finished():
		checkReplaceable(p, s)
		checkQueue(p, js, q)
	case js.ManagedElsewhere():
		p.Forbid(js.Spec.ManagedBy+" runs it (spec.managedBy)", "restart it there")
	default:
		p.Method = model.MethodInPlace
	}
	return p, p.Enforce(js.Name, force)
}
