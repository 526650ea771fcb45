package jobset

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
)

func newRestart(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart NAME",
		Short: "Run every Job of a JobSet again",
		Long: `
			Start every Job again, finished ones too, and wait until the new pods are ready.

			A running JobSet restarts as it would after a failure, but without using up maxRestarts.
			A finished one has to be replaced, which deletes its old pods and their logs, so the
			command asks first. Under Kueue it is then queued anew.`,
		Example: `
			# Restart a run that hangs
			kubectl jobset restart sweep

			# Run a finished JobSet again
			kubectl jobset restart training --yes`,
	}
	flags := addChangeFlags(app, cmd, "Replace a finished JobSet in spite of a refusal that allows it")
	addFollowFlags(cmd, &flags.opts.Options)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.run(cmd.Context(), args, "restarted", jobset.Restart)
	}
	return app.Document(cmd, cli.Reference{
		Results: resultTypes,
		Needs:   append([]cli.Permission{{Verbs: "patch", Resources: jobSets + "/status", For: "a JobSet that runs"}}, editNeeds...),
		Uses:    slices.Concat(replaceUses, followUses),
	})
}
