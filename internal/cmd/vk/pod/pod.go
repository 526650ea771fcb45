// Package pod holds the commands of "kubectl vk pod".
package pod

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

// NewCommand is the "pod" group.
func NewCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pod",
		Aliases: []string{"pods", "po"},
		Short:   "Explain, time, wait for and record pods on any node",
		Long: `
			Explain, time, wait for and record pods, on real and virtual nodes alike.

			None of these commands changes anything in the cluster.`,
		Example: `
			# Find what is broken in the cluster, and why
			kubectl vk pod why -A

			# See where a pod's start-up time went
			kubectl vk pod timeline web-0`,
	}
	cmd.AddCommand(newWhyCommand(app), newTimelineCommand(app), newLatencyCommand(app),
		newWaitCommand(app), newTraceCommand(app), newDumpCommand(app), newCausesCommand(app))
	return cmd
}
