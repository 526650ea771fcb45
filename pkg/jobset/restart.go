package jobset

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

// Restart runs every Job of a JobSet again and waits until the new pods are ready.
//
// A running JobSet keeps its UID, its restart budget and its admission. A finished one cannot be
// revived, so it is replaced as by [Scale], starts with a full budget, and is queued anew.
func Restart(ctx context.Context, c *client.Client, target model.Target, opts ChangeOptions) (*follow.Result, error) {
	ch := &change{client: c, target: target, opts: opts, op: restarter{client: c, opts: opts}}
	done, err := ch.run(ctx)
	if err != nil {
		return nil, err
	}
	return opts.conclude(ctx, c, done, follow.Goal{Check: checkConverged}, done.js.ReadyCommand())
}

type restarter struct {
	client *client.Client
	opts   ChangeOptions
}

func (r restarter) plan(ctx context.Context, s *model.Snapshot, q queueing.State) (*plan.Plan, error) {
	p, err := plan.Restart(s, q, r.opts.Force)
	if err == nil && p.Method == model.MethodInPlace && r.opts.DryRun == client.DryRunServer {
		_, err = nextAttempt(ctx, r.client, s.JobSet, client.DryRunServer)
	}
	return p, err
}

func (r restarter) edit(ctx context.Context, d *decision) (*model.JobSet, error) {
	return nextAttempt(ctx, r.client, d.before.JobSet, client.DryRunNone)
}

func (restarter) repeats(rec *model.Record) bool { return rec.ReplicatedJob == "" }

// nextAttempt raises status.restarts, upon which the controller recreates every Job.
func nextAttempt(ctx context.Context, c *client.Client, js *model.JobSet, dryRun client.DryRun) (*model.JobSet, error) {
	for live := js; ; {
		restarted, err := model.Merge(ctx, c, js, map[string]any{
			"metadata": map[string]any{"resourceVersion": live.ResourceVersion},
			"status":   map[string]any{"restarts": js.Status.Restarts + 1},
		}, client.PatchOptions{Subresource: "status", DryRun: dryRun})
		if model.DeniedByRBAC(err) {
			wayOut := fmt.Sprintf("ask for it, or get new pods for the unfinished Jobs with `%s` and `%s`",
				js.Command("suspend"), js.Command("resume"))
			return nil, model.Refuse(js.Name, "a restart needs the permission to patch jobsets/status", wayOut)
		}
		if !apierrors.IsConflict(err) {
			return restarted, err
		}
		live, err = model.Get(ctx, c, js.Target())
		switch {
		case err != nil:
			return nil, err
		case live.UID != js.UID, live.Finished():
			return nil, model.ChangedMeanwhile(js)
		case live.Status.Restarts > js.Status.Restarts:
			// Whether by our own write or by a failure, it has restarted. Once is enough.
			return live, nil
		}
	}
}
