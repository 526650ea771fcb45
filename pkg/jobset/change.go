package jobset

import (
	"context"
	"errors"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/replace"
)

// ChangeOptions are what all operations that change a JobSet take.
type ChangeOptions struct {
	follow.Options
	// DryRun stops after the plan. Even DryRunClient reads the cluster, and asks the server how a
	// size can be changed, with a dry run.
	DryRun client.DryRun
	// Force overrides the refusals that say so.
	Force bool
	// NoWait returns once the change is safely made, without waiting for Jobs and pods.
	NoWait bool
	// Confirm sees the plan of a real run before anything changes. Its error ends the operation.
	Confirm func(*plan.Plan) error
}

func (o ChangeOptions) confirm(p *plan.Plan) error {
	if o.Confirm == nil {
		return nil
	}
	return o.Confirm(p)
}

func (o ChangeOptions) replacing() replace.Options {
	return replace.Options{DryRun: o.DryRun, Force: o.Force, Report: o.Report}
}

// operation is what differs between the changes that may replace a JobSet.
type operation interface {
	// plan decides what to do with the JobSet, and tries it as a dry run if that is an edit.
	plan(context.Context, *model.Snapshot, queueing.State) (*plan.Plan, error)
	// edit carries out a plan of MethodInPlace.
	edit(context.Context, *decision) (*model.JobSet, error)
	// repeats reports whether an unfinished replacement is this same change.
	repeats(*model.Record) bool
}

// change carries out one operation.
type change struct {
	client *client.Client
	target model.Target
	opts   ChangeOptions
	op     operation
}

// decision is a plan with what it was made from.
type decision struct {
	before *model.Snapshot
	queue  queueing.State
	plan   *plan.Plan
	// record is set if the plan replaces the JobSet.
	record *model.Record
	// js is the JobSet after the change, once that is made.
	js *model.JobSet
	// starts is set if the change is meant to start pods, whatever state the JobSet was in.
	starts bool
}

// stoppedJobs are the Jobs that the plan deletes.
func (d *decision) stoppedJobs() []*batchv1.Job {
	return slices.DeleteFunc(slices.Clone(d.before.Jobs), func(job *batchv1.Job) bool { return !d.plan.Stops(job) })
}

// run finishes whatever replacement was left unfinished, and then makes the change.
func (ch *change) run(ctx context.Context) (*decision, error) {
	for {
		left, err := replace.Find(ctx, ch.client, ch.target, ch.opts.replacing())
		var done *decision
		if left != nil {
			done, err = ch.resume(ctx, left)
		} else if err == nil {
			done, err = ch.begin(ctx)
		}
		if !errors.Is(err, replace.ErrRecordTaken) && (done != nil || err != nil) {
			return done, err
		}
	}
}

func (ch *change) decide(ctx context.Context) (*decision, error) {
	js, err := model.Get(ctx, ch.client, ch.target)
	if err != nil {
		return nil, err
	}
	d := &decision{js: js}
	if d.before, err = readForPlan(ctx, ch.client, js); err != nil {
		return nil, err
	}
	if d.queue, err = queueing.ReadWithQuota(ctx, ch.client, js); err != nil {
		return nil, err
	}
	if d.plan, err = ch.op.plan(ctx, d.before, d.queue); err != nil {
		return nil, err
	}
	if d.plan.Requeues() && ch.opts.DryRun != client.DryRunClient {
		if err := d.queue.Withdraw(ctx, ch.client, d.plan.From, client.DryRunServer); err != nil {
			return nil, err
		}
	}
	if d.plan.Replaces() {
		d.record, err = replace.Prepare(ctx, ch.client, d.before, d.queue, d.plan, ch.opts.replacing())
	}
	return d, err
}

// readForPlan reads the Jobs, and their pods if a plan depends on those. It can do without the pods.
func readForPlan(ctx context.Context, c *client.Client, js *model.JobSet) (*model.Snapshot, error) {
	s, err := model.WithJobs(ctx, c, js)
	if err == nil && plan.NeedsPods(js) {
		_ = s.ReadPods(ctx, c)
	}
	return s, err
}

// decideAgain makes sure that a plan still holds after time has passed.
func (ch *change) decideAgain(ctx context.Context, first *decision) (*decision, error) {
	d, err := ch.decide(ctx)
	if err != nil {
		return nil, err
	}
	if d.js.UID != first.js.UID || !d.plan.Within(first.plan) {
		return nil, model.ChangedMeanwhile(d.js)
	}
	return d, nil
}

func (ch *change) begin(ctx context.Context) (*decision, error) {
	d, err := ch.decide(ctx)
	if err != nil {
		return nil, ch.retryIfReplaced(ctx, err)
	}
	if ch.opts.DryRun != client.DryRunNone || d.plan.Method == model.MethodNone {
		return d, nil
	}
	asked := time.Now()
	if err := ch.opts.confirm(d.plan); err != nil {
		return nil, err
	}
	// Jobs may have finished or failed while a person was reading the plan.
	if time.Since(asked) > time.Second {
		if d, err = ch.decideAgain(ctx, d); err != nil {
			return nil, err
		}
	}
	if d.plan.Requeues() {
		return ch.applyOutOfQueue(ctx, d)
	}
	return d, ch.apply(ctx, d)
}

func (ch *change) apply(ctx context.Context, d *decision) (err error) {
	if d.record == nil {
		d.js, err = ch.op.edit(ctx, d)
		return err
	}
	replaced, err := replace.Run(ctx, ch.client, d.record, ch.opts.replacing())
	d.js, d.plan.Warnings = replaced.JobSet, append(d.plan.Warnings, replaced.Warnings...)
	return err
}

// retryIfReplaced gives ErrRecordTaken for an error that comes from reading the JobSet while another
// process was replacing it, so that the caller starts again.
func (ch *change) retryIfReplaced(ctx context.Context, err error) error {
	var refusal *model.RefusedError
	if !apierrors.IsNotFound(err) && !errors.As(err, &refusal) {
		return err
	}
	if rec, _ := model.ReadRecord(ctx, ch.client, ch.target); rec != nil {
		return replace.ErrRecordTaken
	}
	if apierrors.IsNotFound(err) {
		if _, again := model.Get(ctx, ch.client, ch.target); again == nil {
			return replace.ErrRecordTaken
		}
	}
	return err
}

// resume deals with a record that another process wrote. It returns nothing if this command's
// own change is still to be made.
func (ch *change) resume(ctx context.Context, left *replace.Interrupted) (*decision, error) {
	dryRun := ch.opts.DryRun != client.DryRunNone
	if !left.Begun() && !dryRun {
		return nil, left.Abandon(ctx)
	}

	rec := left.Record
	p := plan.Finish(rec, left.Left)
	if !ch.op.repeats(rec) {
		p.Warn("this finishes %s that was interrupted; the change you asked for is planned after it", rec.Describe())
	}
	d := &decision{before: left.Left, plan: p, js: left.JobSet()}
	if err := left.Check(p); err != nil || dryRun {
		return d, err
	}
	if err := ch.opts.confirm(p); err != nil {
		return nil, err
	}
	replaced, err := left.Finish(ctx)
	if err != nil || !ch.op.repeats(rec) {
		return nil, err
	}
	d.js, p.Warnings = replaced.JobSet, append(p.Warnings, replaced.Warnings...)
	return d, nil
}
