package jobset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/replace"
)

// Delete asks for the removal of a JobSet with all that it owns; [Deletion.Result] waits for that.
// Halfway through a replacement it gives that up, and removes what is left.
func Delete(ctx context.Context, c *client.Client, target model.Target, opts ChangeOptions) (*Deletion, error) {
	for {
		d, err := planDeletion(ctx, c, target, opts)
		if err == nil {
			err = d.apply(ctx)
		}
		if err == nil {
			return d, nil
		}
		if !errors.Is(err, replace.ErrRecordTaken) {
			return nil, err
		}
	}
}

// Deletion is the removal of one JobSet.
type Deletion struct {
	client *client.Client
	opts   ChangeOptions
	before *model.Snapshot
	plan   *plan.Plan
	// live is nil if only an unfinished replacement is left of the JobSet.
	live       *model.JobSet
	unfinished *replace.Interrupted
}

func planDeletion(ctx context.Context, c *client.Client, target model.Target, opts ChangeOptions) (*Deletion, error) {
	unfinished, err := replace.Find(ctx, c, target, opts.replacing())
	d := &Deletion{client: c, opts: opts, unfinished: unfinished}
	var js *model.JobSet
	if unfinished != nil {
		js, d.live = unfinished.JobSet(), unfinished.Live
	} else if err == nil {
		js, err = model.Get(ctx, c, target)
		d.live = js
	}
	if err != nil {
		return nil, err
	}
	// Who may not list Jobs can still delete, and the JobSet stays until they are gone.
	d.before, err = model.WithJobs(ctx, c, js)
	if apierrors.IsForbidden(err) {
		d.before = &model.Snapshot{JobSet: js, JobsUnknown: true}
	} else if err != nil {
		return nil, err
	}
	claims, err := ownedClaims(ctx, c, js)
	if err != nil {
		return nil, err
	}
	if d.unfinished != nil {
		d.before.SetUnfinished(d.unfinished.Record)
		for _, dependent := range d.unfinished.Dependents() {
			if dependent.Resource == client.Claims.Resource.Resource && !slices.Contains(claims, dependent.Name) {
				claims = append(claims, dependent.Name)
			}
		}
	}
	d.plan, err = plan.Delete(d.before, claims, opts.Force)
	return d, err
}

// ownedClaims names the claims that go with the JobSet. Where they may not be listed, its policies tell.
func ownedClaims(ctx context.Context, c *client.Client, js *model.JobSet) (names []string, err error) {
	claims := client.As[metav1.PartialObjectMetadata](client.Claims)
	err = client.Each(ctx, c, claims, client.Query{Namespace: js.Namespace}, func(claim *metav1.PartialObjectMetadata) error {
		if len(claim.OwnerReferences) == 1 && claim.OwnerReferences[0].UID == js.UID {
			names = append(names, claim.Name)
		}
		return nil
	})
	if apierrors.IsForbidden(err) {
		return js.UnretainedClaims(), nil
	}
	return names, err
}

func (d *Deletion) apply(ctx context.Context) error {
	if d.opts.DryRun == client.DryRunNone {
		if err := d.opts.confirm(d.plan); err != nil {
			return err
		}
		if d.unfinished != nil {
			if err := d.unfinished.GiveUp(ctx); err != nil {
				return err
			}
		}
	}
	if d.live == nil {
		return nil
	}
	// In the foreground the name stays taken until the pods are gone, so that no namesake meets them.
	foreground := client.DeleteOptions{DryRun: d.opts.DryRun, Propagation: metav1.DeletePropagationForeground}
	err := client.Delete(ctx, d.client, model.JobSets, client.RefOf(d.live), foreground)
	if errors.Is(err, client.ErrChanged) {
		return model.ChangedMeanwhile(d.live)
	}
	return err
}

// Result waits until the JobSet and its pods are gone, unless the options say not to.
func (d *Deletion) Result(ctx context.Context) (result *follow.Result, err error) {
	js := d.before.JobSet
	switch {
	case d.opts.DryRun != client.DryRunNone:
		result = follow.NewResult(js, follow.OutcomePlanned)
	case d.opts.NoWait:
		result = follow.NewResult(js, follow.OutcomeAccepted)
	default:
		result, err = follow.UntilGone(ctx, d.client, d.before, d.opts.Options)
	}
	if err != nil {
		state := fmt.Sprintf("JobSet %q is being deleted, and its pods may still run", js.Name)
		return nil, &model.UnfinishedError{Err: err, State: state, Command: js.Command("delete")}
	}
	result.Plan = d.plan
	return result, nil
}
