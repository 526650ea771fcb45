package jobset

import (
	"context"
	"errors"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Suspend stops the pods of a JobSet and waits until they are gone. Finished Jobs stay finished.
func Suspend(ctx context.Context, c *client.Client, target Target, opts ChangeOptions) (*Result, error) {
	return setSuspended(ctx, c, target, true, opts)
}

// Resume lets a suspended JobSet run and waits until its pods are ready.
func Resume(ctx context.Context, c *client.Client, target Target, opts ChangeOptions) (*Result, error) {
	return setSuspended(ctx, c, target, false, opts)
}

func setSuspended(ctx context.Context, c *client.Client, target Target, suspend bool, opts ChangeOptions) (*Result, error) {
	js, err := getSettled(ctx, c, target)
	if err != nil {
		return nil, err
	}
	plan, err := planSuspend(js, suspend, opts.Force)
	if err != nil {
		return nil, err
	}
	if plan.Method == MethodInPlace && opts.DryRun != client.DryRunClient {
		if opts.DryRun == client.DryRunNone {
			if err := opts.confirm(plan); err != nil {
				return nil, err
			}
		}
		js, err = editSpec(ctx, c, js, opts.DryRun, []patchOp{{Op: "add", Path: "/spec/suspend", Value: suspend}},
			func(now *object) bool { return now.Spec.Suspend == suspend })
		if err != nil {
			return nil, err
		}
	}
	return opts.conclude(ctx, c, &made{js: js, plan: plan}, suspendGoal(suspend))
}

func planSuspend(js *object, suspend, force bool) (*Plan, error) {
	plan := newPlan(MethodInPlace)
	if js.Spec.Suspend == suspend {
		plan.Method = MethodNone
	}
	switch {
	case js.DeletionTimestamp != nil:
		plan.forbid("it is being deleted", "submit it again once it is gone")
	case js.finished():
		plan.forbid("it has already finished", "run it again with `"+js.command("restart").String()+"`")
	// A queued JobSet is suspended only until Kueue admits it.
	case js.managedByKueue() && (suspend || js.Spec.Suspend):
		plan.discourage("Kueue decides when it runs, and would undo the change",
			"set spec.active on its Workload (kueuectl stop workload, kueuectl resume workload), or pass --force")
	case plan.Method == MethodInPlace:
		for _, m := range managers(js) {
			plan.warn("%s manages this JobSet and may undo the change", m.name)
		}
	}
	return plan, plan.settle(js.Name, force)
}

func suspendGoal(suspend bool) goal {
	g := goal{resume: readyCommand, check: func(s *snapshot) (Outcome, Progress, error) {
		if s.js.Spec.Suspend != suspend {
			return "", Progress{}, errors.New("someone else has set spec.suspend back since")
		}
		outcome, progress := s.settledOutcome(s.converge(""))
		return outcome, progress, nil
	}}
	if suspend {
		g.resume = func(js *object) diagnosis.Command { return js.command("suspend") }
	}
	return g
}
