package jobset

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// Strategy says what may happen to running Jobs when a size changes.
type Strategy string

const (
	// KeepRunning leaves alone every pod that the new size has a place for. It is the default.
	KeepRunning Strategy = "keep-running"
	// Recreate starts every Job again.
	Recreate Strategy = "recreate"
)

// ScaleOptions say what Scale changes. Exactly one of Pods and Replicas is set.
type ScaleOptions struct {
	ChangeOptions
	// ReplicatedJob may be empty if there is only one.
	ReplicatedJob string
	// Pods is the new number of pods in each Job, and Replicas the new number of Jobs.
	Pods, Replicas *int32
	// CurrentPods and CurrentReplicas are preconditions.
	CurrentPods, CurrentReplicas *int32
	Strategy                     Strategy
}

// Scale resizes a replicated job and waits until its Jobs and pods match.
//
// An unsafe change gives a [RefusedError]. Where the server does not take a new number of Jobs
// as an edit, the JobSet is replaced and gets a new UID; if that stops partway, the error is an
// [UnfinishedError] and the same call finishes it.
func Scale(ctx context.Context, c *client.Client, target Target, opts ScaleOptions) (*Result, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	sc := &scaler{client: c, opts: opts}
	done, err := (&change{client: c, target: target, opts: opts.ChangeOptions, plan: sc.plan, edit: sc.edit, repeats: sc.repeats}).run(ctx)
	if err != nil {
		return nil, err
	}
	return opts.conclude(ctx, c, done, scaledGoal(done))
}

type scaler struct {
	client *client.Client
	opts   ScaleOptions
}

func (sc *scaler) repeats(rec *record) bool {
	named := sc.opts.ReplicatedJob == rec.ReplicatedJob || sc.opts.ReplicatedJob == "" && len(rec.old.Spec.ReplicatedJobs) == 1
	return rec.ReplicatedJob != "" && named && sc.opts.target(rec.From) == rec.To
}

func (sc *scaler) plan(ctx context.Context, s *snapshot) (*Plan, error) {
	// Plan for an edit first, so that the server is asked only about a change that makes sense.
	plan, err := planScale(s, sc.opts, true)
	if plan == nil || plan.Method != MethodInPlace || plan.From == plan.To || err != nil && sc.opts.Pods != nil {
		return plan, err
	}
	_, probeErr := sc.patch(ctx, s.js, plan, client.DryRunServer)
	switch {
	case immutable(probeErr) && sc.opts.Replicas != nil:
		return planScale(s, sc.opts, false)
	case err != nil:
		return nil, err
	case immutable(probeErr):
		return nil, refuse(s.js.Name, "this cluster cannot resize Jobs in place, which needs JobSet v0.12 or later with `featureGates: {ElasticJobSet: true}` in its controller's configuration", recreateHint)
	case probeErr != nil || sc.opts.DryRun == client.DryRunClient:
		return plan, probeErr
	}
	return plan, sc.tryJobs(ctx, s.js, plan)
}

func (sc *scaler) tryJobs(ctx context.Context, js *object, plan *Plan) error {
	if js.managedElsewhere() || plan.To.Replicas < plan.From.Replicas {
		return nil
	}
	resized, err := decode(successor(js, plan.ReplicatedJob, plan.To, nil))
	if err == nil {
		err = tryJobs(ctx, sc.client, resized, plan)
	}
	if rejected(err) {
		return refuse(js.Name, fmt.Sprintf("the Job API would not take that size, and the JobSet would stall (%s)", err), "choose another size")
	}
	return err
}

func (sc *scaler) patch(ctx context.Context, js *object, plan *Plan, dryRun client.DryRun) (*object, error) {
	rjob, position := js.replicatedJob(plan.ReplicatedJob)
	base := fmt.Sprintf("/spec/replicatedJobs/%d", position)
	ops := []patchOp{{Op: "add", Path: base + "/replicas", Value: plan.To.Replicas}}
	if plan.To.Pods != plan.From.Pods {
		for _, field := range rjob.sizeFields() {
			ops = append(ops, patchOp{Op: "add", Path: base + "/template/spec/" + field, Value: plan.To.Pods})
		}
	}
	return editSpec(ctx, sc.client, js, dryRun, ops, func(now *object) bool {
		rjob, _ := now.replicatedJob(plan.ReplicatedJob)
		return rjob != nil && rjob.size() == plan.To
	})
}

func (sc *scaler) edit(ctx context.Context, s *snapshot, plan *Plan) (*object, error) {
	js, err := sc.patch(ctx, s.js, plan, client.DryRunNone)
	if err != nil || len(plan.Stop) == 0 {
		return js, err
	}
	// The controller never deletes a surplus Job.
	surplus := slices.DeleteFunc(slices.Clone(s.jobs), func(job *batchv1.Job) bool { return !plan.stops(job) })
	if err := deleteJobs(ctx, sc.client, surplus); err != nil {
		return nil, fmt.Errorf("JobSet %q has its new size, but surplus Jobs still run; run the command again to remove them: %w", js.Name, err)
	}
	return js, nil
}

// scaledGoal is met when the Jobs and pods have the planned size.
func scaledGoal(done *made) goal {
	plan := done.plan
	return goal{
		resume: readyCommand,
		check: func(s *snapshot) (Outcome, Progress, error) {
			rjob, _ := s.js.replicatedJob(plan.ReplicatedJob)
			if rjob == nil || rjob.size() != plan.To {
				return "", Progress{}, fmt.Errorf("someone else has scaled %s since", plan.ReplicatedJob)
			}
			c := s.converge(plan.ReplicatedJob)
			for _, job := range s.current(rjob) {
				// The new size is meant to override one that was set by hand.
				if plan.From.Pods != plan.To.Pods && overridesTemplate(rjob, job) {
					c.stale++
				}
			}
			if plan.replaces() {
				// Every Job has changed hands, so all of them have to be accounted for.
				all := s.converge("")
				c.missing, c.leaving = all.missing, all.leaving
			}
			c.stopping += leftBehind(done, s)
			outcome, progress := s.settledOutcome(c)
			if outcome != "" && outcome != OutcomeFailed && outran(done, s) {
				return OutcomeUnconfirmed, Progress{Message: "the Jobs finished before the new size reached them"}, nil
			}
			return outcome, progress, nil
		},
	}
}

// leftBehind counts the pods that still run for Jobs which the plan stops and which are gone. A Job
// controller with a stale cache, as after a restart of the API server, creates such pods.
func leftBehind(done *made, s *snapshot) (count int64) {
	present := sets.New[types.UID]()
	for _, job := range slices.Concat(s.jobs, s.strays) {
		present.Insert(job.UID)
	}
	for _, job := range done.before.jobs {
		for _, pod := range s.pods[job.UID] {
			if !present.Has(job.UID) && !podfacts.Ended(pod) && done.plan.stops(job) {
				count++
			}
		}
	}
	return count
}

// outran reports whether every Job that was to be resized finished at its old size.
func outran(done *made, s *snapshot) bool {
	rjob, _ := s.js.replicatedJob(done.plan.ReplicatedJob)
	running := slices.ContainsFunc(done.before.current(rjob), func(job *batchv1.Job) bool { return !jobFinished(job) })
	now := s.current(rjob)
	return running && done.plan.From.Pods != done.plan.To.Pods && len(now) > 0 &&
		!slices.ContainsFunc(now, func(job *batchv1.Job) bool { return jobPods(job) == done.plan.To.Pods })
}
