// Package khjob holds the commands of "kubectl khjob".
package khjob

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

// NewRoot is the plugin's command tree.
func NewRoot(app *cli.App) *cobra.Command {
	root := app.Root("Trigger Kuberhealthy jobs, report their true result and reap them",
		"Trigger Kuberhealthy jobs, report their true result and reap them.")
	return root
}
