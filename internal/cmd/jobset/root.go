// Package jobset holds the commands of "kubectl jobset".
package jobset

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

// NewRoot is the plugin's command tree.
func NewRoot(app *cli.App) *cobra.Command {
	root := app.Root("Submit, scale, follow and explain JobSets",
		"Submit, scale, follow and explain JobSets.")
	return root
}
