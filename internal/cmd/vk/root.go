// Package vk holds the commands of "kubectl vk".
package vk

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

// NewRoot is the plugin's command tree.
func NewRoot(app *cli.App) *cobra.Command {
	root := app.Root("Manage and serve virtual nodes, and explain the lifecycle of any pod",
		"Manage and serve virtual nodes, and explain the lifecycle of any pod.")
	return root
}
