package vk

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
)

func newTopCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top [NODE...]",
		Short: "Show the CPU and memory load of virtual nodes",
		Long: `
			Show the CPU and memory load of virtual nodes. It needs no metrics-server.

			SOURCE is "usage" where the node's kubelet endpoint gave measurements. Elsewhere it is
			"requests": the figures are then what the node's pods request, and a note says why.`,
		Example: `
			# Show the busiest nodes first
			kubectl vk top --sort-by cpu`,
	}
	nodes, output := addNodeFlags(app, cmd), app.AddOutput(cmd)
	sortBy := cmd.Flags().String("sort-by", "", `Put the highest "cpu" or "memory" first`)
	cli.CompleteValues(cmd, "sort-by", "cpu", "memory")
	cli.AddTimeout(cmd, cli.ReadTimeout)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		weight, known := loadWeights[*sortBy]
		if !known {
			return cli.Usagef("--sort-by is cpu or memory, not %q", *sortBy)
		}
		c, selection, err := nodes.connect(args)
		if err != nil {
			return err
		}
		found, err := vnode.Top(cmd.Context(), c, selection)
		if err != nil {
			return err
		}
		slices.SortStableFunc(found, func(a, b vnode.VirtualNode) int { return cmp.Compare(weight(b.Load), weight(a.Load)) })
		warnMissing(app, found)
		if err := nodes.view(topColumns).Print(output, selection.Names, found); err != nil {
			return err
		}
		noteUnmeasured(app, found)
		return nil
	}
	return app.Document(cmd, topReference)
}

var loadWeights = map[string]func(*vnode.Load) int64{
	"":       func(*vnode.Load) int64 { return 0 },
	"cpu":    func(l *vnode.Load) int64 { return l.CPUMillis },
	"memory": func(l *vnode.Load) int64 { return l.MemoryBytes },
}

var topColumns = []nodeColumn{
	nodeNameColumn,
	nodeProviderColumn,
	nodeBeatColumn,
	nodePodsColumn,
	loadColumn("CPU", func(n vnode.VirtualNode) string { return cores(n.Load.CPUMillis) }),
	loadColumn("CPU%", func(n vnode.VirtualNode) string { return percent(n.Load.CPUMillis, n.Allocatable.CPUMillis) }),
	loadColumn("MEMORY", func(n vnode.VirtualNode) string { return memorySize(n.Load.MemoryBytes) }),
	loadColumn("MEM%", func(n vnode.VirtualNode) string { return percent(n.Load.MemoryBytes, n.Allocatable.MemoryBytes) }),
	{Header: "SOURCE", Value: func(n vnode.VirtualNode) string { return string(n.Load.Source) }},
	{Header: "REASON", Value: func(n vnode.VirtualNode) string { return n.Load.Reason }, Wide: true},
}

func loadColumn(header string, value func(vnode.VirtualNode) string) nodeColumn {
	return nodeColumn{Header: header, Value: func(n vnode.VirtualNode) string {
		if n.Load.Source == vnode.LoadUnknown {
			return unknownCell
		}
		return value(n)
	}}
}

func noteUnmeasured(app *cli.App, nodes []vnode.VirtualNode) {
	const shown = 5
	byReason := map[string][]string{}
	for _, n := range nodes {
		if n.Load.Reason != "" {
			byReason[n.Load.Reason] = append(byReason[n.Load.Reason], n.Metadata.Name)
		}
	}
	for i, reason := range slices.Sorted(maps.Keys(byReason)) {
		if i == shown {
			app.Infof("note: -o wide gives the reason for each other node")
			break
		}
		who := byReason[reason][0]
		if others := len(byReason[reason]) - 1; others > 0 {
			who += " and " + text.Count(others, "other node")
		}
		app.Infof("note: no usage for %s: %s", who, text.Line(reason))
	}
}
