package vk

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk/internal/view"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
)

func newListCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list [NODE...]",
		Aliases: []string{"ls", "get"},
		Short:   "List the virtual nodes of any vendor",
		Long: `
			List the virtual nodes of any vendor, with the age of each one's heartbeat and the share of
			its CPU and memory that pods request.

			A node is Stale once its heartbeat has stopped, even while kubectl still shows it as Ready.`,
		Example: `
			# List all virtual nodes
			kubectl vk list

			# Add vendor, version and kubelet endpoint, for one provider
			kubectl vk list --provider mock -o wide`,
	}
	nodes, output := addNodeFlags(app, cmd), app.AddOutput(cmd)
	var watch bool
	cli.AddWatch(cmd, &watch)
	cli.AddTimeout(cmd, cli.ReadTimeout)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, selection, err := nodes.connect(args)
		if err != nil {
			return err
		}
		results := nodes.view(listColumns)
		if watch {
			return vnode.Watch(cmd.Context(), c, selection,
				watchNodes(app, results.Stream(output, func(n vnode.VirtualNode) client.Ref { return n.Metadata })))
		}
		found, err := vnode.List(cmd.Context(), c, selection)
		if err != nil {
			return err
		}
		warnMissing(app, found)
		return results.Print(output, selection.Names, found)
	}
	return app.Document(cmd, listReference)
}

// watchNodes prints changes, and says on stderr when a node goes, since that has no row.
func watchNodes(app *cli.App, stream *cli.Stream[vnode.VirtualNode]) func([]vnode.VirtualNode) error {
	var known map[client.Ref]bool
	return func(nodes []vnode.VirtualNode) error {
		if known == nil {
			warnMissing(app, nodes)
		}
		present := map[client.Ref]bool{}
		for _, n := range nodes {
			present[n.Metadata] = true
		}
		for ref := range known {
			if !present[ref] {
				app.Infof("%s is gone", view.NodeName(ref))
			}
		}
		known = present
		return stream.Update(nodes)
	}
}

var listColumns = []nodeColumn{
	nodeNameColumn,
	nodeProviderColumn,
	{Header: "STATUS", Value: nodeStatus, Outcome: nodeOutcome},
	nodeBeatColumn,
	nodePodsColumn,
	{Header: "CPU-REQ", Value: requestedShare(func(r vnode.Resources) int64 { return r.CPUMillis })},
	{Header: "MEM-REQ", Value: requestedShare(func(r vnode.Resources) int64 { return r.MemoryBytes })},
	{Header: "AGE", Value: func(n vnode.VirtualNode) string { return cli.Age(n.AsOf, n.Created.Time) }, Clock: true},
	{Header: "VENDOR", Value: func(n vnode.VirtualNode) string { return n.Vendor }, Wide: true},
	{Header: "VERSION", Value: func(n vnode.VirtualNode) string { return n.Version }, Wide: true},
	{Header: "ENDPOINT", Value: func(n vnode.VirtualNode) string { return n.Endpoint }, Wide: true},
}

func requestedShare(amount func(vnode.Resources) int64) func(vnode.VirtualNode) string {
	return func(n vnode.VirtualNode) string {
		if n.Requested == nil {
			return unknownCell
		}
		return percent(amount(*n.Requested), amount(n.Allocatable))
	}
}
