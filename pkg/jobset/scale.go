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
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/replace"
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
	Strategy                     model.Strategy
}

// Scale resizes a replicated job and waits until its Jobs and pods match.
//
// An unsafe change gives a [RefusedError]. Where the server does not take a new number of Jobs
// as an edit, the JobSet is replaced and gets a new UID; if that stops partway, the error is an
// [UnfinishedError] and the same call finishes it.
func Scale(ctx context.Context, c *client.Client, target model.Target, opts ScaleOptions) (*follow.Result, error) {
	if err := opts.request().Validate(); err != nil {
		return nil, err
	}
	sc := &scaler{client: c, opts: opts}
	done, err := (&change{client: c, target: target, opts: opts.ChangeOptions, makePlan: sc.plan, edit: sc.edit, repeats: sc.repeats}).run(ctx)
	if err != nil {
		return nil, err
	}
	return opts.conclude(ctx, c, done, scaledGoal(done))
}

func (o ScaleOptions) request() plan.Request {
	return plan.Request{
		ReplicatedJob: o.ReplicatedJob, Pods: o.Pods, Replicas: o.Replicas,
		CurrentPods: o.CurrentPods, CurrentReplicas: o.CurrentReplicas, Strategy: o.Strategy, Force: o.Force,
	}
}

type scaler struct {
	client *client.Client
	opts   ScaleOptions
}

func (sc *scaler) repeats(rec *model.Record) bool {
	named := sc.opts.ReplicatedJob == rec.ReplicatedJob || sc.opts.ReplicatedJob == "" && len(rec.Old.Spec.ReplicatedJobs) == 1
	return rec.ReplicatedJob != "" && named && sc.opts.request().Target(rec.From) == rec.To
}

func (sc *scaler) plan(ctx context.Context, s *model.Snapshot) (*plan.Plan, error) {
	// Plan for an edit first, so that the server is asked only about a change that makes sense.
	p, err := plan.Scale(s, sc.opts.request(), true)
	if p == nil || p.Method != model.MethodInPlace || p.From == p.To || err != nil && sc.opts.Pods != nil {
		return p, err
	}
	_, probeErr := sc.patch(ctx, s.JobSet, p, client.DryRunServer)
	switch {
	case model.Immutable(probeErr) && sc.opts.Replicas != nil:
		return plan.Scale(s, sc.opts.request(), false)
	case err != nil:
		return nil, err
	case model.Immutable(probeErr):
		return nil, model.Refuse(s.JobSet.Name, "this cluster cannot resize Jobs in place, which needs JobSet v0.12 or later with `featureGates: {ElasticJobSet: true}` in its controller's configuration", plan.RecreateHint)
	case probeErr != nil || sc.opts.DryRun == client.DryRunClient:
		return p, probeErr
	}
	return p, sc.tryJobs(ctx, s.JobSet, p)
}

func (sc *scaler) tryJobs(ctx context.Context, js *model.JobSet, p *plan.Plan) error {
	if js.ManagedElsewhere() || p.To.Replicas < p.From.Replicas {
		return nil
	}
	resized, err := model.Decode(replace.Successor(js, p.ReplicatedJob, p.To, nil))
	if err == nil {
		err = replace.TryJobs(ctx, sc.client, resized, p)
	}
	if model.Rejected(err) {
		return model.Refuse(js.Name, fmt.Sprintf("the Job API would not take that size, and the JobSet would stall (%s)", err), "choose another size")
	}
	return err
}

func (sc *scaler) patch(ctx context.Context, js *model.JobSet, p *plan.Plan, dryRun client.DryRun) (*model.JobSet, error) {
	rjob, position := js.ReplicatedJob(p.ReplicatedJob)
	base := fmt.Sprintf("/spec/replicatedJobs/%d", position)
	ops := []model.PatchOp{{Op: "add", Path: base + "/replicas", Value: p.To.Replicas}}
	if p.To.Pods != p.From.Pods {
		for _, field := range rjob.SizeFields() {
			ops = append(ops, model.PatchOp{Op: "add", Path: base + "/template/spec/" + field, Value: p.To.Pods})
		}
	}
	return model.EditSpec(ctx, sc.client, js, dryRun, ops, func(now *model.JobSet) bool {
		rjob, _ := now.ReplicatedJob(p.ReplicatedJob)
		return rjob != nil && rjob.Size() == p.To
	})
}

func (sc *scaler) edit(ctx context.Context, s *model.Snapshot, p *plan.Plan) (*model.JobSet, error) {
	js, err := sc.patch(ctx, s.JobSet, p, client.DryRunNone)
	if err != nil || len(p.Stop) == 0 {
		return js, err
	}
	// The controller never deletes a surplus Job.
	surplus := slices.DeleteFunc(slices.Clone(s.Jobs), func(job *batchv1.Job) bool { return !p.Stops(job) })
	if err := replace.DeleteJobs(ctx, sc.client, surplus); err != nil {
		return nil, fmt.Errorf("JobSet %q has its new size, but surplus Jobs still run; run the command again to remove them: %w", js.Name, err)
	}
	return js, nil
}

// scaledGoal is met when the Jobs and pods have the planned size.
func scaledGoal(done *applied) follow.Goal {
	p := done.plan
	return follow.Goal{
		Resume: model.ReadyCommand,
		Check: func(s *model.Snapshot) (follow.Outcome, model.Progress, error) {
			rjob, _ := s.JobSet.ReplicatedJob(p.ReplicatedJob)
			if rjob == nil || rjob.Size() != p.To {
				return "", model.Progress{}, fmt.Errorf("someone else has scaled %s since", p.ReplicatedJob)
			}
			c := s.Converge(p.ReplicatedJob)
			for _, job := range s.Current(rjob) {
				// The new size is meant to override one that was set by hand.
				if p.From.Pods != p.To.Pods && model.OverridesTemplate(rjob, job) {
					c.Stale++
				}
			}
			if p.Replaces() {
				// Every Job has changed hands, so all of them have to be accounted for.
				all := s.Converge("")
				c.Missing, c.Leaving = all.Missing, all.Leaving
			}
			c.Stopping += leftBehind(done, s)
			outcome, progress := follow.SettledOutcome(s, c)
			if outcome != "" && outcome != follow.OutcomeFailed && finishedAtOldSize(done, s) {
				return follow.OutcomeUnconfirmed, model.Progress{Message: "the Jobs finished before the new size reached them"}, nil
			}
			return outcome, progress, nil
		},
	}
}

// leftBehind counts the pods that still run for Jobs which the plan stops and which are gone. A Job
// controller with a stale cache, as after a restart of the API server, creates such pods.
func leftBehind(done *applied, s *model.Snapshot) (count int64) {
	present := sets.New[types.UID]()
	for _, job := range slices.Concat(s.Jobs, s.Strays) {
		present.Insert(job.UID)
	}
	for _, job := range done.before.Jobs {
		for _, pod := range s.Pods[job.UID] {
			if !present.Has(job.UID) && !podfacts.Ended(pod) && done.plan.Stops(job) {
				count++
			}
		}
	}
	return count
}

// finishedAtOldSize reports whether every Job that was to be resized finished at its old size.
func finishedAtOldSize(done *applied, s *model.Snapshot) bool {
	rjob, _ := s.JobSet.ReplicatedJob(done.plan.ReplicatedJob)
	running := slices.ContainsFunc(done.before.Current(rjob), func(job *batchv1.Job) bool { return !model.JobFinished(job) })
	now := s.Current(rjob)
	return running && done.plan.From.Pods != done.plan.To.Pods && len(now) > 0 &&
		!slices.ContainsFunc(now, func(job *batchv1.Job) bool { return model.JobPods(job) == done.plan.To.Pods })
}
