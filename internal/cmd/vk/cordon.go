package vk

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk/internal/view"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/retire"
)

func newCordonCommand(app *cli.App) *cobra.Command {
	return withCordon(app, retire.CordonOptions{}, &cobra.Command{
		Use:   "cordon NODE...",
		Short: "Stop new pods from being scheduled to virtual nodes",
		Long: `
			Stop new pods from being scheduled to virtual nodes. Their pods keep running.

			If a named node is not virtual, nothing is changed. A selector passes over such nodes.`,
		Example: `
			kubectl vk cordon mock-1

			# Cordon every node of one provider
			kubectl vk cordon --provider mock`,
	})
}

func newUncordonCommand(app *cli.App) *cobra.Command {
	return withCordon(app, retire.CordonOptions{Uncordon: true}, &cobra.Command{
		Use:   "uncordon NODE...",
		Short: "Let pods be scheduled to virtual nodes again",
		Long: `
			Let pods be scheduled to virtual nodes again, after a cordon or a drain.

			If a named node is not virtual, nothing is changed. A selector passes over such nodes.`,
		Example: `
			kubectl vk uncordon mock-1`,
	})
}

func withCordon(app *cli.App, opts retire.CordonOptions, cmd *cobra.Command) *cobra.Command {
	nodes, output := addNodeFlags(app, cmd), app.AddOutput(cmd)
	cmd.Args = nodes.required
	cli.AddDryRun(cmd, &opts.DryRun)
	cli.AddTimeout(cmd, cli.ReadTimeout)

	results := cli.View[retire.NodeCordon]{
		Name: func(n retire.NodeCordon) string { return view.NodeName(n.Metadata) },
		Text: cli.EachLine(func(n retire.NodeCordon) []string {
			verb := cmd.Name() + "ed"
			if !n.Changed {
				verb = "already " + verb
			}
			return []string{view.NodeName(n.Metadata) + " " + verb + cli.DryRunSuffix(opts.DryRun)}
		}),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, selection, err := nodes.connect(args)
		if err != nil {
			return err
		}
		opts.Selection = selection
		changed, err := retire.Cordon(cmd.Context(), c, opts)
		if len(changed) == 0 {
			return err
		}
		return errors.Join(err, results.Print(output, selection.Names, changed))
	}
	return app.Document(cmd, cordonReference)
}
