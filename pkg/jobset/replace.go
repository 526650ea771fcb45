package jobset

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
)

// replacement swaps a JobSet for a new one. Every step can be repeated, and finds out from the
// cluster what is left for it to do:
//
//  1. take the JobSet's Jobs and Service out of its ownership, and delete it
//  2. for MethodRecreate, delete the Jobs
//  3. create the new JobSet, or the old one again if the new one is rejected
//  4. write back the restart counts, by which the controller judges the Jobs
//  5. make the new JobSet the owner of the Jobs that it has a place for
//  6. delete the other Jobs, last, so that putting the old JobSet back loses none
//  7. delete the record
type replacement struct {
	client *client.Client
	rec    *record
	lease  *lease
	report func(Progress)
	// disowned is set once the old JobSet owns nothing that is to stay.
	disowned bool
	// mayBeDeleted is set once this process, or the one that it follows, has asked for the old JobSet's deletion.
	mayBeDeleted bool
	// rejection is why the new JobSet was not admitted.
	rejection error
}

// run returns the new JobSet, and warnings about what did not go as planned.
func (r *replacement) run(ctx context.Context) (*object, []string, error) {
	held := r.lease.hold(ctx)
	next, warnings, err := r.steps(held)
	var untouched *untouchedError
	switch {
	case errors.As(err, &untouched):
		return nil, nil, errors.Join(untouched.err, r.lease.discard(ctx))
	case err == nil:
		err = r.lease.discard(ctx)
	case held.Err() != nil && ctx.Err() == nil:
		err = context.Cause(held)
	}
	if err != nil {
		r.lease.release(ctx)
		return nil, nil, &UnfinishedError{Err: err, Command: r.rec.command(),
			State: fmt.Sprintf("the change to JobSet %q is unfinished; it is saved in ConfigMap %s", r.rec.old.Name, r.lease.ref.Name)}
	}
	if rjob, _ := next.replicatedJob(r.rec.ReplicatedJob); rjob != nil && rjob.size() != r.rec.To {
		putBack := fmt.Sprintf("the new JobSet %q was rejected, so the old one was put back with %s", next.Name, rjob.size())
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

func (r *replacement) steps(ctx context.Context) (*object, []string, error) {
	next, err := r.removeOld(ctx)
	if err != nil {
		return nil, nil, err
	}
	if next == nil {
		if r.rec.Method == MethodRecreate {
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
func (r *replacement) removeOld(ctx context.Context) (*object, error) {
	for {
		live, err := get(ctx, r.client, r.rec.old.target())
		going := apierrors.IsNotFound(err) || err == nil && live.UID == r.rec.old.UID && live.DeletionTimestamp != nil
		switch {
		case going && !r.mayBeDeleted:
			// Its Jobs may be released already. Whether they were meant to go too is not ours to guess.
			return nil, fmt.Errorf("someone else deleted JobSet %q meanwhile, so it was not created again, and its Jobs may still run; "+
				"to let it go, delete them and ConfigMap %s", r.rec.old.Name, r.lease.ref.Name)
		case apierrors.IsNotFound(err):
			return nil, nil
		case err != nil:
			return nil, err
		case live.succeeds(r.rec.old):
			return live, nil
		case live.UID != r.rec.old.UID:
			return nil, r.foreign(ctx, live)
		case live.DeletionTimestamp == nil:
			if err := r.orphan(ctx, live); err != nil {
				return nil, err
			}
		default:
			r.report(Progress{Message: "waiting for the old JobSet to let go of its Jobs"})
			if err := r.awaitGone(ctx); err != nil {
				return nil, err
			}
		}
	}
}

// foreign handles a namesake that is not our work. The record is worth keeping only while Jobs of
// the old JobSet are left for it to hand over.
func (r *replacement) foreign(ctx context.Context, live *object) error {
	s, err := withJobs(ctx, r.client, live)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(s.strays, r.rec.left) {
		return &untouchedError{changedMeanwhile(live)}
	}
	return errors.New("someone else has created a JobSet of that name, which does not own the running Jobs; delete that one first")
}

// orphan deletes the JobSet at exactly the version that was compared with the record, so that
// no edit or restart can slip between the two.
func (r *replacement) orphan(ctx context.Context, live *object) error {
	old := r.rec.old
	if !sameAsSaved(live, old) {
		return r.callOff(ctx, changedMeanwhile(old))
	}
	if !r.disowned {
		r.report(Progress{Message: "saved the JobSet; replacing it"})
		err := r.disown(ctx)
		if r.disowned = err == nil; rejected(err) {
			return r.callOff(ctx, fmt.Errorf("JobSet %q was left as it is: %w", old.Name, err))
		}
		// Time has passed, so the caller looks at the JobSet again.
		return err
	}
	r.mayBeDeleted = true
	err := client.Delete(ctx, r.client, jobSets, client.RefOf(live),
		client.DeleteOptions{ResourceVersion: live.ResourceVersion, Propagation: metav1.DeletePropagationOrphan})
	switch {
	case errors.Is(err, client.ErrChanged):
		return nil
	case rejected(err):
		// An earlier try, whose reply was lost, may have gone through.
		if now, getErr := get(ctx, r.client, old.target()); getErr == nil && now.UID == old.UID && now.DeletionTimestamp == nil {
			return r.callOff(ctx, fmt.Errorf("JobSet %q was left as it is: %w", old.Name, err))
		}
	}
	return err
}

// callOff ends the replacement before the old JobSet is deleted.
func (r *replacement) callOff(ctx context.Context, reason error) error {
	if err := r.giveBack(ctx); err != nil {
		return err
	}
	return &untouchedError{reason}
}

// sameAsSaved ignores only the counts of Jobs in the status, which change all the time.
func sameAsSaved(live, saved *object) bool {
	essence := func(js *object) string {
		return string(encode([]any{js.Generation, js.Labels, js.Annotations, js.OwnerReferences, js.Finalizers, js.finished(), carriedStatus(js, js)}))
	}
	return essence(live) == essence(saved)
}

// rejected reports whether the server has answered no, as opposed to not answering.
func rejected(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

func (r *replacement) awaitGone(ctx context.Context) error {
	old := r.rec.old
	w := client.NewWatcher(ctx, r.client)
	defer w.Stop()
	live := client.Track(w, jobSets, client.Query{Namespace: old.Namespace, Name: old.Name}, client.TrackOptions[object]{})
	return w.Until(ctx, func() (bool, error) { return live.Get(client.RefOf(old)) == nil, nil })
}

func (r *replacement) createNew(ctx context.Context) (*object, error) {
	next, err := r.create(ctx, r.rec.To)
	if !rejected(err) || r.rec.From == r.rec.To {
		return next, err
	}
	r.rejection = err
	r.report(Progress{Message: "the new JobSet was rejected; putting the old one back"})
	if next, err = r.create(ctx, r.rec.From); err != nil {
		return nil, fmt.Errorf("the new JobSet was rejected, and the old one could not be put back: %w", err)
	}
	return next, nil
}

func (r *replacement) create(ctx context.Context, size Size) (*object, error) {
	// A quota on JobSets counts the old one for a moment after it is gone.
	const quotaPatience = 30 * time.Second
	old := r.rec.old
	for began := time.Now(); ; {
		claims, err := liveClaims(ctx, r.client, old)
		if err != nil {
			return nil, err
		}
		created, err := client.Create(ctx, r.client, rawJobSets, successor(old, r.rec.ReplicatedJob, size, claims), client.CreateOptions{})
		switch {
		case err == nil:
			return decode(created)
		case apierrors.IsAlreadyExists(err):
			// The request of a process that died may have arrived late.
			if next, err := r.removeOld(ctx); next != nil || err != nil {
				return next, err
			}
		case client.IsTransient(err) && ctx.Err() == nil:
			r.report(Progress{Message: "cannot create the new JobSet yet: " + explainWebhook(err).Error()})
		case !overQuota(err) || time.Since(began) > quotaPatience:
			return nil, err
		}
		if err := pause(ctx, 250*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// liveClaims returns the spec of each claim of the JobSet that exists.
func liveClaims(ctx context.Context, c *client.Client, js *object) (map[string]map[string]any, error) {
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
