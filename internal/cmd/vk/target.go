package vk

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk/internal/view"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/target"
)

func newTargetCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "target -f FILE --node NODE",
		Short: "Print a manifest with what sends its pods to a virtual node",
		Long: `
			Print a manifest with the selector and tolerations that send its pods to a virtual node.
			Nothing in the cluster is changed.

			It edits Pods, JobSets, khjobs and every other kind with a pod template, and passes the rest
			through. It refuses a template whose own rules exclude the node, and warns of fields that
			the node cannot run. Comments are not kept.`,
		Example: `
			kubectl vk target -f examples/vk/web.yaml --node mock-1 | kubectl apply -f -`,
		Args: cli.NoArgs,
	}
	files, output := app.AddFiles(cmd, "File, directory or - with the workloads"), app.AddOutput(cmd)
	node := cmd.Flags().String("node", "", "The virtual node to send the pods to")
	_ = cmd.RegisterFlagCompletionFunc("node", completeNodes(app))
	cli.AddTimeout(cmd, cli.ReadTimeout)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if len(files.Paths) == 0 || *node == "" {
			return cli.Usagef("both -f and --node are required")
		}
		var opts target.Options
		if opts.Node, err = nodeArg(*node); err != nil {
			return err
		}
		if opts.Manifests, err = client.ReadManifests(*files); err != nil {
			return err
		}
		c, err := app.Client()
		if err != nil {
			return err
		}
		targeted, err := target.Aim(cmd.Context(), c, opts)
		if err != nil {
			return err
		}
		for _, warning := range targeted.Warnings {
			app.Warnf("%s", text.Line(warning))
		}
		return view.PrintManifests(output, targeted.Objects)
	}
	return app.Document(cmd, targetReference)
}
