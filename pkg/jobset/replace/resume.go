package replace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

// Interrupted is a replacement that another process has left.
type Interrupted struct {
	// Record may be acted on only if Check finds no fault. Otherwise it is just what the ConfigMap says.
	Record *model.Record
	// Live is the JobSet of that name, or nil while there is none.
	Live *model.JobSet
	// Left holds the Jobs of the old JobSet.
	Left *model.Snapshot

	client *client.Client
	saved  *corev1.ConfigMap
	key    key
	opts   Options
	// unopened is why a sealed record could not be opened.
	unopened error
}

// Find returns the unfinished replacement of a JobSet, or nil. Unless it is a dry run, it first waits
// for the lease to run out, and returns ErrRecordTaken if the holder finishes meanwhile.
func Find(ctx context.Context, c *client.Client, target model.Target, opts Options) (*Interrupted, error) {
	saved, err := client.Get(ctx, c, client.ConfigMaps, target.Namespace, model.RecordName(target.Name))
	// Who may not read records cannot replace anything, but may still edit or delete the JobSet.
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return open(ctx, c, saved, opts)
}

func open(ctx context.Context, c *client.Client, saved *corev1.ConfigMap, opts Options) (*Interrupted, error) {
	rec, err := model.ParseRecord(saved)
	if err != nil {
		return nil, err
	}
	if opts.DryRun == client.DryRunNone {
		if saved, err = awaitLease(ctx, c, saved, rec, opts.Report); err != nil {
			return nil, err
		}
	}
	in := &Interrupted{Record: rec, client: c, saved: saved, opts: opts}
	in.Live, err = model.Get(ctx, c, rec.Old.Target())
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	s, err := model.WithJobs(ctx, c, rec.Old)
	if err != nil {
		return nil, err
	}
	if rec.Version > 1 {
		if err := in.unseal(ctx, s); err != nil {
			return nil, err
		}
	}
	jobs := slices.DeleteFunc(slices.Concat(s.Jobs, s.Strays), func(job *batchv1.Job) bool {
		return in.Record.Jobs[job.UID] == "" && !in.Record.Left(job)
	})
	in.Left = &model.Snapshot{JobSet: in.Record.Old, Jobs: jobs}
	in.Left.SortJobs()
	return in, nil
}

func (in *Interrupted) unseal(ctx context.Context, s *model.Snapshot) error {
	opened, k, err := in.findKey(ctx, s)
	switch {
	case opened != nil:
		in.Record, in.key = opened, k
		return nil
	case apierrors.IsForbidden(err):
		in.unopened = fmt.Errorf("no Job has its key, and you may not get Secret %s, which may", secretName(client.RefOf(in.saved)))
	case err != nil:
		return err
	default:
		in.unopened = errors.New("it was altered or not written by this plugin, or the Jobs that had its key were deleted")
	}
	in.Record.Jobs, in.Record.Dependents = nil, nil
	return nil
}

// JobSet is the live JobSet or, while there is none, the saved one.
func (in *Interrupted) JobSet() *model.JobSet { return cmp.Or(in.Live, in.Record.Old) }

// Begun reports whether the old JobSet was deleted, so that the replacement can only go forward.
func (in *Interrupted) Begun() bool {
	return in.Live == nil || in.Live.UID != in.Record.Old.UID || in.Live.DeletionTimestamp != nil
}

// Check refuses a record that the cluster does not bear out.
func (in *Interrupted) Check(p *plan.Plan) error {
	js, name := in.Record.Old, in.saved.Name
	if in.unopened != nil && in.Begun() {
		giveUp := js.Command("delete")
		if in.Live != nil {
			giveUp = js.Kubectl("delete", "configmap", name)
		}
		return model.Refuse(js.Name, fmt.Sprintf("the copy in ConfigMap %s cannot be opened: %s", name, in.unopened),
			fmt.Sprintf("nothing is created from it; give the change up with `%s`", giveUp))
	}
	if in.Record.Version > 1 {
		return nil
	}
	doubt := unprovenDependent(in.Record, in.JobSet())
	if in.Begun() && (in.Live == nil || !in.Live.Succeeds(js)) {
		jobs := in.Left.Jobs
		doubt = cmp.Or(unprovenTemplate(in.Record, jobs), unprovenClaim(js, jobs), replacesSealed(jobs), doubt)
	}
	if doubt != "" {
		p.Discourage(fmt.Sprintf("anyone who writes ConfigMaps could have written the record in %s, and %s", name, doubt),
			fmt.Sprintf("read it with `%s`, and pass --force if it is yours", js.Kubectl("get", "configmap", name, "-o", "yaml")))
	}
	return p.Enforce(js.Name, in.opts.Force)
}

func (in *Interrupted) take(ctx context.Context) (*replacement, error) {
	held, err := takeLease(ctx, in.client, in.saved)
	return &replacement{client: in.client, rec: in.Record, key: in.key, lease: held, opts: in.opts, mayBeDeleted: true}, err
}

func (in *Interrupted) checkAndTake(ctx context.Context) (*replacement, error) {
	if err := in.Check(plan.New(in.Record.Method)); err != nil {
		return nil, err
	}
	return in.take(ctx)
}

// Finish takes the steps that are left of a replacement that has begun.
func (in *Interrupted) Finish(ctx context.Context) (Replaced, error) {
	r, err := in.checkAndTake(ctx)
	if err != nil {
		return Replaced{}, err
	}
	return r.run(ctx)
}

// annotationFence is written to move a JobSet's resourceVersion. A delete request that a dead
// process left in flight names the old version, and can then no longer succeed.
const annotationFence = "kubectl-trio.io/replacement-abandoned-at"

// Abandon undoes a replacement that has not begun. Its checks are stale, so the caller plans afresh.
func (in *Interrupted) Abandon(ctx context.Context) error {
	r, err := in.checkAndTake(ctx)
	if err != nil {
		return err
	}
	held := r.lease.keepRenewing(ctx)
	fence := map[string]any{"metadata": map[string]any{
		"resourceVersion": in.Live.ResourceVersion,
		"annotations":     map[string]string{annotationFence: timestamp()},
	}}
	_, err = model.Merge(held, in.client, in.Live, fence, client.PatchOptions{})
	if err == nil {
		err = r.giveBack(held)
	}
	if err == nil {
		return r.lease.discard(ctx)
	}
	r.lease.release(ctx)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return model.ExplainWebhook(ctx, in.client, err)
}

// GiveUp deletes the record, and what the old JobSet has left without an owner. The JobSet of that
// name, if there is one, is the caller's to delete.
func (in *Interrupted) GiveUp(ctx context.Context) error {
	r, err := in.take(ctx)
	if err != nil {
		return err
	}
	held := r.lease.keepRenewing(ctx)
	err = DeleteJobs(held, in.client, r.left(in.Left.Jobs))
	if err == nil && in.Record.HasWorkloads {
		err = queueing.RemoveWorkloads(held, in.client, in.Record.Old)
	}
	if err == nil {
		// The collector deletes what has lost its last owner, and keeps what has another.
		err = r.adoptDependents(held, in.JobSet(), in.Dependents())
	}
	if err != nil {
		r.lease.release(ctx)
		return err
	}
	return r.lease.discard(ctx)
}

// Dependents are what the old JobSet is proven to have owned besides its Jobs.
func (in *Interrupted) Dependents() []model.Dependent {
	if in.Record.Version > 1 {
		return in.Record.Dependents
	}
	proven := in.Live != nil || len(in.Left.Jobs) > 0 && unprovenClaim(in.Record.Old, in.Left.Jobs) == ""
	if !proven || unprovenDependent(in.Record, in.JobSet()) != "" {
		return nil
	}
	return in.Record.Dependents
}
