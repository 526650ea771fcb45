package jobset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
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
	FollowOptions
	For Condition
}

// Wait follows JobSets of one namespace until each meets the condition, through restarts and
// replacements by [Scale]. A Ref without a UID means whichever JobSet has that name now.
//
// A failed JobSet and a passed deadline are outcomes, with findings; neither is an error.
func Wait(ctx context.Context, c *client.Client, refs []client.Ref, opts WaitOptions) ([]*Result, error) {
	if len(refs) == 0 {
		return nil, errors.New("there is no JobSet to wait for")
	}
	var g goal
	switch opts.For {
	case "", Finished:
		g = goal{check: checkFinished, byStatus: true}
	case Ready:
		g = goal{check: checkReady}
	default:
		return nil, fmt.Errorf("unknown condition %q", opts.For)
	}
	sets := make([]*object, len(refs))
	for i, ref := range refs {
		if ref.Namespace != refs[0].Namespace {
			return nil, errors.New("JobSets that are waited for together must share a namespace")
		}
		if slices.ContainsFunc(refs[:i], func(other client.Ref) bool { return other.Name == ref.Name }) {
			return nil, fmt.Errorf("JobSet %q is named twice", ref.Name)
		}
		// The watch fills in the rest.
		sets[i] = &object{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, UID: ref.UID}}
		if ref.UID != "" {
			continue
		}
		seen, err := find(ctx, c, Target{Namespace: ref.Namespace, Name: ref.Name})
		if err != nil {
			return nil, err
		}
		// A saved copy shows the end of the run that a restart is replacing, not of the one to come.
		if seen.rec == nil || seen.js != seen.rec.old {
			sets[i] = seen.js
		}
		sets[i].UID = seen.js.UID
	}
	return follow(ctx, c, sets, g, opts.FollowOptions)
}

func checkFinished(s *snapshot) (Outcome, Progress, error) {
	if outcome := s.js.endOutcome(); outcome != "" {
		return outcome, Progress{}, nil
	}
	summary := s.summarize()
	progress := Progress{Done: summary.Jobs.Succeeded, Total: summary.Jobs.Wanted, Message: string(summary.State)}
	if summary.State == StatePending || summary.State == StateRunning || summary.State == StateRestarting {
		progress.Message += fmt.Sprintf(", %d/%d pods ready, %d/%d Jobs succeeded", summary.Pods.Ready, summary.Pods.Wanted, summary.Jobs.Succeeded, summary.Jobs.Wanted)
	}
	if summary.Restarts > 0 {
		progress.Message += ", " + plural(summary.Restarts, "restart")
	}
	return "", progress, nil
}

func checkReady(s *snapshot) (Outcome, Progress, error) {
	outcome, progress := s.settledOutcome(s.converge(""))
	if outcome == OutcomeSuspended {
		outcome = ""
	}
	return outcome, progress, nil
}
