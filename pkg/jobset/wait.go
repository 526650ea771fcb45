package jobset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Condition is what Wait waits for.
type Condition string

const (
	// Finished is met when the JobSet has completed or failed. It is the default.
	Finished Condition = "finished"
	// Ready is met when every Job that is not waiting for another to complete has all its pods
	// ready or succeeded. The end of the JobSet ends the wait too.
	Ready Condition = "ready"
)

// WaitOptions tune Wait.
type WaitOptions struct {
	follow.Options
	For Condition
}

// Wait follows JobSets of one namespace until each meets the condition, through restarts and
// replacements by [Scale]. A Ref without a UID means whichever JobSet has that name now.
//
// A failed JobSet and a passed deadline are outcomes, with findings; neither is an error.
func Wait(ctx context.Context, c *client.Client, refs []client.Ref, opts WaitOptions) ([]*follow.Result, error) {
	if len(refs) == 0 {
		return nil, errors.New("there is no JobSet to wait for")
	}
	var g follow.Goal
	switch opts.For {
	case "", Finished:
		g = follow.Goal{Check: checkFinished, ByStatus: true}
	case Ready:
		g = ignoreSuspension(follow.Goal{Check: checkConverged})
	default:
		return nil, fmt.Errorf("unknown condition %q", opts.For)
	}
	sets := make([]*model.JobSet, len(refs))
	for i, ref := range refs {
		if ref.Namespace != refs[0].Namespace {
			return nil, errors.New("JobSets that are waited for together must share a namespace")
		}
		if slices.ContainsFunc(refs[:i], func(other client.Ref) bool { return other.Name == ref.Name }) {
			return nil, fmt.Errorf("JobSet %q is named twice", ref.Name)
		}
		// The watch fills in the rest.
		sets[i] = &model.JobSet{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, UID: ref.UID}}
		if ref.UID != "" {
			continue
		}
		seen, err := model.Find(ctx, c, model.Target{Namespace: ref.Namespace, Name: ref.Name})
		if err != nil {
			return nil, err
		}
		// A saved copy shows the end of the run that a restart is replacing, not of the one to come.
		if seen.Record == nil || seen.JobSet != seen.Record.Old {
			sets[i] = seen.JobSet
		}
		sets[i].UID = seen.JobSet.UID
	}
	return follow.Until(ctx, c, sets, g, opts.Options)
}

func checkFinished(s *model.Snapshot) (follow.Outcome, model.Progress, error) {
	if outcome := follow.EndOutcome(s.JobSet); outcome != "" {
		return outcome, model.Progress{}, nil
	}
	summary := s.Summarize()
	progress := model.Progress{Done: summary.Jobs.Succeeded, Total: summary.Jobs.Wanted, Message: string(summary.State)}
	if summary.State == model.StatePending || summary.State == model.StateRunning || summary.State == model.StateRestarting {
		progress.Message += fmt.Sprintf(", %d/%d pods ready, %d/%d Jobs succeeded",
			summary.Pods.Ready, summary.Pods.Wanted, summary.Jobs.Succeeded, summary.Jobs.Wanted)
	}
	if summary.Restarts > 0 {
		progress.Message += ", " + text.Count(summary.Restarts, "restart")
	}
	return "", progress, nil
}
