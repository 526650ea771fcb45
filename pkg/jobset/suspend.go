package jobset

import (
	"context"
	"errors"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
)

// Suspend stops the pods of a JobSet and waits until they are gone. Finished Jobs stay finished.
func Suspend(ctx context.Context, c *client.Client, target model.Target, opts ChangeOptions) (*follow.Result, error) {
	return setSuspended(ctx, c, target, true, opts)
}

// Resume lets a suspended JobSet run and waits until its pods are ready.
func Resume(ctx context.Context, c *client.Client, target model.Target, opts ChangeOptions) (*follow.Result, error) {
	return setSuspended(ctx, c, target, false, opts)
}

func setSuspended(ctx context.Context, c *client.Client, target model.Target, suspend bool, opts ChangeOptions) (*follow.Result, error) {
	js, err := model.GetSettled(ctx, c, target)
	if err != nil {
		return nil, err
	}
	p, err := plan.Suspend(js, suspend, opts.Force)
	if err != nil {
		return nil, err
	}
	if p.Method == model.MethodInPlace && opts.DryRun != client.DryRunClient {
		if opts.DryRun == client.DryRunNone {
			if err := opts.confirm(p); err != nil {
				return nil, err
			}
		}
		js, err = model.EditSpec(ctx, c, js, opts.DryRun, []model.PatchOp{{Op: "add", Path: "/spec/suspend", Value: suspend}},
			func(now *model.JobSet) bool { return now.Spec.Suspend == suspend })
		if err != nil {
			return nil, err
		}
	}
	return opts.conclude(ctx, c, &applied{js: js, plan: p}, suspendGoal(suspend))
}

func suspendGoal(suspend bool) follow.Goal {
	g := follow.Goal{Resume: model.ReadyCommand, Check: func(s *model.Snapshot) (follow.Outcome, model.Progress, error) {
		if s.JobSet.Spec.Suspend != suspend {
			return "", model.Progress{}, errors.New("someone else has set spec.suspend back since")
		}
		outcome, progress := follow.SettledOutcome(s, s.Converge(""))
		return outcome, progress, nil
	}}
	if suspend {
		g.Resume = func(js *model.JobSet) diagnosis.Command { return js.Command("suspend") }
	}
	return g
}
