package jobset

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/capacity"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/replace"
)

// ScaleOptions say what Scale changes. Exactly one of Pods, PodsBy, MaxPods and Replicas is set.
type ScaleOptions struct {
	ChangeOptions
	// ReplicatedJob may be empty if there is only one.
	ReplicatedJob string
	// Pods is the new number of pods in each Job, and Replicas the new number of Jobs.
	Pods, Replicas *int32
	// PodsBy is added to the number of pods in each Job.
	PodsBy *int32
	// MaxPods asks for the largest number of pods in each Job that can be scheduled now.
	MaxPods bool
	// CurrentPods and CurrentReplicas are preconditions.
	CurrentPods, CurrentReplicas *int32
	Strategy                     model.Strategy
}

// Scale resizes a replicated job and waits until its Jobs and pods match. A JobSet that Kueue has
// admitted is followed until it is admitted again.
//
// An unsafe change gives a [model.RefusedError]. Where the server does not take a new number of
// Jobs as an edit, the JobSet is replaced and gets a new UID; if that stops partway, the error is a
// [model.UnfinishedError] and the same call finishes it.
func Scale(ctx context.Context, c *client.Client, target model.Target, opts ScaleOptions) (*follow.Result, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	ch := &change{client: c, target: target, opts: opts.ChangeOptions, op: &scaler{client: c, opts: opts}}
	done, err := ch.run(ctx)
	if err != nil {
		return nil, err
	}
	return opts.conclude(ctx, c, done, scaledGoal(done), done.js.ReadyCommand())
}

func (o ScaleOptions) validate() error {
	sizes := []bool{o.Pods != nil, o.PodsBy != nil, o.MaxPods, o.Replicas != nil}
	switch {
	case len(slices.DeleteFunc(sizes, func(set bool) bool { return !set })) != 1:
		return errors.New("exactly one of Pods, PodsBy, MaxPods and Replicas must be set")
	case o.Pods != nil && *o.Pods < 1:
		return errors.New("a Job needs at least 1 pod; to stop every pod, suspend the JobSet")
	case o.Replicas != nil && *o.Replicas < 0:
		return errors.New("the number of Jobs cannot be negative")
	case o.Strategy != "" && o.Strategy != model.KeepRunning && o.Strategy != model.Recreate:
		return fmt.Errorf("unknown strategy %q", o.Strategy)
	}
	return nil
}

type scaler struct {
	client *client.Client
	opts   ScaleOptions
	// largest is found once, so that the size which is made is the one that was shown.
	largest *capacity.Limit
}

func (sc *scaler) repeats(rec *model.Record) bool {
	o := sc.opts
	named := o.ReplicatedJob == rec.ReplicatedJob || o.ReplicatedJob == "" && len(rec.Old.Spec.ReplicatedJobs) == 1
	pods := ptr.Deref(o.Pods, rec.From.Pods+ptr.Deref(o.PodsBy, 0))
	asked := model.Size{Replicas: ptr.Deref(o.Replicas, rec.From.Replicas), Pods: pods}
	return rec.ReplicatedJob != "" && named && asked == rec.To
}

// request turns the options into a plain size.
func (sc *scaler) request(ctx context.Context, s *model.Snapshot, q queueing.State) (plan.Request, error) {
	o := sc.opts
	request := plan.Request{
		ReplicatedJob: o.ReplicatedJob, Pods: o.Pods, Replicas: o.Replicas,
		CurrentPods: o.CurrentPods, CurrentReplicas: o.CurrentReplicas, Strategy: o.Strategy, Force: o.Force,
	}
	rjob, err := model.ChooseReplicatedJob(s.JobSet, o.ReplicatedJob)
	if err != nil {
		return request, err
	}
	from := rjob.PodCount()
	// The command that finishes an interrupted resize is the same one, with the same start in mind.
	if before, interrupted := q.PodsBefore(); interrupted {
		if int64(from) == int64(before)+int64(ptr.Deref(o.PodsBy, 0)) {
			from = before
		}
		if ptr.Equal(o.CurrentPods, &before) {
			request.CurrentPods = nil
		}
	}
	switch {
	case o.PodsBy != nil:
		pods := int64(from) + int64(*o.PodsBy)
		if pods < 1 {
			reason := fmt.Sprintf("%s has %s per Job, and a Job needs at least 1", rjob.Name, text.Count(from, "pod"))
			wayOut := fmt.Sprintf("to stop every pod, use `%s`", s.JobSet.Command("suspend"))
			return request, model.Refuse(s.JobSet.Name, reason, wayOut)
		}
		request.Pods = new(int32(min(pods, math.MaxInt32)))
	case o.MaxPods:
		if err := sc.findLargest(ctx, s, q, rjob); err != nil {
			return request, err
		}
		request.Pods = &sc.largest.Pods
	}
	return request, nil
}

func (sc *scaler) findLargest(ctx context.Context, s *model.Snapshot, q queueing.State, rjob *model.ReplicatedJob) error {
	if sc.largest != nil {
		return nil
	}
	cluster, err := capacity.Read(ctx, sc.client, s.JobSet)
	if err != nil {
		return err
	}
	cluster.Queue = q
	if sc.opts.Strategy == model.Recreate {
		s = &model.Snapshot{JobSet: s.JobSet}
	}
	largest := cluster.Largest(s, rjob)
	if largest.Pods < 1 {
		reason := fmt.Sprintf("not even 1 pod per Job of %s can be scheduled now: %s", rjob.Name, largest.By)
		return model.Refuse(s.JobSet.Name, reason, "try again when there is room, or name a size and let it wait")
	}
	sc.largest = &largest
	return nil
}

func (sc *scaler) plan(ctx context.Context, s *model.Snapshot, q queueing.State) (*plan.Plan, error) {
	request, err := sc.request(ctx, s, q)
	if err != nil {
		return nil, err
	}
	p, err := sc.planRequest(ctx, s, request, q)
	if err == nil && sc.largest != nil {
		p.LimitedBy = sc.largest.By
		if len(sc.largest.Unchecked) > 0 {
			p.Warn("the largest size takes no account of %s", strings.Join(sc.largest.Unchecked, ", "))
		}
	}
	return p, err
}

func (sc *scaler) planRequest(ctx context.Context, s *model.Snapshot, request plan.Request, q queueing.State) (*plan.Plan, error) {
	// Plan for an edit first, so that the server is asked only about a change that makes sense.
	p, err := plan.Scale(s, request, plan.Cluster{Editable: true, Queue: q})
	if p == nil || p.Method != model.MethodInPlace || p.From == p.To || err != nil && request.Pods != nil {
		return p, err
	}
	_, probeErr := patchSize(ctx, sc.client, s.JobSet, p, client.DryRunServer)
	switch {
	case model.Immutable(probeErr) && request.Replicas != nil:
		return plan.Scale(s, request, plan.Cluster{Queue: q})
	case err != nil:
		return nil, err
	case model.Immutable(probeErr):
		return nil, model.Refuse(s.JobSet.Name, notElastic, plan.RecreateHint)
	case probeErr != nil || sc.opts.DryRun == client.DryRunClient:
		return p, probeErr
	}
	return p, sc.tryJobs(ctx, s.JobSet, p)
}

const notElastic = "this cluster cannot resize Jobs in place, which needs JobSet v0.12 or later " +
	"with `featureGates: {ElasticJobSet: true}` in its controller's configuration"

func (sc *scaler) tryJobs(ctx context.Context, js *model.JobSet, p *plan.Plan) error {
	if js.ManagedElsewhere() || p.To.Replicas < p.From.Replicas {
		return nil
	}
	resized, err := model.Decode(replace.Successor(js, p.ReplicatedJob, p.To, nil))
	if err == nil {
		err = replace.TryJobs(ctx, sc.client, resized, p)
	}
	if model.Rejected(err) {
		reason := fmt.Sprintf("the Job API would not take that size, and the JobSet would stall (%s)", err)
		return model.Refuse(js.Name, reason, "choose another size")
	}
	return err
}

func patchSize(ctx context.Context, c *client.Client, js *model.JobSet, p *plan.Plan, dryRun client.DryRun) (*model.JobSet, error) {
	base := fmt.Sprintf("/spec/replicatedJobs/%d", js.Position(p.ReplicatedJob))
	ops := []model.PatchOp{{Op: "add", Path: base + "/replicas", Value: p.To.Replicas}}
	if p.To.Pods != p.From.Pods {
		for _, field := range js.ReplicatedJob(p.ReplicatedJob).SizeFields() {
			ops = append(ops, model.PatchOp{Op: "add", Path: base + "/template/spec/" + field, Value: p.To.Pods})
		}
	}
	if p.From != p.To {
		resize := model.Resize{Time: c.Now(), ReplicatedJob: p.ReplicatedJob, From: p.From, To: p.To}
		ops = append(ops, js.Annotate(model.AnnotationResizes, js.NoteResize(resize))...)
	}
	return model.EditSpec(ctx, c, js, dryRun, ops, func(now *model.JobSet) bool {
		rjob := now.ReplicatedJob(p.ReplicatedJob)
		return rjob != nil && rjob.Size() == p.To
	})
}

func (sc *scaler) edit(ctx context.Context, d *decision) (*model.JobSet, error) {
	js, err := patchSize(ctx, sc.client, d.before.JobSet, d.plan, client.DryRunNone)
	if err != nil {
		return nil, err
	}
	// The controller never deletes a surplus Job.
	if err := replace.DeleteJobs(ctx, sc.client, d.stoppedJobs()); err != nil {
		return nil, fmt.Errorf("JobSet %q has its new size, but surplus Jobs still run; run the command again to remove them: %w",
			js.Name, err)
	}
	return js, nil
}
