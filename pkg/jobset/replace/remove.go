package replace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// removeOld returns once the old JobSet is gone, with its successor if that exists already.
func (r *replacement) removeOld(ctx context.Context) (*model.JobSet, error) {
	for {
		live, err := model.Get(ctx, r.client, r.rec.Old.Target())
		going := apierrors.IsNotFound(err) || err == nil && live.UID == r.rec.Old.UID && live.DeletionTimestamp != nil
		switch {
		case going && !r.mayBeDeleted:
			// Its Jobs may be released already. Whether they were meant to go too is not ours to guess.
			return nil, fmt.Errorf("someone else deleted JobSet %q meanwhile, so it was not created again, "+
				"and its Jobs may still run; to let it go, run `%s`", r.rec.Old.Name, r.rec.Old.Command("delete"))
		case apierrors.IsNotFound(err):
			return nil, nil
		case err != nil:
			return nil, err
		case live.Succeeds(r.rec.Old):
			return live, nil
		case live.UID != r.rec.Old.UID:
			return nil, r.handleNamesake(ctx, live)
		case live.DeletionTimestamp == nil:
			if err := r.orphan(ctx, live); err != nil {
				return nil, err
			}
		default:
			r.report("waiting for the old JobSet to let go of its Jobs")
			if err := r.awaitGone(ctx); err != nil {
				return nil, err
			}
		}
	}
}

// handleNamesake deals with a JobSet that is not our work. The record is worth keeping only while Jobs of
// the old JobSet are left for it to hand over.
func (r *replacement) handleNamesake(ctx context.Context, live *model.JobSet) error {
	s, err := model.WithJobs(ctx, r.client, live)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(s.Strays, r.rec.Left) {
		return &untouchedError{model.ChangedMeanwhile(live)}
	}
	return errors.New("someone else has created a JobSet of that name, which does not own the running Jobs; delete that one first")
}

// orphan deletes the JobSet at exactly the version that was compared with the record, so that
// no edit or restart can slip between the two.
func (r *replacement) orphan(ctx context.Context, live *model.JobSet) error {
	old := r.rec.Old
	if !sameAsSaved(live, old) {
		return r.undo(ctx, model.ChangedMeanwhile(old))
	}
	if !r.disowned {
		r.report("saved the JobSet; replacing it")
		err := r.disown(ctx)
		r.disowned = err == nil
		if model.Rejected(err) || errors.Is(err, errKeyNotKept) {
			return r.undo(ctx, fmt.Errorf("JobSet %q was left as it is: %w", old.Name, err))
		}
		// Time has passed, so the caller looks at the JobSet again.
		return err
	}
	err := r.sendDeletion(ctx, live)
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return nil
	case model.Rejected(err):
		// An earlier try, whose reply was lost, may have gone through.
		now, getErr := model.Get(ctx, r.client, old.Target())
		if getErr == nil && now.UID == old.UID && now.DeletionTimestamp == nil {
			return r.undo(ctx, fmt.Errorf("JobSet %q was left as it is: %w", old.Name, err))
		}
	}
	return err
}

// sendDeletion is client.Delete, but notes whether any try may have gone through. After a plain
// refusal, such as a conflict, a deletion that is seen next is someone else's.
func (r *replacement) sendDeletion(ctx context.Context, live *model.JobSet) error {
	request := metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &live.UID, ResourceVersion: &live.ResourceVersion},
		PropagationPolicy: new(metav1.DeletePropagationOrphan),
	}
	return r.client.Retry(ctx, func() error {
		err := r.client.Dynamic.Resource(model.Resource).Namespace(live.Namespace).Delete(ctx, live.Name, request)
		r.mayBeDeleted = r.mayBeDeleted || err == nil || client.IsTransient(err)
		return err
	})
}

// undo ends the replacement before the old JobSet is deleted.
func (r *replacement) undo(ctx context.Context, reason error) error {
	if err := r.giveBack(ctx); err != nil {
		return err
	}
	return &untouchedError{reason}
}

// sameAsSaved ignores only the counts of Jobs in the status, which change all the time.
func sameAsSaved(live, saved *model.JobSet) bool {
	compared := func(js *model.JobSet) string {
		metadata := []any{js.Generation, js.Labels, js.Annotations, js.OwnerReferences, js.Finalizers}
		return string(model.Encode([]any{metadata, js.Finished(), carriedStatus(js, js)}))
	}
	return compared(live) == compared(saved)
}

func (r *replacement) awaitGone(ctx context.Context) error {
	old := r.rec.Old
	w := client.NewWatcher(ctx, r.client)
	defer w.Stop()
	live := client.Track(w, model.JobSets, model.Named(old.Namespace, old.Name), client.TrackOptions[model.JobSet]{})
	return w.Until(ctx, func() (bool, error) { return live.Get(client.RefOf(old)) == nil, nil })
}
