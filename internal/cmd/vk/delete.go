package vk

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk/internal/view"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/deploy"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/retire"
)

type deleteCommand struct{ *removalCommand }

func newDeleteCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete NAME",
		Short: "Remove a virtual node, with its pods and the Deployment that serves it",
		Long: `
			Remove the Deployment and RBAC that "kubectl vk create" made, with the nodes that it serves.

			Pods on those nodes are evicted first, within their disruption budgets, while the node can
			still stop them in its backend; if there are any, you are asked. If it is cut short, run
			it again.

			A virtual node that "create" did not make is removed with its pods, provided that nothing
			serves it any more. A node that is real, or that something else serves, is never touched.`,
		Example: `
			# See what would go
			kubectl vk delete edge --dry-run

			kubectl vk delete edge --yes`,
		Args: cli.Args(1, 1, "a node name"),
		ValidArgsFunction: cli.FirstArg(app.CompleteFunc(func(ctx context.Context, c *client.Client, _ []string) ([]string, error) {
			names, _ := deploy.Names(ctx, c, app.Namespace())
			nodes, err := virtualValues(ctx, c, nameOfNode)
			return sets.List(sets.New(append(names, nodes...)...)), err
		})),
	}
	d := &deleteCommand{removalCommand: addRemovalFlags(app, cmd, 10*time.Minute)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return d.run(cmd.Context(), args[0]) }
	return app.Document(cmd, deleteReference)
}

func (d *deleteCommand) run(ctx context.Context, arg string) error {
	name, err := nodeArg(arg)
	if err != nil {
		return err
	}
	opts := retire.DeleteOptions{Name: name, Namespace: d.app.Namespace(), DryRun: d.dryRun}
	c, err := d.app.Client()
	if err != nil {
		return err
	}
	plan, err := retire.PlanDelete(ctx, c, opts)
	if err != nil {
		return err
	}
	result := &plan.Result
	if len(result.Pods) > 0 && !d.isDryRun() {
		pods := text.Count(len(result.Pods), "pod")
		d.showPlan(fmt.Sprintf("%s: %s to remove", name, pods), result.Pods)
		if err := d.app.Confirm(ctx, d.yes, fmt.Sprintf("Remove %s and delete %s?", pods, name)); err != nil {
			return err
		}
	}
	progress := d.app.Progress()
	plan.Progress = d.reportTo(progress, len(result.Pods))
	err = plan.Apply(ctx, c)
	progress.Done()
	for _, warning := range result.Warnings {
		d.app.Warnf("%s", warning)
	}
	printErr := d.view(err).PrintOne(d.output, *result)
	if err == nil || d.isDryRun() {
		return errors.Join(err, printErr)
	}
	if cli.IsTimeout(ctx) {
		var nodes []client.Ref
		for _, o := range result.Objects {
			if o.Kind == "Node" {
				nodes = append(nodes, o.Ref)
			}
		}
		d.dumpNodes(ctx, c, nodes)
	}
	return cli.Unfinished(err, "The deletion is unfinished, and a node that it cordoned stays so.",
		diagnosis.Kubectl(opts.Namespace, "vk", "delete", name))
}

func (d *deleteCommand) view(failure error) cli.View[retire.NodeDeletion] {
	return cli.View[retire.NodeDeletion]{
		Name: func(n retire.NodeDeletion) string { return view.NodeName(n.Metadata) },
		Text: cli.EachLine(func(n retire.NodeDeletion) (lines []string) {
			if failure != nil {
				return append([]string{n.Metadata.Name + " not deleted" + cli.DryRunSuffix(d.dryRun)},
					podLines(n.Pods)...)
			}
			for _, o := range n.Objects {
				lines = append(lines, o.String()+" deleted"+cli.DryRunSuffix(d.dryRun))
			}
			return append(lines, podLines(n.Pods)...)
		}),
	}
}
