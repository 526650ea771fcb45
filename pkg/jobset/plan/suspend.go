package plan

import (
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func Suspend(js *model.JobSet, suspend, force bool) (*Plan, error) {
	plan := New(model.MethodInPlace)
	if js.Spec.Suspend == suspend {
		plan.Method = model.MethodNone
	}
	switch {
	case js.DeletionTimestamp != nil:
		plan.Forbid("it is being deleted", "submit it again once it is gone")
	case js.Finished():
		plan.Forbid("it has already finished", "run it again with `"+js.Command("restart").String()+"`")
	// A queued JobSet is suspended only until Kueue admits it.
	case js.ManagedByKueue() && (suspend || js.Spec.Suspend):
		plan.Discourage("Kueue decides when it runs, and would undo the change",
			"set spec.active on its Workload (kueuectl stop workload, kueuectl resume workload), or pass --force")
	case plan.Method == model.MethodInPlace:
		for _, m := range managers(js) {
			plan.Warn("%s manages this JobSet and may undo the change", m.name)
		}
	}
	return plan, plan.Settle(js.Name, force)
}
