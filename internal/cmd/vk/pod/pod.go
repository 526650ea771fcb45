// Package pod holds the commands of "kubectl vk pod".
package pod

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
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

// Pointers are hidden commands for the root that answer "kubectl vk why" with where the command is.
func Pointers() []*cobra.Command {
	var pointers []*cobra.Command
	for _, name := range []string{"why", "wait", "timeline", "latency", "trace", "dump", "causes"} {
		pointers = append(pointers, &cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true,
			RunE: func(_ *cobra.Command, args []string) error {
				meant := text.Command(append([]string{"kubectl", "vk", "pod", name}, args...)...)
				return cli.Usagef("%q is a command of \"kubectl vk pod\": run %s", name, meant)
			},
		})
	}
	return pointers
}
