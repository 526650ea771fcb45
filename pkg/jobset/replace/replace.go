package replace

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

// Options tune a replacement.
type Options struct {
	// DryRun with DryRunClient spares Prepare the checks of permissions and admission.
	DryRun client.DryRun
	// Force overrides the refusals that say so.
	Force bool
	// Report is told of each step. It must not be nil.
	Report func(model.Progress)
}

// Replaced is the outcome of a replacement.
type Replaced struct {
	JobSet *model.JobSet
	// Warnings say what did not go as planned.
	Warnings []string
}

// replacement swaps a JobSet for a new one. Every step can be repeated, and finds out from the
// cluster what is left for it to do:
//
//  1. take the Jobs and all else out of the JobSet's ownership, and delete it with its Workloads
//  2. create the new JobSet, or the old one again if the new one is rejected
//  3. write back the restart counts, by which the controller judges the Jobs
//  4. for MethodRecreate, delete the Jobs
//  5. let the new JobSet start pods, if it was held for the sake of steps 3 and 4
//  6. make it the owner of the Jobs that it has a place for, and of all else
//  7. delete the other Jobs, last, so that putting the old JobSet back loses none
//  8. delete the record
type replacement struct {
	client *client.Client
	rec    *model.Record
	key    key
	lease  *lease
	opts   Options
	// disowned is set once the old JobSet owns nothing that is to stay.
	disowned bool
	// mayBeDeleted is set while a deletion by this process, or by the one that it follows, may have gone through.
	mayBeDeleted bool
	// rejection is why the new JobSet was not admitted.
	rejection error
}

// Run carries out a replacement that Prepare has recorded. Of two processes, one gets ErrRecordTaken.
func Run(ctx context.Context, c *client.Client, rec *model.Record, opts Options) (Replaced, error) {
	sealed, err := seal(rec)
	if err != nil {
		return Replaced{}, err
	}
	held, err := saveRecord(ctx, c, sealed)
	if err != nil {
		return Replaced{}, err
	}
	return (&replacement{client: c, rec: rec, key: sealed.key, lease: held, opts: opts}).run(ctx)
}

func (r *replacement) report(format string, args ...any) {
	r.opts.Report(model.Progress{Message: fmt.Sprintf(format, args...)})
}

func (r *replacement) run(ctx context.Context) (Replaced, error) {
	held := r.lease.keepRenewing(ctx)
	done, err := r.steps(held)
	var untouched *untouchedError
	switch {
	case errors.As(err, &untouched):
		return Replaced{}, errors.Join(untouched.err, r.lease.discard(ctx))
	case err == nil:
		err = r.lease.discard(ctx)
	case held.Err() != nil && ctx.Err() == nil:
		err = context.Cause(held)
	}
	if err != nil {
		r.lease.release(ctx)
		state := fmt.Sprintf("the change to JobSet %q is unfinished; it is saved in ConfigMap %s", r.rec.Old.Name, r.lease.ref.Name)
		return Replaced{}, &model.UnfinishedError{Err: err, Command: r.rec.Command(), State: state}
	}
	if r.putBack(done.JobSet) {
		putBack := fmt.Sprintf("the new JobSet %q was rejected, so the old one was put back with %s", done.JobSet.Name, r.rec.From)
		if r.rejection == nil {
			return Replaced{}, errors.New(putBack)
		}
		return Replaced{}, fmt.Errorf("%s: %w", putBack, r.rejection)
	}
	return done, nil
}

// putBack reports whether next is the old JobSet over again.
func (r *replacement) putBack(next *model.JobSet) bool {
	rjob := next.ReplicatedJob(r.rec.ReplicatedJob)
	return rjob != nil && rjob.Size() != r.rec.To
}

// untouchedError ends a replacement that leaves nothing to finish.
type untouchedError struct{ err error }

func (e *untouchedError) Error() string { return e.err.Error() }

func (r *replacement) steps(ctx context.Context) (Replaced, error) {
	next, err := r.removeOld(ctx)
	if err != nil {
		return Replaced{}, err
	}
	if r.rec.HasWorkloads {
		if err := queueing.RemoveWorkloads(ctx, r.client, r.rec.Old); err != nil {
			return Replaced{}, fmt.Errorf("deleting the old JobSet's Workloads: %w", err)
		}
	}
	if next == nil {
		if next, err = r.createNew(ctx); err != nil {
			return Replaced{}, err
		}
	}
	return r.handOver(ctx, next)
}
