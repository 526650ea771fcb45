package jobset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/replace"
)

// putBackPatience is how long a command that is cut short still tries to leave Kueue as it found it.
const putBackPatience = 10 * time.Second

var awaitingKueueStop = model.Progress{Message: "waiting for Kueue to stop the pods"}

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
	ch.opts.Report(awaitingKueueStop)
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
