package jobset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/replace"
)

// putBackPatience is how long a command that is cut short still tries to leave Kueue as it found it.
const putBackPatience = 10 * time.Second

// applyOutOfQueue changes an admitted JobSet while its Workload is deactivated. Changed in place,
// it would start pods beyond its quota, and Kueue would then replace the Workload with a young one.
func (ch *change) applyOutOfQueue(ctx context.Context, first *decision) (*decision, error) {
	js := first.js
	done, err := ch.withdrawAndApply(ctx, first)
	// An unfinished replacement has its own way on, and the Workload of a JobSet that is gone must not be admitted.
	if _, unfinished := errors.AsType[*model.UnfinishedError](err); unfinished {
		return nil, err
	}
	ctx, cancel := grace.Period(ctx, putBackPatience)
	defer cancel()
	if putErr := queueing.PutBack(ctx, ch.client, js); putErr != nil {
		state := fmt.Sprintf("JobSet %q is stopped, and its Workload is still deactivated", js.Name)
		return nil, &model.UnfinishedError{Err: cmp.Or(err, putErr), State: state, Command: js.Command("resume")}
	}
	if err != nil && !errors.Is(err, replace.ErrRecordTaken) {
		err = fmt.Errorf("%w; JobSet %q may have been stopped for the change, and is back in its queue", err, js.Name)
	}
	return done, err
}

func (ch *change) withdrawAndApply(ctx context.Context, first *decision) (*decision, error) {
	if err := first.queue.Withdraw(ctx, ch.client, first.plan.From, client.DryRunNone); err != nil {
		return nil, err
	}
	ch.opts.Report(model.Progress{Message: "waiting for Kueue to stop the pods"})
	if err := queueing.AwaitStopped(ctx, ch.client, first.js); err != nil {
		return nil, err
	}
	// Kueue has rewritten the JobSet to stop it.
	d, err := ch.decideAgain(ctx, first)
	if err != nil {
		return nil, err
	}
	d.plan.Queue = first.plan.Queue
	if err := ch.apply(ctx, d); err != nil || d.plan.Replaces() {
		return d, err
	}
	// Activated before it has the new size, the Workload could be admitted at the old one.
	_, err = queueing.AwaitWorkload(ctx, ch.client, d.js)
	return d, err
}

// growElastic sees its edit through even if ctx ends: one that is cut short may still be made, and
// nobody would guard it.
func (sc *scaler) growElastic(ctx context.Context, js *model.JobSet, p *plan.Plan) (*model.JobSet, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	lasting, cancel := grace.Period(ctx, putBackPatience)
	defer cancel()
	grown, err := sc.patch(lasting, js, p, client.DryRunNone)
	if err != nil {
		return nil, err
	}
	return grown, sc.guardGrowth(ctx, grown, p)
}

// guardGrowth takes back the growth of an elastic JobSet that Kueue does not admit, as when another
// took the free quota first. Kueue would let the new pods run all the same.
func (sc *scaler) guardGrowth(ctx context.Context, js *model.JobSet, p *plan.Plan) error {
	ctx, cancel := grace.Period(ctx, 2*putBackPatience)
	defer cancel()
	admitted, err := queueing.AwaitAnswer(ctx, sc.client, js)
	if admitted {
		return nil
	}
	live, getErr := model.Get(ctx, sc.client, js.Target())
	if getErr == nil && (live.UID != js.UID || live.Finished() || live.Spec.Suspend) {
		return err
	}
	notAdmitted := cmp.Or(err, errors.New("the new size was not admitted by Kueue"))
	if getErr == nil {
		back := &plan.Plan{ReplicatedJob: p.ReplicatedJob, From: p.To, To: p.From}
		_, getErr = sc.patch(ctx, live, back, client.DryRunNone)
	}
	if getErr != nil {
		return &model.UnfinishedError{
			Err: errors.Join(notAdmitted, getErr), State: fmt.Sprintf("JobSet %q may run beyond its quota", js.Name),
			Command: js.Command("scale", "-r", p.ReplicatedJob, "--pods", strconv.Itoa(int(p.From.Pods))),
		}
	}
	return model.Refuse(js.Name, fmt.Sprintf("%s, so it was put back to %s", notAdmitted, p.From), "try again when its queue has room")
}
