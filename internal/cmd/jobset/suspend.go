package jobset

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
)

func newSuspend(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend NAME",
		Short: "Stop the pods of a JobSet until it is resumed",
		Long: `
			Suspend a JobSet, and wait until its pods are gone.

			The pods are deleted, so work that they have not saved is lost. Jobs and pods that have
			succeeded do not run again. Under Kueue it deactivates the Workload, which frees the quota.`,
		Example: `
			# Free the nodes for a while
			kubectl jobset suspend sweep`,
	}
	flags := addChangeFlags(app, cmd, "Suspend even if an owner would undo it, or a stopped pod may fail its Job")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.run(cmd.Context(), args, "suspended", jobset.Suspend)
	}
	return app.Document(cmd, cli.Reference{Results: resultTypes, Needs: editNeeds, Uses: slices.Concat(queueUses, followUses)})
}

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
	return app.Document(cmd, cli.Reference{Results: resultTypes, Needs: editNeeds, Uses: slices.Concat(queueUses, followUses)})
}
