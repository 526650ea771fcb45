package jobset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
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

// change is one operation that may replace a JobSet.
type change struct {
	client *client.Client
	target model.Target
	opts   ChangeOptions
	// makePlan decides what to do with the JobSet, and tries it as a dry run if that is an edit.
	makePlan func(context.Context, *model.Snapshot) (*plan.Plan, error)
	// edit carries out a plan of MethodInPlace.
	edit func(context.Context, *model.Snapshot, *plan.Plan) (*model.JobSet, error)
	// repeats reports whether an unfinished replacement is this same change.
	repeats func(*model.Record) bool
}

// applied is a change that was made, or planned in a dry run.
type applied struct {
	// before holds the Jobs from before the change.
	before *model.Snapshot
	js     *model.JobSet
	plan   *plan.Plan
}

// run finishes whatever replacement was left unfinished, and then makes the change.
func (ch *change) run(ctx context.Context) (*applied, error) {
	for {
		saved, err := client.Get(ctx, ch.client, client.ConfigMaps, ch.target.Namespace, model.RecordName(ch.target.Name))
		var done *applied
		switch {
		case err == nil:
			done, err = ch.resume(ctx, saved)
		// Who may not read records cannot replace anything, but may still edit in place.
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
			done, err = ch.begin(ctx)
		}
		if !errors.Is(err, replace.ErrRecordTaken) && (done != nil || err != nil) {
			return done, err
		}
	}
}

// decide reads the JobSet and returns the plan, with its record if it replaces the JobSet.
func (ch *change) decide(ctx context.Context) (*model.Snapshot, *plan.Plan, *model.Record, error) {
	js, err := model.Get(ctx, ch.client, ch.target)
	if err != nil {
		return nil, nil, nil, err
	}
	s, err := model.WithJobs(ctx, ch.client, js)
	if err != nil {
		return nil, nil, nil, err
	}
	p, err := ch.makePlan(ctx, s)
	if err != nil || !p.Replaces() {
		return s, p, nil, err
	}
	rec, err := replace.Prepare(ctx, ch.client, s, p, ch.opts.DryRun, ch.opts.Force)
	return s, p, rec, err
}

func (ch *change) begin(ctx context.Context) (*applied, error) {
	s, p, rec, err := ch.decide(ctx)
	if err != nil {
		return nil, ch.unlessOvertaken(ctx, err)
	}
	done := &applied{before: s, js: s.JobSet, plan: p}
	if ch.opts.DryRun != client.DryRunNone || p.Method == model.MethodNone {
		return done, nil
	}
	asked := time.Now()
	if err := ch.opts.confirm(p); err != nil {
		return nil, err
	}
	// Jobs may have finished or failed while a person was reading the plan.
	if time.Since(asked) > time.Second {
		uid := s.JobSet.UID
		if s, done.plan, rec, err = ch.decide(ctx); err != nil {
			return nil, err
		}
		if done.before = s; s.JobSet.UID != uid || !sameEffect(p, done.plan) {
			return nil, model.ChangedMeanwhile(s.JobSet)
		}
	}
	if rec == nil {
		done.js, err = ch.edit(ctx, s, done.plan)
		return done, err
	}
	held, err := replace.SaveRecord(ctx, ch.client, rec)
	if err != nil {
		return nil, err
	}
	return done, ch.replace(ctx, rec, held, done)
}

// unlessOvertaken drops an error that comes from reading the JobSet while another process was
// replacing it, so that the caller starts again.
func (ch *change) unlessOvertaken(ctx context.Context, err error) error {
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

func sameEffect(a, b *plan.Plan) bool {
	return a.Method == b.Method && a.From == b.From && a.To == b.To && slices.Equal(a.Stop, b.Stop)
}

func (ch *change) replace(ctx context.Context, rec *model.Record, held *replace.Lease, done *applied) error {
	r := replace.Replacement{Client: ch.client, Rec: rec, Lease: held, Report: ch.opts.Report, MayBeDeleted: done.plan.Resumed}
	next, warnings, err := r.Run(ctx)
	done.js = next
	done.plan.Warnings = append(done.plan.Warnings, warnings...)
	return err
}

// resume deals with a record that another process wrote. It returns nothing if this command's
// own change is still to be made.
func (ch *change) resume(ctx context.Context, saved *corev1.ConfigMap) (*applied, error) {
	rec, err := model.ParseRecord(saved)
	if err != nil {
		return nil, err
	}
	if ch.opts.DryRun == client.DryRunNone {
		if saved, err = replace.AwaitLease(ctx, ch.client, saved, rec, ch.opts.Report); err != nil {
			return nil, err
		}
	}
	live, err := model.Get(ctx, ch.client, ch.target)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	if live != nil && live.UID == rec.Old.UID && live.DeletionTimestamp == nil && ch.opts.DryRun == client.DryRunNone {
		return nil, replace.Abandon(ctx, ch.client, saved, rec, live)
	}

	done, err := ch.remaining(ctx, rec, live)
	if err != nil || ch.opts.DryRun != client.DryRunNone {
		return done, err
	}
	if err := ch.opts.confirm(done.plan); err != nil {
		return nil, err
	}
	held, err := replace.TakeLease(ctx, ch.client, saved)
	if err != nil {
		return nil, err
	}
	if err := ch.replace(ctx, rec, held, done); err != nil || !ch.repeats(rec) {
		return nil, err
	}
	return done, nil
}

// remaining is the plan of an unfinished replacement. live is nil while there is no JobSet.
func (ch *change) remaining(ctx context.Context, rec *model.Record, live *model.JobSet) (*applied, error) {
	s, err := model.WithJobs(ctx, ch.client, rec.Old)
	if err != nil {
		return nil, err
	}
	s.Jobs = slices.DeleteFunc(slices.Concat(s.Jobs, s.Strays), func(job *batchv1.Job) bool { return rec.Jobs[job.UID] == "" && !rec.Left(job) })
	s.SortJobs()
	p := plan.New(rec.Method)
	p.ReplicatedJob, p.From, p.To, p.Resumed = rec.ReplicatedJob, rec.From, rec.To, true
	p.DivideJobs(s)
	if !ch.repeats(rec) {
		p.Warn("this finishes %s that was interrupted; the change you asked for is planned after it", rec.Describe())
	}
	if live == nil {
		live = rec.Old
	}
	return &applied{before: s, js: live, plan: p}, nil
}

func waitEnded(err error, js *model.JobSet, g follow.Goal) error {
	if errors.Is(err, follow.ErrDeleted) {
		return err
	}
	return &model.UnfinishedError{Err: err, State: fmt.Sprintf("the change to JobSet %q was made, but not followed to its end", js.Name), Command: g.Resume(js)}
}

func (o ChangeOptions) confirm(p *plan.Plan) error {
	if o.Confirm == nil {
		return nil
	}
	return o.Confirm(p)
}

// conclude turns a change into its result, waiting for the goal unless told not to.
func (o ChangeOptions) conclude(ctx context.Context, c *client.Client, done *applied, g follow.Goal) (*follow.Result, error) {
	var result *follow.Result
	switch {
	case o.DryRun != client.DryRunNone:
		result = follow.NewResult(done.js, follow.OutcomePlanned)
	case o.NoWait:
		result = follow.NewResult(done.js, follow.OutcomeAccepted)
	default:
		results, err := follow.Until(ctx, c, []*model.JobSet{done.js}, g, o.Options)
		if err != nil {
			return nil, waitEnded(err, done.js, g)
		}
		result = results[0]
	}
	result.Plan = done.plan
	return result, nil
}
