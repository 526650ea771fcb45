package khjob

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

func newWhyCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why NAME",
		Short: "Explain why a run has not passed",
		Long: `
			Explain a run's verdict with the diagnosis of its checker pod, that pod's events and the
			end of its log. The verdict and the exit code are those of "result".`,
		Example: `
			kubectl khjob why dns-x7k2p

			# The id of the cause, or nothing if it passed
			kubectl khjob why dns-x7k2p -o jsonpath='{.findings[*].cause}'`,
		Args: cli.Args(1, 1, "the name of a run"),
	}
	connection, output := addConnection(app, cmd, cli.ReadTimeout), app.AddOutput(cmd)
	cmd.ValidArgsFunction = cli.FirstArg(connection.completeRuns())

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		runs, err := connection.find(cmd.Context(), args)
		if err != nil {
			return err
		}
		connection.cluster.Diagnose(cmd.Context(), runs[0])
		return resultWriter{app: app, logs: true}.exitWith(output, runs[0])
	}
	return app.Document(cmd, reading(diagnosing...))
}
