// Package khjob holds the commands of kubectl khjob.
package khjob

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

// NewRoot returns the root command of kubectl khjob.
func NewRoot(app *cli.App) *cobra.Command {
	root := app.Root("Run Kuberhealthy checks once, read their results and clean up", `
		Run Kuberhealthy checks once, read their results and clean up after them.

		A run is a khjob on Kuberhealthy v2, a one-off HealthCheck on v3, and a plain Job where
		neither is installed. It reads Passed only with proof that its own checker reported OK, so
		the exit code can gate a pipeline.`)
	root.Example = `
		# Run the checks in a directory, and fail unless all pass
		kubectl khjob run -f checks/ --junit report.xml

		# See what a clean-up would remove
		kubectl khjob reap --stuck --dry-run`
	root.AddCommand(
		newRunCommand(app), newWaitCommand(app), newListCommand(app), newResultCommand(app),
		newStatusCommand(app), newWhyCommand(app), newLogsCommand(app), newReapCommand(app), newMigrateCommand(app),
	)
	return root
}
