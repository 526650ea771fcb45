package khjob

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

func newListCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List runs with their verdicts",
		Long: `
			List runs with their verdicts, oldest first: all khjobs, the HealthChecks that ask to run
			once, and the Jobs that "run" made. A selector also matches spec.extraLabels, since
			Kuberhealthy v2 erases a khjob's own labels. It exits 0 whatever the verdicts are.`,
		Example: `
			# All runs in the cluster
			kubectl khjob list -A

			# Follow the runs of one check
			kubectl khjob list -l kubectl-trio.io/check=dns -w`,
		Args:              cli.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	connection, scope, output := addConnection(app, cmd, cli.ReadTimeout), app.AddScope(cmd), app.AddOutput(cmd)
	var watch bool
	cli.AddWatch(cmd, &watch)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		opts, err := connection.connectIn(ctx, scope, nil)
		if err != nil {
			return err
		}
		cluster := connection.cluster
		if watch {
			view := listView(cluster.Client().Now, scope, nil)
			stream := view.Stream(output, func(run *khjob.CheckRun) client.Ref { return run.Ref })
			return cluster.Watch(ctx, opts, func(runs []*khjob.CheckRun) (bool, error) { return false, stream.Update(runs) })
		}
		runs, err := cluster.List(ctx, opts)
		if err != nil {
			return err
		}
		warnOfMissing(app, runs)
		return listView(cluster.Client().Now, scope, runs).PrintList(output, runs)
	}
	return app.Document(cmd, reading(cli.Permission{
		Verbs: "watch", Resources: allRuns + " " + khstates + " " + khchecks + " pods", For: "--watch",
	}))
}

func warnOfMissing(app *cli.App, runs []*khjob.CheckRun) {
	var missing diagnosis.Gaps
	for _, run := range runs {
		missing.Add(run.Missing...)
	}
	for _, gap := range missing {
		app.Warnf("not read: %s", gap)
	}
}
