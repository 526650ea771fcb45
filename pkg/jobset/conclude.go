package jobset

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

// conclude turns a change into its result, waiting for the goal unless told not to.
// again is the command that picks the wait up if it is cut short.
func (o ChangeOptions) conclude(ctx context.Context, c *client.Client, d *decision, g follow.Goal,
	again diagnosis.Command,
) (*follow.Result, error) {
	var result *follow.Result
	switch {
	case o.DryRun != client.DryRunNone:
		result = follow.NewResult(d.js, follow.OutcomePlanned)
	case o.NoWait:
		if !d.js.Spec.Suspend && d.plan.To.Total() > d.plan.From.Total() {
			queueing.RemindOfNewPods(ctx, c, d.js)
		}
		result = follow.NewResult(d.js, follow.OutcomeAccepted)
	default:
		results, err := o.follow(ctx, c, d, g)
		if errors.Is(err, follow.ErrDeleted) {
			return nil, err
		}
		if err != nil {
			state := fmt.Sprintf("the change to JobSet %q was made, but not followed to its end", d.js.Name)
			return nil, &model.UnfinishedError{Err: err, State: state, Command: again}
		}
		result = results[0]
	}
	// The JobSet alone does not show that it is out of the queue.
	if result.Outcome == follow.OutcomeSuspended && d.queue.Deactivated() {
		result.Message = "suspended"
	}
	result.Plan = d.plan
	return result, nil
}

func (o ChangeOptions) follow(ctx context.Context, c *client.Client, d *decision, g follow.Goal) ([]*follow.Result, error) {
	run, err := d.expectsPods(ctx, c)
	if err != nil {
		return nil, err
	}
	g.Stopping = g.Stopping || !run
	if !g.Stopping {
		g = ignoreSuspension(g)
		stop := queueing.KeepReminding(ctx, c, d.js)
		defer stop()
	}
	return follow.Until(ctx, c, []*model.JobSet{d.js}, g, o.Options)
}

// expectsPods reports whether the change has succeeded only once pods run. One that ran before
// has to run again. One that waited in a queue may go on waiting.
func (d *decision) expectsPods(ctx context.Context, c *client.Client) (bool, error) {
	before := d.before.JobSet
	switch {
	case d.starts, d.plan.Requeues(), !before.Spec.Suspend:
		return true, nil
	case d.plan.Queue != nil && d.queue.Current() != nil:
		return queueing.AwaitAnswer(ctx, c, d.js)
	}
	return false, nil
}

// ignoreSuspension keeps a suspension, such as Kueue's before it admits a JobSet, from passing for the goal.
func ignoreSuspension(g follow.Goal) follow.Goal {
	check := g.Check
	g.Check = func(s *model.Snapshot) (follow.Outcome, model.Progress, error) {
		outcome, progress, err := check(s)
		if outcome == follow.OutcomeSuspended {
			outcome = ""
		}
		return outcome, progress, err
	}
	return g
}

// checkConverged is met when the Jobs and pods match the spec.
func checkConverged(s *model.Snapshot) (follow.Outcome, model.Progress, error) {
	outcome, progress := follow.ConvergedOutcome(s, s.Converge(""))
	return outcome, progress, nil
}
