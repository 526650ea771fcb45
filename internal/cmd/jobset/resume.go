package jobset

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
)

func newResume(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume NAME",
		Short: "Let a suspended JobSet run",
		Long:  "Resume a suspended JobSet, and wait until its pods are ready.",
		Example: `
			# Carry on, and give up if the pods are not ready in five minutes
			kubectl jobset resume sweep --timeout 5m`,
	}
	flags := addChangeFlags(app, cmd, "Resume it even if Kueue manages it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.run(cmd.Context(), args, "resumed", jobset.Resume)
	}
	return cmd
}
