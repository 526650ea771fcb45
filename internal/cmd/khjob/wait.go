package khjob

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

func newWaitCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait (NAME... | -l SELECTOR)",
		Short: "Wait for runs and exit with their verdict",
		Long: `
			Wait until the runs are over, whoever started them, and exit 0 only if all have passed.

			A HealthCheck that "run" created is removed once its result is read, since it would
			repeat; --rm=false keeps it until it expires. Other HealthChecks are never removed. An
			interrupted wait leaves unfinished runs alone.`,
		Example: `
			# Start a check, do something else, then gate on it
			run=$(kubectl khjob run -f check.yaml --wait=false -o name)
			kubectl khjob wait "$run"

			# Every run of one check
			kubectl khjob wait -l kubectl-trio.io/check=dns --timeout 5m

			# The same, but not before there are two
			kubectl khjob wait -l kubectl-trio.io/check=dns --min 2`,
	}
	connection := addConnection(app, cmd, waitTimeout)
	o := &waitCommand{scope: app.AddScope(cmd), gate: addGate(connection, cmd, "Remove each run once its result is printed")}
	cmd.Flags().Int32Var(&o.least, "min", 0, "With -l, first wait until at least `N` runs match")
	cmd.ValidArgsFunction = connection.completeRuns()
	cmd.RunE = o.withJUnit(o.run)
	return app.Document(cmd, gating())
}

type waitCommand struct {
	*gate
	scope *cli.Scope
	least int32
}

func (o *waitCommand) run(ctx context.Context, args []string) error {
	runs, err := o.find(ctx, args)
	if err != nil {
		return err
	}
	if len(args) == 1 {
		o.layout = oneObject
	} else if !slices.ContainsFunc(runs, func(run *khjob.CheckRun) bool { return !run.Pinned() }) {
		o.layout = byNode
	}
	return o.await(ctx, len(runs), func(opts khjob.WaitOptions) ([]*khjob.CheckRun, error) { return o.cluster.Wait(ctx, runs, opts) })
}

func (o *waitCommand) find(ctx context.Context, args []string) ([]*khjob.CheckRun, error) {
	opts, err := listOptions(o.scope, args)
	switch {
	case err != nil:
		return nil, err
	case o.cmd.Flags().Changed("min") && (o.least < 1 || opts.Selector == ""):
		return nil, cli.Usagef("--min takes a positive number, and goes with -l")
	case len(args) > 0:
		return o.connection.find(ctx, args)
	case opts.Selector == "":
		return nil, cli.Usagef("missing the name of a run, or -l")
	}
	if err := o.connect(ctx); err != nil {
		return nil, err
	}
	for {
		runs, err := o.cluster.List(ctx, opts)
		switch {
		case err != nil || len(runs) >= int(max(o.least, 1)):
			return runs, err
		case o.least == 0:
			return nil, errors.New("no runs found" + o.scope.Where() + "; check the selector")
		}
		if err := o.awaitEnough(ctx, opts, len(runs)); err != nil {
			return nil, err
		}
	}
}

func (o *waitCommand) awaitEnough(ctx context.Context, opts khjob.ListOptions, found int) error {
	progress := o.app.Progress()
	defer progress.Done()
	err := o.cluster.Watch(ctx, opts, func(runs []*khjob.CheckRun) (bool, error) {
		found = len(slices.DeleteFunc(runs, func(run *khjob.CheckRun) bool { return run.Removed }))
		progress.Update(found, int(o.least), fmt.Sprintf("%d of %d runs exist", found, o.least))
		return found >= int(o.least), nil
	})
	if err != nil {
		return fmt.Errorf("found %d of %d runs%s: %w", found, o.least, o.scope.Where(), err)
	}
	return nil
}
