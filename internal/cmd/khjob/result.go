package khjob

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

func newResultCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "result NAME",
		Short: "Print a run's verdict and exit with it",
		Long: `
			Print a run's verdict as it stands now, and exit 0 if it is Passed, 3 if Failed or
			Errored, and 5 otherwise. It neither waits nor removes anything.

			Given the name of an installed check, it prints that check's latest result with its age. A
			result that should have been replaced by now is Unknown.`,
		Example: `
			kubectl khjob result dns-x7k2p

			# The checker's own errors
			kubectl khjob result dns-x7k2p -o jsonpath='{.errors}'`,
		Args: cli.Args(1, 1, "the name of a run"),
	}
	connection, output := addConnection(app, cmd, cli.ReadTimeout), app.AddOutput(cmd)
	cmd.ValidArgsFunction = cli.FirstArg(connection.completeRuns())

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		runs, err := connection.find(cmd.Context(), args)
		if err != nil {
			return err
		}
		return resultWriter{app: app}.exitWith(output, runs[0])
	}
	return app.Document(cmd, reading())
}
