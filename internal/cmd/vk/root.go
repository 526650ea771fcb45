// Package vk holds the commands of "kubectl vk".
package vk

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk/pod"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk/serve"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/azurebatch"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/cri"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/mock"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/nomad"
)

// NewRoot is the plugin's command tree.
func NewRoot(app *cli.App) *cobra.Command {
	root := app.Root("Manage and serve virtual nodes, and explain the lifecycle of any pod",
		"Manage the virtual nodes of any vendor, serve your own, and explain the lifecycle of any pod.")
	addGroup(root, "Inspect virtual nodes:",
		newListCommand(app),
		newDescribeCommand(app),
		newTopCommand(app),
		newDoctorCommand(app),
		newLogsCommand(app),
	)
	addGroup(root, "Manage virtual nodes:",
		newTargetCommand(app),
		newCordonCommand(app),
		newUncordonCommand(app),
		newDrainCommand(app),
		newPruneCommand(app),
	)
	serving := serve.Program{
		Name: "kubectl vk", Binary: "kubectl-vk",
		Providers: []provider.Definition{mock.Definition(), nomad.Definition(), cri.Definition(), azurebatch.Definition()},
		RunOnly:   []string{"mock-provision-claims"},
	}
	addGroup(root, "Serve virtual nodes:", append(serving.Commands(app), newDeleteCommand(app))...)
	addGroup(root, "Explain pods on any node:", pod.NewCommand(app))
	root.AddCommand(pod.Pointers()...)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
