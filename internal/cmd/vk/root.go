// Package vk holds the commands of "kubectl vk".
package vk

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk/pod"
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
	addGroup(root, "Serve virtual nodes:",
		newRunCommand(app),
		newProvidersCommand(app),
		newCreateCommand(app),
		newDeleteCommand(app),
	)
	addGroup(root, "Explain pods on any node:", pod.NewCommand(app))
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
