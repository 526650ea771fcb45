package vk

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/retire"
)

// removalCommand is what drain, prune and delete share: flags, the plan, progress and the dump.
type removalCommand struct {
	app    *cli.App
	output *cli.Output
	dryRun client.DryRun
	yes    bool
	dump   string
}

func addRemovalFlags(app *cli.App, cmd *cobra.Command, timeout time.Duration) *removalCommand {
	r := &removalCommand{app: app, output: app.AddOutput(cmd)}
	cli.AddYes(cmd, &r.yes)
	cli.AddDryRun(cmd, &r.dryRun)
	cli.AddDump(cmd, &r.dump)
	cli.AddTimeout(cmd, timeout)
	return r
}

func (r *removalCommand) isDryRun() bool { return r.dryRun != client.DryRunNone }

// podLines lists the pods that have not gone, each with what holds it. Long lists are cut.
func podLines(pods []retire.AffectedPod) []string {
	const shown = 20
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod retire.AffectedPod) bool { return pod.State == retire.PodGone })
	var lines []string
	for _, pod := range pods[:min(len(pods), shown)] {
		line := "  pod " + pod.String()
		if pod.State != retire.PodPlanned {
			line += " is " + string(pod.State)
		}
		if pod.Reason != "" {
			line += ": " + pod.Reason
		}
		lines = append(lines, line)
	}
	if len(pods) > shown {
		lines = append(lines, fmt.Sprintf("  and %d more (-o json lists all)", len(pods)-shown))
	}
	return lines
}

func (r *removalCommand) showPlan(heading string, pods []retire.AffectedPod) {
	for _, line := range append([]string{heading}, podLines(pods)...) {
		r.app.Infof("%s", text.Line(line))
	}
}

// reportTo counts the pods that have gone, and says what holds the others.
func (r *removalCommand) reportTo(progress *cli.Progress, total int) func(retire.AffectedPod) {
	if r.isDryRun() {
		return nil
	}
	gone := 0
	return func(pod retire.AffectedPod) {
		if pod.Reason != "" {
			r.app.Infof("pod %s is %s: %s", pod.Ref, pod.State, text.Line(pod.Reason))
		}
		if pod.State == retire.PodGone {
			gone++
			progress.Count(gone, max(total, gone), "pods gone:")
		}
	}
}

// dumpNodes is --dump for a removal that did not end: the nodes, and the pods that are still on them.
func (r *removalCommand) dumpNodes(ctx context.Context, c *client.Client, nodes []client.Ref) {
	if r.dump == "" {
		return
	}
	read, cancel := grace.Period(ctx, 10*time.Second)
	defer cancel()
	opts := record.DumpOptions{Dir: r.dump}
	for _, ref := range nodes {
		if node, err := client.Get(read, c, client.Nodes, "", ref.Name); err == nil {
			opts.Objects = append(opts.Objects, node)
		}
		onNode := client.Query{FieldSelector: "spec.nodeName=" + ref.Name}
		err := client.Each(read, c, client.Pods, onNode, func(pod *corev1.Pod) error {
			opts.Pods = append(opts.Pods, pod)
			return nil
		})
		if err != nil {
			r.app.Warnf("not in the dump: the pods of node %s: %s", ref.Name, cli.Explain(err))
		}
	}
	report.Dump(ctx, r.app, opts)
}
