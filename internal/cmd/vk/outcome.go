package vk

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/retire"
)

// This file holds what the commands that change nodes share: plans, progress and result lines.

// podLines lists the pods that have not gone, each with what holds it. Long lists are cut.
func podLines(pods []retire.AffectedPod) []string {
	const shown = 20
	pods = remaining(pods)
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

func remaining(pods []retire.AffectedPod) []retire.AffectedPod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod retire.AffectedPod) bool { return pod.State == retire.PodGone })
}

func showPlan(app *cli.App, heading string, pods []retire.AffectedPod) {
	for _, line := range append([]string{heading}, podLines(pods)...) {
		app.Infof("%s", text.Line(line))
	}
}

// removalProgress counts the pods that have gone, and says what holds the others.
func removalProgress(app *cli.App, progress *cli.Progress, total int) func(retire.AffectedPod) {
	gone := 0
	return func(pod retire.AffectedPod) {
		if pod.Reason != "" {
			app.Infof("pod %s is %s: %s", pod.Ref, pod.State, text.Line(pod.Reason))
		}
		if pod.State == retire.PodGone {
			gone++
			progress.Count(gone, max(total, gone), "pods gone:")
		}
	}
}

// dumpNodes is --dump for a removal that did not end: the nodes, and the pods that are still on them.
func dumpNodes(ctx context.Context, app *cli.App, c *client.Client, dir string, nodes []client.Ref) {
	if dir == "" {
		return
	}
	read, cancel := grace.Period(ctx, 10*time.Second)
	defer cancel()
	opts := record.DumpOptions{Dir: dir}
	for _, ref := range nodes {
		if node, err := client.Get(read, c, client.Nodes, "", ref.Name); err == nil {
			opts.Objects = append(opts.Objects, node)
		}
		err := client.Each(read, c, client.Pods, client.Query{FieldSelector: "spec.nodeName=" + ref.Name}, func(pod *corev1.Pod) error {
			opts.Pods = append(opts.Pods, pod)
			return nil
		})
		if err != nil {
			app.Warnf("not in the dump: the pods of node %s: %s", ref.Name, cli.Explain(err))
		}
	}
	report.Dump(ctx, app, opts)
}
