package vk

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
)

func newDescribeCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "describe NODE...",
		Short: "Show a virtual node with its pods and events",
		Long: `
			Show a virtual node: what serves it, its heartbeat, load, labels and taints, what it cannot
			run, and its pods and events.

			The pods of a stale node are shown as Unknown, since nobody updates their status.`,
		Example: `
			kubectl vk describe mock-1`,
	}
	nodes, output := addNodeFlags(app, cmd), app.AddOutput(cmd)
	cmd.Args = nodes.required
	cli.AddTimeout(cmd, cli.ReadTimeout)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, selection, err := nodes.connect(args)
		if err != nil {
			return err
		}
		found, err := vnode.Describe(cmd.Context(), c, selection)
		if err != nil {
			return err
		}
		view := nodes.view(nil)
		view.Text = func(w io.Writer, found []vnode.VirtualNode) error {
			pages := make([]string, len(found))
			for i, n := range found {
				page := nodePage{output: output}
				if err := page.describe(n); err != nil {
					return err
				}
				pages[i] = page.String()
			}
			_, err := io.WriteString(w, strings.Join(pages, "\n"))
			return err
		}
		return view.Print(output, selection.Names, found)
	}
	return app.Document(cmd, describeReference)
}

// nodePage is the description of one node.
type nodePage struct {
	strings.Builder
	output *cli.Output
}

// field writes one value a line, and nothing if there is none.
func (p *nodePage) field(label string, values ...string) {
	label += ":"
	for _, value := range values {
		if value != "" {
			fmt.Fprintf(p, "%-13s%s\n", label, text.Line(value))
			label = ""
		}
	}
}

func (p *nodePage) describe(n vnode.VirtualNode) error {
	p.field("Name", n.Metadata.Name)
	p.field("Provider", fmt.Sprintf("%s (%s, recognised by %s)", n.Provider, n.Vendor, n.RecognizedBy))
	p.field("Status", nodeStatus(n), n.Message)
	if n.Heartbeat == nil {
		p.field("Heartbeat", "never")
	} else {
		p.field("Heartbeat", heartbeatAge(n)+" ago")
	}
	p.field("Age", cli.Age(n.AsOf, n.Created.Time))
	p.field("Version", n.Version)
	p.field("Served by", n.Details.ServedBy)
	p.field("Serving pod", n.Details.ServingPod)
	p.field("Endpoint", n.Endpoint)
	p.field("Allocatable", fmt.Sprintf("cpu %s, memory %s, pods %d", cores(n.Allocatable.CPUMillis),
		memorySize(n.Allocatable.MemoryBytes), n.Allocatable.Pods))
	if r := n.Requested; r != nil {
		p.field("Requested", fmt.Sprintf("%s, pods %d", shareOf(r.CPUMillis, r.MemoryBytes, n.Allocatable), r.Pods))
	}
	if n.Load.Source == vnode.LoadUsage {
		p.field("Usage", shareOf(n.Load.CPUMillis, n.Load.MemoryBytes, n.Allocatable))
	} else {
		p.field("Usage", "unknown: "+n.Load.Reason)
	}
	var labels, taints, unsupported []string
	for _, key := range slices.Sorted(maps.Keys(n.Labels)) {
		labels = append(labels, key+"="+n.Labels[key])
	}
	for _, taint := range n.Taints {
		taints = append(taints, taint.ToString())
	}
	for features := range slices.Chunk(n.Details.Unsupported, 5) {
		unsupported = append(unsupported, strings.Trim(fmt.Sprint(features), "[]"))
	}
	p.field("Labels", labels...)
	p.field("Taints", taints...)
	p.field("Cannot run", unsupported...)
	p.field("Missing", n.Missing.Strings()...)
	return errors.Join(
		writeSection(p, "Conditions", conditionColumns(n.AsOf), n.Details.Conditions),
		writeSection(p, "Pods", hostedPodColumns(n.AsOf), n.Details.Pods),
		writeSection(p, "Events", nodeEventColumns(n.AsOf), n.Details.Events),
	)
}

func shareOf(cpuMillis, memoryBytes int64, of vnode.Resources) string {
	return fmt.Sprintf("cpu %s (%s), memory %s (%s)", cores(cpuMillis), percent(cpuMillis, of.CPUMillis),
		memorySize(memoryBytes), percent(memoryBytes, of.MemoryBytes))
}

func writeSection[T any](p *nodePage, title string, columns []cli.Column[T], items []T) error {
	if len(items) == 0 {
		return nil
	}
	var table strings.Builder
	if err := cli.WriteTable(&table, p.output, columns, items); err != nil {
		return err
	}
	p.WriteString(title + ":\n")
	for line := range strings.Lines(table.String()) {
		p.WriteString("  " + line)
	}
	return nil
}

func conditionColumns(now time.Time) []cli.Column[corev1.NodeCondition] {
	return []cli.Column[corev1.NodeCondition]{
		{Header: "TYPE", Value: func(c corev1.NodeCondition) string { return string(c.Type) }},
		{Header: "STATUS", Value: func(c corev1.NodeCondition) string { return string(c.Status) }},
		{Header: "SINCE", Value: func(c corev1.NodeCondition) string { return cli.Age(now, c.LastTransitionTime.Time) }},
		{Header: "REASON", Value: func(c corev1.NodeCondition) string { return c.Reason }, MaxWidth: 40},
		{Header: "MESSAGE", Value: func(c corev1.NodeCondition) string { return c.Message }, Wide: true},
	}
}

func hostedPodColumns(now time.Time) []cli.Column[vnode.HostedPod] {
	return []cli.Column[vnode.HostedPod]{
		{Header: "NAMESPACE", Value: func(p vnode.HostedPod) string { return p.Namespace }},
		{Header: "NAME", Value: func(p vnode.HostedPod) string { return p.Name }},
		{Header: "STATUS", Value: func(p vnode.HostedPod) string { return p.Status }},
		{Header: "CPU-REQ", Value: func(p vnode.HostedPod) string { return cores(p.Requested.CPUMillis) }},
		{Header: "MEM-REQ", Value: func(p vnode.HostedPod) string { return memorySize(p.Requested.MemoryBytes) }},
		{Header: "AGE", Value: func(p vnode.HostedPod) string { return cli.Age(now, p.Created.Time) }},
	}
}

func nodeEventColumns(now time.Time) []cli.Column[vnode.NodeEvent] {
	return []cli.Column[vnode.NodeEvent]{
		{Header: "AGE", Value: func(e vnode.NodeEvent) string { return cli.Age(now, e.Last.Time) }},
		{Header: "TYPE", Value: func(e vnode.NodeEvent) string { return e.Type }},
		{Header: "REASON", Value: func(e vnode.NodeEvent) string { return e.Reason }, MaxWidth: 24},
		{Header: "MESSAGE", Value: func(e vnode.NodeEvent) string { return e.Message }, MaxWidth: 52},
	}
}
