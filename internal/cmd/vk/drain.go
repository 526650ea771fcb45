package vk

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk/internal/view"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/retire"
)

type drainCommand struct {
	*removalCommand
	nodes *nodeFlags
	opts  retire.DrainOptions
	grace int64
	wait  bool
}

func newDrainCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain NODE...",
		Short: "Cordon virtual nodes and evict their pods",
		Long: `
			Cordon virtual nodes, evict their pods, and wait until those have gone.

			Pods are chosen by kubectl drain's rules, and evicted within their disruption budgets. The
			plan is shown first; if any pod may not be evicted, or a named node is not virtual, nothing
			is changed. Exits 3 if the pods cannot finish because nothing serves their node.

			A dry run exits 1 if a budget allows no eviction now, or would be used up by pods that no
			other node can replace.`,
		Example: `
			# See what would be evicted
			kubectl vk drain mock-1 --dry-run

			# Drain, leaving DaemonSets' pods and taking pods that no controller will replace
			kubectl vk drain mock-1 --ignore-daemonsets --force --yes`,
	}
	d := &drainCommand{removalCommand: addRemovalFlags(app, cmd, 10*time.Minute), nodes: addNodeFlags(app, cmd)}
	flags := cmd.Flags()
	flags.BoolVar(&d.opts.Force, "force", false, "Also evict pods that no controller will replace")
	flags.BoolVar(&d.opts.IgnoreDaemonSets, "ignore-daemonsets", false, "Leave DaemonSets' pods on the node")
	flags.BoolVar(&d.opts.DeleteEmptyDirData, "delete-emptydir-data", false,
		"Also evict pods with emptyDir volumes, whose data is lost")
	flags.StringVar(&d.opts.PodSelector, "pod-selector", "", "Evict only the pods that match this label selector")
	flags.Int64Var(&d.grace, "grace-period", -1, "Seconds that each pod gets to stop; negative leaves it its own")
	flags.BoolVar(&d.wait, "wait", true, "Wait until the evicted pods have gone")
	cmd.Args = d.nodes.required
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return d.run(cmd.Context(), args) }
	return app.Document(cmd, drainReference)
}

func (d *drainCommand) run(ctx context.Context, args []string) error {
	if _, err := labels.Parse(d.opts.PodSelector); err != nil {
		return cli.Usagef("invalid --pod-selector %q: %w", d.opts.PodSelector, err)
	}
	c, selection, err := d.nodes.connect(args)
	if err != nil {
		return err
	}
	d.opts.Selection, d.opts.DryRun, d.opts.NoWait = selection, d.dryRun, !d.wait
	if d.grace >= 0 {
		d.opts.GracePeriodSeconds = &d.grace
	}
	plan, err := retire.PlanDrain(ctx, c, d.opts)
	if err != nil {
		return err
	}
	total, err := d.confirm(ctx, plan)
	if err != nil {
		return err
	}
	progress := d.app.Progress()
	plan.Progress = d.reportTo(progress, total)
	err = plan.Apply(ctx, c)
	progress.Done()
	for _, gap := range plan.Missing {
		d.app.Warnf("not checked: %s", gap)
	}
	printErr := d.view(err).Print(d.output, selection.Names, plan.Nodes)
	if err == nil || d.isDryRun() {
		return errors.Join(err, printErr)
	}
	return d.unfinished(ctx, c, plan, err)
}

func (d *drainCommand) confirm(ctx context.Context, plan *retire.DrainPlan) (total int, err error) {
	for _, n := range plan.Nodes {
		total += len(n.Pods)
		if n.Warning != "" {
			d.app.Warnf("%s: %s", view.NodeName(n.Metadata), text.Line(n.Warning))
		}
		if len(n.Pods) > 0 && !d.isDryRun() {
			d.showPlan(fmt.Sprintf("%s: %s to evict", view.NodeName(n.Metadata), text.Count(len(n.Pods), "pod")), n.Pods)
		}
	}
	if total == 0 || d.isDryRun() {
		return total, nil
	}
	return total, d.app.Confirm(ctx, d.yes,
		fmt.Sprintf("Cordon %s and evict %s?", text.Count(len(plan.Nodes), "node"), text.Count(total, "pod")))
}

func (d *drainCommand) view(failure error) cli.View[retire.NodeDrain] {
	return cli.View[retire.NodeDrain]{
		Name: func(n retire.NodeDrain) string { return view.NodeName(n.Metadata) },
		Text: cli.EachLine(func(n retire.NodeDrain) []string {
			state := "not drained"
			switch {
			case n.Drained:
				state = "drained"
			case failure != nil:
				state += cli.DryRunSuffix(d.dryRun)
			case d.isDryRun():
				state = "drained" + cli.DryRunSuffix(d.dryRun)
			default:
				state = "cordoned, and its pods are terminating"
			}
			return append([]string{view.NodeName(n.Metadata) + " " + state}, podLines(n.Pods)...)
		}),
	}
}

func (d *drainCommand) unfinished(ctx context.Context, c *client.Client, plan *retire.DrainPlan, err error) error {
	var (
		undrained []client.Ref
		names     []string
	)
	for _, n := range plan.Nodes {
		if !n.Drained {
			undrained, names = append(undrained, n.Metadata), append(names, n.Metadata.Name)
		}
	}
	stranded := errors.Is(err, retire.ErrStranded)
	if stranded || cli.IsTimeout(ctx) {
		d.dumpNodes(ctx, c, undrained)
	}
	if stranded {
		return cli.Unfinished(cli.Exitf(cli.Unhealthy, "%w", err), "Serve the node again, or remove it with its pods.",
			diagnosis.Kubectl("", append([]string{"vk", "prune", "--older-than", "0s"}, names...)...))
	}
	return cli.Unfinished(err, "Cordons and evictions that were made stay. Run the drain again to go on, or reopen the nodes.",
		diagnosis.Kubectl("", append([]string{"vk", "uncordon"}, names...)...))
}
