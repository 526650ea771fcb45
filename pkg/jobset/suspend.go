package jobset

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

// Suspend stops the pods of a JobSet and waits until they are gone. Finished Jobs stay finished.
// Under Kueue it deactivates the Workload, which frees the quota.
func Suspend(ctx context.Context, c *client.Client, target model.Target, opts ChangeOptions) (*follow.Result, error) {
	d, err := opts.setSuspended(ctx, c, target, true)
	if err != nil {
		return nil, err
	}
	again := d.js.Command("suspend")
	result, err := opts.conclude(ctx, c, d, follow.Goal{Check: d.checkSuspended, Stopping: true}, again)
	if err != nil || result.Outcome != follow.OutcomeSuspended || d.queue.Current() == nil {
		return result, err
	}
	// Kueue may have admitted it a moment before, and not have started it yet.
	if err := queueing.AwaitReleased(ctx, c, d.js); err != nil {
		state := fmt.Sprintf("JobSet %q may still hold its quota", d.js.Name)
		return nil, &model.UnfinishedError{Err: err, State: state, Command: again}
	}
	return result, nil
}

// Resume lets a suspended JobSet run and waits until its pods are ready. Under Kueue it activates
// the Workload, and the wait includes the time in the queue.
func Resume(ctx context.Context, c *client.Client, target model.Target, opts ChangeOptions) (*follow.Result, error) {
	d, err := opts.setSuspended(ctx, c, target, false)
	if err != nil {
		return nil, err
	}
	d.starts = true
	return opts.conclude(ctx, c, d, follow.Goal{Check: d.checkResumed}, d.js.ReadyCommand())
}

// setSuspended makes the change, and returns once the server has it.
func (o ChangeOptions) setSuspended(ctx context.Context, c *client.Client, target model.Target, suspend bool) (*decision, error) {
	js, err := model.GetUnlessReplacing(ctx, c, target)
	if err != nil {
		return nil, err
	}
	d := &decision{js: js, before: &model.Snapshot{JobSet: js}}
	if suspend && plan.NeedsPods(js) {
		if d.before, err = readForPlan(ctx, c, js); err != nil {
			return nil, err
		}
	}
	if d.queue, err = queueing.ReadOrAwait(ctx, c, js); err != nil {
		return nil, err
	}
	if d.plan, err = plan.Suspend(d.before, d.queue, plan.Suspension{Suspend: suspend, Force: o.Force}); err != nil {
		return nil, err
	}
	if d.plan.Method == model.MethodNone || o.DryRun == client.DryRunClient {
		return d, nil
	}
	if o.DryRun == client.DryRunNone {
		if err := o.confirm(d.plan); err != nil {
			return nil, err
		}
	}
	if d.queue.Current() != nil {
		return d, d.queue.SetActive(ctx, c, !suspend, o.DryRun)
	}
	edit := []model.PatchOp{{Op: "add", Path: "/spec/suspend", Value: suspend}}
	d.js, err = model.EditSpec(ctx, c, js, o.DryRun, edit, func(now *model.JobSet) bool { return now.Spec.Suspend == suspend })
	return d, err
}

var errSuspendReverted = errors.New("someone else has set spec.suspend back since")

func (d *decision) checkSuspended(s *model.Snapshot) (follow.Outcome, model.Progress, error) {
	switch {
	case s.JobSet.Spec.Suspend, s.JobSet.Finished():
		c := s.Converge("")
		outcome, progress := follow.ConvergedOutcome(s, c)
		// The JobSet alone does not show that it is out of the queue.
		if outcome == "" || outcome == follow.OutcomeSuspended {
			progress = c.ProgressAs("suspended")
		}
		return outcome, progress, nil
	case d.queue.Current() != nil:
		return "", awaitingKueueStop, nil
	}
	return "", model.Progress{}, errSuspendReverted
}

func (d *decision) checkResumed(s *model.Snapshot) (follow.Outcome, model.Progress, error) {
	// Under Kueue it stays suspended until it is admitted.
	if s.JobSet.Spec.Suspend && !s.JobSet.Finished() && d.queue.Current() == nil {
		return "", model.Progress{}, errSuspendReverted
	}
	return checkConverged(s)
}
