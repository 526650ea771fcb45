package replace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Replacement swaps a JobSet for a new one. Every step can be repeated, and finds out from the
// cluster what is left for it to do:
//
//  1. take the JobSet's Jobs and Service out of its ownership, and delete it
//  2. for MethodRecreate, delete the Jobs
//  3. create the new JobSet, or the old one again if the new one is rejected
//  4. write back the restart counts, by which the controller judges the Jobs
//  5. make the new JobSet the owner of the Jobs that it has a place for
//  6. delete the other Jobs, last, so that putting the old JobSet back loses none
//  7. delete the record
type Replacement struct {
	Client *client.Client
	Rec    *model.Record
	Lease  *Lease
	Report func(model.Progress)
	// disowned is set once the old JobSet owns nothing that is to stay.
	disowned bool
	// MayBeDeleted is set once this process, or the one that it follows, has asked for the old JobSet's deletion.
	MayBeDeleted bool
	// rejection is why the new JobSet was not admitted.
	rejection error
}

// Run returns the new JobSet, and warnings about what did not go as planned.
func (r *Replacement) Run(ctx context.Context) (*model.JobSet, []string, error) {
	held := r.Lease.hold(ctx)
	next, warnings, err := r.steps(held)
	var untouched *untouchedError
	switch {
	case errors.As(err, &untouched):
		return nil, nil, errors.Join(untouched.err, r.Lease.discard(ctx))
	case err == nil:
		err = r.Lease.discard(ctx)
	case held.Err() != nil && ctx.Err() == nil:
		err = context.Cause(held)
	}
	if err != nil {
		r.Lease.release(ctx)
		return nil, nil, &model.UnfinishedError{Err: err, Command: r.Rec.Command(),
			State: fmt.Sprintf("the change to JobSet %q is unfinished; it is saved in ConfigMap %s", r.Rec.Old.Name, r.Lease.ref.Name)}
	}
	if rjob, _ := next.ReplicatedJob(r.Rec.ReplicatedJob); rjob != nil && rjob.Size() != r.Rec.To {
		putBack := fmt.Sprintf("the new JobSet %q was rejected, so the old one was put back with %s", next.Name, rjob.Size())
		if r.rejection == nil {
			return nil, nil, errors.New(putBack)
		}
		return nil, nil, fmt.Errorf("%s: %w", putBack, r.rejection)
	}
	return next, warnings, nil
}

// untouchedError ends a replacement that leaves nothing to finish.
type untouchedError struct{ err error }

func (e *untouchedError) Error() string { return e.err.Error() }

func (r *Replacement) steps(ctx context.Context) (*model.JobSet, []string, error) {
	next, err := r.removeOld(ctx)
	if err != nil {
		return nil, nil, err
	}
	if next == nil {
		if r.Rec.Method == model.MethodRecreate {
			if err := r.clearJobs(ctx); err != nil {
				return nil, nil, err
			}
		}
		if next, err = r.createNew(ctx); err != nil {
			return nil, nil, err
		}
	}
	warnings, err := r.handOver(ctx, next)
	return next, warnings, err
}

// removeOld returns once the old JobSet is gone, with its successor if that exists already.
func (r *Replacement) removeOld(ctx context.Context) (*model.JobSet, error) {
	for {
		live, err := model.Get(ctx, r.Client, r.Rec.Old.Target())
		going := apierrors.IsNotFound(err) || err == nil && live.UID == r.Rec.Old.UID && live.DeletionTimestamp != nil
		switch {
		case going && !r.MayBeDeleted:
			// Its Jobs may be released already. Whether they were meant to go too is not ours to guess.
			return nil, fmt.Errorf("someone else deleted JobSet %q meanwhile, so it was not created again, and its Jobs may still run; "+
				"to let it go, delete them and ConfigMap %s", r.Rec.Old.Name, r.Lease.ref.Name)
		case apierrors.IsNotFound(err):
			return nil, nil
		case err != nil:
			return nil, err
		case live.Succeeds(r.Rec.Old):
			return live, nil
		case live.UID != r.Rec.Old.UID:
			return nil, r.foreign(ctx, live)
		case live.DeletionTimestamp == nil:
			if err := r.orphan(ctx, live); err != nil {
				return nil, err
			}
		default:
			r.Report(model.Progress{Message: "waiting for the old JobSet to let go of its Jobs"})
			if err := r.awaitGone(ctx); err != nil {
				return nil, err
			}
		}
	}
}

// foreign handles a namesake that is not our work. The record is worth keeping only while Jobs of
// the old JobSet are left for it to hand over.
func (r *Replacement) foreign(ctx context.Context, live *model.JobSet) error {
	s, err := model.WithJobs(ctx, r.Client, live)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(s.Strays, r.Rec.Left) {
		return &untouchedError{model.ChangedMeanwhile(live)}
	}
	return errors.New("someone else has created a JobSet of that name, which does not own the running Jobs; delete that one first")
}

// orphan deletes the JobSet at exactly the version that was compared with the record, so that
// no edit or restart can slip between the two.
func (r *Replacement) orphan(ctx context.Context, live *model.JobSet) error {
	old := r.Rec.Old
	if !sameAsSaved(live, old) {
		return r.callOff(ctx, model.ChangedMeanwhile(old))
	}
	if !r.disowned {
		r.Report(model.Progress{Message: "saved the JobSet; replacing it"})
		err := r.disown(ctx)
		if r.disowned = err == nil; model.Rejected(err) {
			return r.callOff(ctx, fmt.Errorf("JobSet %q was left as it is: %w", old.Name, err))
		}
		// Time has passed, so the caller looks at the JobSet again.
		return err
	}
	r.MayBeDeleted = true
	err := client.Delete(ctx, r.Client, model.JobSets, client.RefOf(live),
		client.DeleteOptions{ResourceVersion: live.ResourceVersion, Propagation: metav1.DeletePropagationOrphan})
	switch {
	case errors.Is(err, client.ErrChanged):
		return nil
	case model.Rejected(err):
		// An earlier try, whose reply was lost, may have gone through.
		if now, getErr := model.Get(ctx, r.Client, old.Target()); getErr == nil && now.UID == old.UID && now.DeletionTimestamp == nil {
			return r.callOff(ctx, fmt.Errorf("JobSet %q was left as it is: %w", old.Name, err))
		}
	}
	return err
}

// callOff ends the replacement before the old JobSet is deleted.
func (r *Replacement) callOff(ctx context.Context, reason error) error {
	if err := r.giveBack(ctx); err != nil {
		return err
	}
	return &untouchedError{reason}
}

// sameAsSaved ignores only the counts of Jobs in the status, which change all the time.
func sameAsSaved(live, saved *model.JobSet) bool {
	essence := func(js *model.JobSet) string {
		return string(model.Encode([]any{js.Generation, js.Labels, js.Annotations, js.OwnerReferences, js.Finalizers, js.Finished(), carriedStatus(js, js)}))
	}
	return essence(live) == essence(saved)
}

func (r *Replacement) awaitGone(ctx context.Context) error {
	old := r.Rec.Old
	w := client.NewWatcher(ctx, r.Client)
	defer w.Stop()
	live := client.Track(w, model.JobSets, client.Query{Namespace: old.Namespace, Name: old.Name}, client.TrackOptions[model.JobSet]{})
	return w.Until(ctx, func() (bool, error) { return live.Get(client.RefOf(old)) == nil, nil })
}

func (r *Replacement) createNew(ctx context.Context) (*model.JobSet, error) {
	next, err := r.create(ctx, r.Rec.To)
	if !model.Rejected(err) || r.Rec.From == r.Rec.To {
		return next, err
	}
	r.rejection = err
	r.Report(model.Progress{Message: "the new JobSet was rejected; putting the old one back"})
	if next, err = r.create(ctx, r.Rec.From); err != nil {
		return nil, fmt.Errorf("the new JobSet was rejected, and the old one could not be put back: %w", err)
	}
	return next, nil
}

func (r *Replacement) create(ctx context.Context, size model.Size) (*model.JobSet, error) {
	// A quota on JobSets counts the old one for a moment after it is gone.
	const quotaPatience = 30 * time.Second
	old := r.Rec.Old
	for began := time.Now(); ; {
		claims, err := liveClaims(ctx, r.Client, old)
		if err != nil {
			return nil, err
		}
		created, err := client.Create(ctx, r.Client, model.RawJobSets, Successor(old, r.Rec.ReplicatedJob, size, claims), client.CreateOptions{})
		switch {
		case err == nil:
			return model.Decode(created)
		case apierrors.IsAlreadyExists(err):
			// The request of a process that died may have arrived late.
			if next, err := r.removeOld(ctx); next != nil || err != nil {
				return next, err
			}
		case client.IsTransient(err) && ctx.Err() == nil:
			r.Report(model.Progress{Message: "cannot create the new JobSet yet: " + model.ExplainWebhook(err).Error()})
		case !overQuota(err) || time.Since(began) > quotaPatience:
			return nil, err
		}
		if err := model.Pause(ctx, 250*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// liveClaims returns the spec of each claim of the JobSet that exists.
func liveClaims(ctx context.Context, c *client.Client, js *model.JobSet) (map[string]map[string]any, error) {
	if len(js.Spec.ClaimPolicies) == 0 {
		return nil, nil
	}
	claims, err := client.List(ctx, c, client.As[unstructured.Unstructured](client.Claims), client.Query{Namespace: js.Namespace})
	specs := map[string]map[string]any{}
	for _, claim := range claims {
		specs[claim.GetName()], _, _ = unstructured.NestedMap(claim.Object, "spec")
	}
	return specs, err
}
