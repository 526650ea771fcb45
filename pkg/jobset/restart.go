package jobset

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// Restart runs every Job of a JobSet again and waits until the new pods are ready.
//
// A running JobSet keeps its UID and its restart budget. A finished one cannot be revived, so it
// is replaced as by [Scale], and starts with a full budget.
func Restart(ctx context.Context, c *client.Client, target Target, opts ChangeOptions) (*Result, error) {
	done, err := (&change{
		client: c, target: target, opts: opts,
		plan: func(ctx context.Context, s *snapshot) (*Plan, error) {
			plan, err := planRestart(s, opts.Force)
			if err == nil && plan.Method == MethodInPlace && opts.DryRun == client.DryRunServer {
				_, err = nextAttempt(ctx, c, s.js, client.DryRunServer)
			}
			return plan, err
		},
		edit: func(ctx context.Context, s *snapshot, _ *Plan) (*object, error) {
			return nextAttempt(ctx, c, s.js, client.DryRunNone)
		},
		repeats: func(rec *record) bool { return rec.ReplicatedJob == "" },
	}).run(ctx)
	if err != nil {
		return nil, err
	}
	return opts.conclude(ctx, c, done, goal{resume: readyCommand, check: func(s *snapshot) (Outcome, Progress, error) {
		outcome, progress := s.settledOutcome(s.converge(""))
		return outcome, progress, nil
	}})
}

func planRestart(s *snapshot, force bool) (*Plan, error) {
	plan := newPlan(MethodRecreate)
	plan.divideJobs(s)
	switch js := s.js; {
	case js.DeletionTimestamp != nil:
		plan.forbid("it is being deleted", "submit it again once it is gone")
	case js.finished():
		checkReplaceable(plan, s)
	case js.managedElsewhere():
		plan.forbid(js.Spec.ManagedBy+" runs it (spec.managedBy)", "restart it there")
	default:
		plan.Method = MethodInPlace
	}
	return plan, plan.settle(s.js.Name, force)
}

// nextAttempt raises status.restarts, upon which the controller recreates every Job.
func nextAttempt(ctx context.Context, c *client.Client, js *object, dryRun client.DryRun) (*object, error) {
	for live := js; ; {
		patch := mergePatch(map[string]any{
			"metadata": map[string]any{"resourceVersion": live.ResourceVersion},
			"status":   map[string]any{"restarts": js.Status.Restarts + 1},
		})
		var restarted *object
		err := c.Retry(ctx, func() (err error) {
			restarted, err = client.Patch(ctx, c, jobSets, client.RefOf(js), types.MergePatchType, patch, client.PatchOptions{Subresource: "status", DryRun: dryRun})
			return err
		})
		if deniedByRBAC(err) {
			return nil, refuse(js.Name, "a restart needs the permission to patch jobsets/status",
				fmt.Sprintf("ask for it, or get new pods for the unfinished Jobs with `%s` and `%s`", js.command("suspend"), js.command("resume")))
		}
		if !apierrors.IsConflict(err) {
			return restarted, err
		}
		switch live, err = get(ctx, c, js.target()); {
		case err != nil:
			return nil, err
		case live.UID != js.UID, live.finished():
			return nil, changedMeanwhile(js)
		case live.Status.Restarts > js.Status.Restarts:
			// Whether by our own write or by a failure, it has restarted. Once is enough.
			return live, nil
		}
	}
}
