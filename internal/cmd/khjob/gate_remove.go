package khjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

// removes says whether the command removes a run that it has waited for.
func (g *gate) removes(run *khjob.CheckRun) bool {
	if !run.Started() || run.Recurring {
		return false
	}
	chosen, traits := g.cmd.Flags().Changed("rm"), g.cluster.Backend(run.API).Traits()
	switch {
	case traits.Repeats:
		return run.Managed && (g.owner || run.Verdict.Over() && (g.rm || !chosen))
	case chosen:
		return g.rm && (g.owner || run.Verdict.Over())
	case g.layout == byNode && traits.SlowedByRuns:
		return g.owner && (run.Verdict.Over() || run.Outcome().Harmful)
	}
	return g.owner && run.Outcome().Harmful
}

func (g *gate) removesNow(run *khjob.CheckRun) bool { return g.removes(run) && !g.leftToCleanUp(run) }

// leftToCleanUp spares a run whose wait was cut short after its report, if it has an owner that
// will take it away.
func (g *gate) leftToCleanUp(run *khjob.CheckRun) bool {
	return run.Outcome().CleaningUp && len(run.Record().Base().Meta.OwnerReferences) > 0
}

func (g *gate) remove(ctx context.Context, runs []*khjob.CheckRun) {
	ctx, cancel := grace.Period(ctx, cleanUpTime)
	defer cancel()
	outcomes := client.Bulk(ctx, runs, client.BulkOptions[*khjob.CheckRun]{}, func(run *khjob.CheckRun) error {
		g.removeOne(ctx, run, len(runs) <= manyRuns)
		return nil
	})
	if err := cmp.Or(outcomes...); err != nil {
		g.fail(fmt.Errorf("not all runs were removed, so run reap --stuck: %w", err))
	}
	removed := slices.DeleteFunc(slices.Clone(runs), func(run *khjob.CheckRun) bool { return !run.Removed })
	if len(runs) > manyRuns {
		g.app.Infof("removed %s", text.Count(len(removed), "run"))
	}
}

func (g *gate) removeOne(ctx context.Context, run *khjob.CheckRun, announce bool) {
	if run.Removed || !run.Started() {
		return
	}
	ctx, cancel := grace.Period(ctx, cleanUpTime)
	defer cancel()
	switch err := g.cluster.Remove(ctx, run); {
	case err == nil && announce:
		g.app.Infof("removed %s", run.TypedName())
	case err == nil:
	case !errors.Is(err, backend.ErrTerminating) && (g.rm || g.cluster.Backend(run.API).Traits().Repeats):
		g.fail(err)
	default:
		g.app.Warnf("%s", cli.Explain(err))
	}
}
