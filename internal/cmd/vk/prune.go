package vk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk/internal/view"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/retire"
)

type pruneCommand struct {
	*removalCommand
	nodes *nodeFlags
	opts  retire.PruneOptions
	wait  bool
	// now is the API server's clock.
	now func() time.Time
}

func newPruneCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune [NODE...]",
		Short: "Remove dead virtual nodes and their stranded pods",
		Long: `
			Remove the virtual nodes whose heartbeat has been gone for --older-than, and the pods that
			are stranded on them. The plan is shown first.

			A real node is never taken, nor one whose lease is still good, nor one that comes back
			before it is deleted. Only Kubernetes objects go: work that the node left running in its
			backend keeps running there.`,
		Example: `
			# See which nodes have been dead for ten minutes
			kubectl vk prune --dry-run

			# Remove those that have been dead for a day
			kubectl vk prune --older-than 1d --yes`,
	}
	p := &pruneCommand{removalCommand: addRemovalFlags(app, cmd, 5*time.Minute), nodes: addNodeFlags(app, cmd)}
	cli.DurationVar(cmd, &p.opts.OlderThan, "older-than", 10*time.Minute,
		"Take only nodes whose heartbeat has been gone this long")
	cmd.Flags().BoolVar(&p.wait, "wait", true, "Wait until the nodes and pods have gone")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return p.run(cmd.Context(), args) }
	return app.Document(cmd, pruneReference)
}

func (p *pruneCommand) run(ctx context.Context, args []string) error {
	c, selection, err := p.nodes.connect(args)
	if err != nil {
		return err
	}
	p.now = c.Now
	p.opts.Selection, p.opts.DryRun, p.opts.NoWait = selection, p.dryRun, !p.wait
	p.opts.Listening = func(d time.Duration) {
		p.app.Infof("the control plane has not given up on every node yet; listening %s for a heartbeat", text.Duration(d))
	}
	plan, err := retire.PlanPrune(ctx, c, p.opts)
	if err != nil {
		return err
	}
	pods, err := p.confirm(ctx, plan)
	if err != nil {
		return err
	}
	progress := p.app.Progress()
	plan.Progress = p.reportTo(progress, pods)
	err = plan.Apply(ctx, c)
	progress.Done()
	shown := plan.Nodes
	if p.output.Format() == "name" {
		// A bare name cannot say that its node is still there.
		shown = slices.DeleteFunc(slices.Clone(shown), func(n retire.NodePrune) bool {
			return n.Kept != "" || (err != nil && !n.Pruned)
		})
	}
	printErr := p.view(err).Print(p.output, selection.Names, shown)
	if err == nil || p.isDryRun() {
		return errors.Join(err, printErr)
	}
	if cli.IsTimeout(ctx) {
		var left []client.Ref
		for _, n := range plan.Nodes {
			if !n.Pruned {
				left = append(left, n.Metadata)
			}
		}
		p.dumpNodes(ctx, c, left)
	}
	return cli.Unfinished(err,
		"The control plane removes the pods of a deleted node by itself, unless a finalizer holds them.",
		diagnosis.Kubectl("", "vk", "list"))
}

func (p *pruneCommand) confirm(ctx context.Context, plan *retire.PrunePlan) (pods int, err error) {
	if len(plan.Nodes) == 0 || p.isDryRun() {
		return 0, nil
	}
	for _, n := range plan.Nodes {
		pods += len(n.Pods)
		p.showPlan(fmt.Sprintf("%s: %s", view.NodeName(n.Metadata), describeDead(n, p.now())), n.Pods)
	}
	return pods, p.app.Confirm(ctx, p.yes,
		fmt.Sprintf("Delete %s and %s?", text.Count(len(plan.Nodes), "node"), text.Count(pods, "pod")))
}

func describeDead(n retire.NodePrune, now time.Time) string {
	beat := "no heartbeat ever"
	if n.Heartbeat != nil {
		beat = "last heartbeat " + cli.Age(now, n.Heartbeat.Time) + " ago"
	}
	return fmt.Sprintf("provider %s, %s, %s", n.Provider, beat, text.Count(len(n.Pods), "stranded pod"))
}

func (p *pruneCommand) view(failure error) cli.View[retire.NodePrune] {
	return cli.View[retire.NodePrune]{
		Name:  func(n retire.NodePrune) string { return view.NodeName(n.Metadata) },
		Empty: p.nodes.none() + " that have been dead for " + text.Duration(p.opts.OlderThan) + ".",
		Text: cli.EachLine(func(n retire.NodePrune) []string {
			var state string
			switch {
			case n.Kept != "":
				return []string{view.NodeName(n.Metadata) + " kept: " + n.Kept}
			case n.Pruned:
				state = "pruned, with " + text.Count(len(n.Pods), "pod")
			case failure != nil:
				state = "not fully pruned"
			case p.isDryRun():
				state = "pruned: " + describeDead(n, p.now()) + cli.DryRunSuffix(p.dryRun)
			default:
				state = "is being pruned"
			}
			return append([]string{view.NodeName(n.Metadata) + " " + state}, podLines(n.Pods)...)
		}),
	}
}
