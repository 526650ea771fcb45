package khjob

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

func waitCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait (NAME... | -l SELECTOR)",
		Short: "Wait for runs and exit with their verdict",
		Long: `
			Wait until the runs are over, whoever started them, and exit 0 only if all have passed.

			A HealthCheck that "run" created is removed once its result is read, since it would
			repeat; --rm=false keeps it. Other HealthChecks are never removed. An interrupted wait
			leaves unfinished runs alone.`,
		Example: `
			# Start a check, do something else, then gate on it
			run=$(kubectl khjob run -f check.yaml --wait=false -o name)
			kubectl khjob wait "$run"

			# Every run of one check
			kubectl khjob wait -l kubectl-trio.io/check=dns --timeout 5m`,
	}
	connection, scope := addConnection(app, cmd, waitTimeout), app.AddScope(cmd)
	gate := addGate(connection, cmd, "Remove each run once its result is printed")
	cmd.ValidArgsFunction = connection.completeRuns()

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, runs, err := selectRuns(cmd.Context(), connection, scope, args)
		if err != nil {
			return err
		}
		if err := gate.beginReport(runs); err != nil {
			return err
		}
		gate.cluster = cluster
		return gate.await(cmd.Context(), runs, len(args) == 1)
	}
	return cmd
}

func selectRuns(ctx context.Context, connection *connection, scope *cli.Scope, args []string) (*khjob.Cluster, []*khjob.CheckRun, error) {
	query, err := scope.Query(args)
	switch {
	case err != nil:
		return nil, nil, err
	case len(args) > 0:
		return connection.find(ctx, args)
	case query.LabelSelector == "":
		return nil, nil, cli.Usagef("missing the name of a run, or -l")
	}
	cluster, err := connection.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	runs, err := cluster.List(ctx, khjob.ListOptions{Namespace: query.Namespace, Selector: query.LabelSelector})
	if err == nil && len(runs) == 0 {
		err = errors.New("no runs found" + scope.Where() + "; check the selector")
	}
	return cluster, runs, err
}
