package jobset

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
)

func newResume(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume NAME",
		Short: "Let a suspended JobSet run",
		Long: `
			Resume a suspended JobSet, and wait until its pods are ready.

			Under Kueue it activates the Workload, and the wait includes the time in the queue.`,
		Example: `
			# Carry on, and give up if the pods are not ready in five minutes
			kubectl jobset resume sweep --timeout 5m`,
	}
	flags := addChangeFlags(app, cmd, "Clear spec.suspend even if an owner would set it back")
	addFollowFlags(cmd, &flags.opts.Options)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.run(cmd.Context(), args, "resumed", jobset.Resume)
	}
	return app.Document(cmd, cli.Reference{Results: changeResults, Needs: editNeeds, Uses: slices.Concat(queueUses, followUses)})
}
