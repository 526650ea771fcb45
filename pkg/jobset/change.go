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
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// annotationFence is written to move a JobSet's resourceVersion. A delete request that a dead
// process left in flight names the old version, and can then no longer succeed.
const annotationFence = "kubectl-trio.io/replacement-abandoned-at"

// ChangeOptions are what all operations that change a JobSet take.
type ChangeOptions struct {
	FollowOptions
	// DryRun stops after the plan. Even DryRunClient reads the cluster, and asks the server how a
	// size can be changed, with a dry run.
	DryRun client.DryRun
	// Force overrides the refusals that say so.
	Force bool
	// NoWait returns once the change is safely made, without waiting for Jobs and pods.
	NoWait bool
	// Confirm sees the plan of a real run before anything changes. Its error ends the operation.
	Confirm func(*Plan) error
}

// change is one operation that may replace a JobSet.
type change struct {
	client *client.Client
	target Target
	opts   ChangeOptions
	// plan decides what to do with the JobSet, and tries it as a dry run if that is an edit.
	plan func(context.Context, *snapshot) (*Plan, error)
	// edit carries out a plan of MethodInPlace.
	edit func(context.Context, *snapshot, *Plan) (*object, error)
	// repeats reports whether an unfinished replacement is this same change.
	repeats func(*record) bool
}

// made is a change that was made, or planned in a dry run.
type made struct {
	// before holds the Jobs from before the change.
	before *snapshot
	js     *object
	plan   *Plan
}

// run finishes whatever replacement was left unfinished, and then makes the change.
func (ch *change) run(ctx context.Context) (*made, error) {
	for {
		saved, err := client.Get(ctx, ch.client, client.ConfigMaps, ch.target.Namespace, recordName(ch.target.Name))
		var done *made
		switch {
		case err == nil:
			done, err = ch.resume(ctx, saved)
		// Who may not read records cannot replace anything, but may still edit in place.
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
			done, err = ch.begin(ctx)
		}
		if !errors.Is(err, errRecordTaken) && (done != nil || err != nil) {
			return done, err
		}
	}
}

// decide reads the JobSet and returns the plan, with its record if it replaces the JobSet.
func (ch *change) decide(ctx context.Context) (*snapshot, *Plan, *record, error) {
	js, err := get(ctx, ch.client, ch.target)
	if err != nil {
		return nil, nil, nil, err
	}
	s, err := withJobs(ctx, ch.client, js)
	if err != nil {
		return nil, nil, nil, err
	}
	plan, err := ch.plan(ctx, s)
	if err != nil || !plan.replaces() {
		return s, plan, nil, err
	}
	rec, err := prepareReplacement(ctx, ch.client, s, plan, ch.opts)
	return s, plan, rec, err
}

func (ch *change) begin(ctx context.Context) (*made, error) {
	s, plan, rec, err := ch.decide(ctx)
	if err != nil {
		return nil, ch.unlessOvertaken(ctx, err)
	}
	done := &made{before: s, js: s.js, plan: plan}
	if ch.opts.DryRun != client.DryRunNone || plan.Method == MethodNone {
		return done, nil
	}
	asked := time.Now()
	if err := ch.opts.confirm(plan); err != nil {
		return nil, err
	}
	// Jobs may have finished or failed while a person was reading the plan.
	if time.Since(asked) > time.Second {
		uid := s.js.UID
		if s, done.plan, rec, err = ch.decide(ctx); err != nil {
			return nil, err
		}
		if done.before = s; s.js.UID != uid || !sameEffect(plan, done.plan) {
			return nil, changedMeanwhile(s.js)
		}
	}
	if rec == nil {
		done.js, err = ch.edit(ctx, s, done.plan)
		return done, err
	}
	held, err := saveRecord(ctx, ch.client, rec)
	if err != nil {
		return nil, err
	}
	return done, ch.replace(ctx, rec, held, done)
}

// unlessOvertaken drops an error that comes from reading the JobSet while another process was
// replacing it, so that the caller starts again.
func (ch *change) unlessOvertaken(ctx context.Context, err error) error {
	var refusal *RefusedError
	if !apierrors.IsNotFound(err) && !errors.As(err, &refusal) {
		return err
	}
	if rec, _ := readRecord(ctx, ch.client, ch.target); rec != nil {
		return errRecordTaken
	}
	if apierrors.IsNotFound(err) {
		if _, again := get(ctx, ch.client, ch.target); again == nil {
			return errRecordTaken
		}
	}
	return err
}

func sameEffect(a, b *Plan) bool {
	return a.Method == b.Method && a.From == b.From && a.To == b.To && slices.Equal(a.Stop, b.Stop)
}

func (ch *change) replace(ctx context.Context, rec *record, held *lease, done *made) error {
	r := replacement{client: ch.client, rec: rec, lease: held, report: ch.opts.report, mayBeDeleted: done.plan.Resumed}
	next, warnings, err := r.run(ctx)
	done.js = next
	done.plan.Warnings = append(done.plan.Warnings, warnings...)
	return err
}

// resume deals with a record that another process wrote. It returns nothing if this command's
// own change is still to be made.
func (ch *change) resume(ctx context.Context, saved *corev1.ConfigMap) (*made, error) {
	rec, err := parseRecord(saved)
	if err != nil {
		return nil, err
	}
	if ch.opts.DryRun == client.DryRunNone {
		if saved, err = awaitLease(ctx, ch.client, saved, rec, ch.opts.report); err != nil {
			return nil, err
		}
	}
	live, err := get(ctx, ch.client, ch.target)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	if live != nil && live.UID == rec.old.UID && live.DeletionTimestamp == nil && ch.opts.DryRun == client.DryRunNone {
		return nil, ch.abandon(ctx, saved, rec, live)
	}

	done, err := ch.remaining(ctx, rec, live)
	if err != nil || ch.opts.DryRun != client.DryRunNone {
		return done, err
	}
	if err := ch.opts.confirm(done.plan); err != nil {
		return nil, err
	}
	held, err := takeLease(ctx, ch.client, saved)
	if err != nil {
		return nil, err
	}
	if err := ch.replace(ctx, rec, held, done); err != nil || !ch.repeats(rec) {
		return nil, err
	}
	return done, nil
}

// remaining is the plan of an unfinished replacement. live is nil while there is no JobSet.
func (ch *change) remaining(ctx context.Context, rec *record, live *object) (*made, error) {
	s, err := withJobs(ctx, ch.client, rec.old)
	if err != nil {
		return nil, err
	}
	s.jobs = slices.DeleteFunc(slices.Concat(s.jobs, s.strays), func(job *batchv1.Job) bool { return rec.Jobs[job.UID] == "" && !rec.left(job) })
	s.sortJobs()
	plan := newPlan(rec.Method)
	plan.ReplicatedJob, plan.From, plan.To, plan.Resumed = rec.ReplicatedJob, rec.From, rec.To, true
	plan.divideJobs(s)
	if !ch.repeats(rec) {
		plan.warn("this finishes %s that was interrupted; the change you asked for is planned after it", rec.describe())
	}
	if live == nil {
		live = rec.old
	}
	return &made{before: s, js: live, plan: plan}, nil
}

// abandon undoes a replacement that never got to delete the JobSet. Its checks are stale,
// so the change is planned afresh.
func (ch *change) abandon(ctx context.Context, saved *corev1.ConfigMap, rec *record, live *object) error {
	held, err := takeLease(ctx, ch.client, saved)
	if err != nil {
		return err
	}
	patch := mergePatch(map[string]any{"metadata": map[string]any{
		"resourceVersion": live.ResourceVersion,
		"annotations":     map[string]string{annotationFence: timestamp()},
	}})
	holding := held.hold(ctx)
	err = ch.client.Retry(holding, func() error {
		_, err := client.Patch(holding, ch.client, jobSets, client.RefOf(live), types.MergePatchType, patch, client.PatchOptions{})
		return err
	})
	if err == nil {
		err = (&replacement{client: ch.client, rec: rec}).giveBack(holding)
	}
	if err == nil {
		return held.discard(ctx)
	}
	held.release(ctx)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return explainWebhook(err)
}

func waitEnded(err error, js *object, g goal) error {
	if errors.Is(err, errDeleted) {
		return err
	}
	return &UnfinishedError{Err: err, State: fmt.Sprintf("the change to JobSet %q was made, but not followed to its end", js.Name), Command: g.resume(js)}
}

func (o ChangeOptions) confirm(plan *Plan) error {
	if o.Confirm == nil {
		return nil
	}
	return o.Confirm(plan)
}

// conclude turns a change into its result, waiting for the goal unless told not to.
func (o ChangeOptions) conclude(ctx context.Context, c *client.Client, done *made, g goal) (*Result, error) {
	var result *Result
	switch {
	case o.DryRun != client.DryRunNone:
		result = newResult(done.js, OutcomePlanned)
	case o.NoWait:
		result = newResult(done.js, OutcomeAccepted)
	default:
		results, err := follow(ctx, c, []*object{done.js}, g, o.FollowOptions)
		if err != nil {
			return nil, waitEnded(err, done.js, g)
		}
		result = results[0]
	}
	result.Plan = done.plan
	return result, nil
}
