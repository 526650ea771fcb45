package jobset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/autoscale"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/capacity"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

// AutoscaleOptions say how Autoscale resizes a replicated job.
type AutoscaleOptions struct {
	follow.Options
	// ReplicatedJob may be empty if there is only one.
	ReplicatedJob string
	// Min and Max bound the number of pods in each Job.
	Min, Max int32
	// Cooldown is how long room must stay free before it is used. Zero is autoscale.DefaultCooldown.
	Cooldown time.Duration
	// MayRequeue allows resizes for which Kueue stops every pod.
	MayRequeue bool
	// ConfirmRequeue is asked at the start, with the reason, if every growth would be such a one
	// and MayRequeue is not set. Its error ends the operation.
	ConfirmRequeue func(reason string) error
	// Decided is told of each decision, and Warn of each warning, perhaps many times. They may run
	// at the same time as Progress.
	Decided func(plan.Decision)
	Warn    func(string)
}

// Autoscale keeps the pods per Job of a replicated job at what can be scheduled, until the JobSet
// ends. It resizes as [Scale] does, and forces nothing. The result is that of [Wait], with the decisions.
func Autoscale(ctx context.Context, c *client.Client, target model.Target, opts AutoscaleOptions) (*follow.Result, error) {
	if opts.Min < 1 || opts.Max < opts.Min || opts.Cooldown < 0 {
		return nil, errors.New("autoscaling needs 1 <= Min <= Max, and a Cooldown that is not negative")
	}
	js, err := model.GetUnlessReplacing(ctx, c, target)
	if err != nil {
		return nil, err
	}
	if opts.Warn == nil {
		opts.Warn = func(string) {}
	}
	a := &autoscaler{client: c, opts: opts, js: js}
	a.policy = autoscale.Policy{Min: opts.Min, Max: opts.Max, Cooldown: cmp.Or(opts.Cooldown, autoscale.DefaultCooldown)}
	if err := a.prepare(ctx); err != nil {
		return nil, err
	}

	following, stopFollowing := context.WithCancelCause(ctx)
	defer stopFollowing(nil)
	resizing, stopResizing := context.WithCancel(ctx)
	var resizer sync.WaitGroup
	resizer.Go(func() {
		if err := a.run(resizing); err != nil && resizing.Err() == nil {
			stopFollowing(err)
		}
	})
	// Pods that no node can take are this command's to deal with, not a reason to give up.
	opts.KeepWaiting = true
	results, err := Wait(following, c, []client.Ref{client.RefOf(js)}, WaitOptions{Options: opts.Options})
	stopResizing()
	resizer.Wait()
	switch {
	case a.unfinished != nil:
		return nil, a.unfinished
	case err == nil:
		results[0].Decisions = a.decisions
		return results[0], nil
	case errors.Is(err, follow.ErrDeleted):
		return nil, err
	}
	again := js.Command("autoscale", "-r", a.opts.ReplicatedJob, "--min", fmt.Sprint(opts.Min), "--max", fmt.Sprint(opts.Max),
		"--cooldown", a.policy.Cooldown.String())
	state := fmt.Sprintf("JobSet %q runs on at its last size", js.Name)
	return nil, &model.UnfinishedError{Err: cmp.Or(context.Cause(following), err), State: state, Command: again}
}

type autoscaler struct {
	client *client.Client
	opts   AutoscaleOptions
	policy autoscale.Policy
	// js is the JobSet as it was last seen.
	js *model.JobSet

	decisions []plan.Decision
	// unfinished is a resize that was cut short and needs a person.
	unfinished error
}

// prepare refuses at once what would otherwise be refused at the first decision, hours later.
func (a *autoscaler) prepare(ctx context.Context) error {
	js := a.js
	rjob, err := model.ChooseReplicatedJob(js, a.opts.ReplicatedJob)
	if err != nil {
		return err
	}
	a.opts.ReplicatedJob = rjob.Name
	if js.Finished() {
		return nil
	}
	if err := plan.Autoscale(js, rjob); err != nil {
		return err
	}
	probe := &plan.Plan{ReplicatedJob: rjob.Name, From: rjob.Size(), To: rjob.Size()}
	probe.To.Pods++
	_, err = patchSize(ctx, a.client, js, probe, client.DryRunServer)
	if model.Immutable(err) {
		return model.Refuse(js.Name, notElastic, "switch that on, or scale it by hand with --strategy recreate")
	}
	// A refusal here only says that the JobSet has just changed.
	if _, changed := errors.AsType[*model.RefusedError](err); err != nil && !changed {
		return err
	}
	q, err := queueing.ReadOrAwait(ctx, a.client, js)
	if err != nil || !q.Managed || q.GatesGrowth(rjob) || a.opts.MayRequeue {
		return err
	}
	if a.opts.ConfirmRequeue == nil {
		return errRequeueNotAllowed
	}
	a.opts.MayRequeue = true
	return a.opts.ConfirmRequeue(plan.WhyPodsStop(q, rjob))
}

var errRequeueNotAllowed = errors.New(
	"every pod would stop for Kueue to admit the new size, which was not agreed to; pass --yes to allow that")

func (a *autoscaler) run(ctx context.Context) error {
	if a.js.Finished() {
		return nil
	}
	observer := capacity.Observe(ctx, a.client, a.js)
	defer observer.Stop()
	stopReminding := queueing.KeepReminding(ctx, a.client, a.js)
	defer stopReminding()
	// Each look weighs every pod of the cluster, and under Kueue takes a few requests.
	interval := min(a.policy.Cooldown/4, 10*time.Second)
	var lookedAt time.Time
	err := observer.Until(ctx, func() (bool, error) {
		if time.Since(lookedAt) < interval {
			return false, nil
		}
		err := a.step(ctx, observer)
		lookedAt = time.Now()
		if client.IsTransient(err) {
			return false, nil
		}
		return false, err
	})
	return capacity.Explain(err)
}

func (a *autoscaler) step(ctx context.Context, observer *capacity.Observer) error {
	s, cluster, err := observer.Look(ctx)
	if s == nil || err != nil {
		return err
	}
	// A namesake is for the wait to report.
	if s.JobSet.UID != a.js.UID && !s.JobSet.Succeeds(a.js) {
		return nil
	}
	a.js = s.JobSet
	rjob, err := model.ChooseReplicatedJob(a.js, a.opts.ReplicatedJob)
	if err != nil {
		return err
	}
	look := autoscale.LookAt(s, rjob, cluster, time.Now())
	for _, unchecked := range look.Fits.Unchecked {
		a.opts.Warn("the free room takes no account of " + unchecked)
	}
	if step, due := a.policy.Next(look); due {
		return a.take(ctx, look, step)
	}
	return nil
}

func (a *autoscaler) take(ctx context.Context, look autoscale.Look, step autoscale.Step) error {
	confirm := func(p *plan.Plan) error {
		switch {
		case p.Replaces():
			return errors.New("a replacement by another command is unfinished")
		case p.NeedsConsent() && !a.opts.MayRequeue:
			return errRequeueNotAllowed
		}
		for _, warning := range p.Warnings {
			a.opts.Warn(warning)
		}
		return nil
	}
	_, err := Scale(ctx, a.client, a.js.Target(), ScaleOptions{
		ChangeOptions: ChangeOptions{NoWait: true, Confirm: confirm},
		ReplicatedJob: a.opts.ReplicatedJob, Pods: &step.To, CurrentPods: &look.Size,
	})
	if _, unfinished := errors.AsType[*model.UnfinishedError](err); unfinished {
		a.unfinished = err
		return errors.New("a resize is unfinished")
	}
	if err != nil && (ctx.Err() != nil || model.DeniedByRBAC(err)) {
		return err
	}
	decision := plan.Decision{Time: a.client.Now().UTC().Truncate(time.Second), From: look.Size, To: step.To, Reason: step.Reason}
	look.Now = time.Now()
	if err == nil {
		a.policy.Applied(look, step)
	} else {
		a.policy.Refused(look.Now)
		decision.Refusal = err.Error()
	}
	a.record(decision)
	return nil
}

// record leaves out a refusal that only repeats the last.
func (a *autoscaler) record(d plan.Decision) {
	n := len(a.decisions)
	if n > 0 && d.Refusal != "" && a.decisions[n-1].Refusal == d.Refusal {
		return
	}
	a.decisions = append(a.decisions, d)
	if a.opts.Decided != nil {
		a.opts.Decided(d)
	}
}
