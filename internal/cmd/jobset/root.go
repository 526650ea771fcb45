// Package jobset holds the commands of "kubectl jobset".
package jobset

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

// NewRoot is the plugin's command tree.
func NewRoot(app *cli.App) *cobra.Command {
	root := app.Root("Submit, scale, follow and explain JobSets", `
		Submit, scale, follow and explain JobSets.

		Every change is followed to the Jobs and pods, and every bad outcome comes with its cause.`)
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = id
			root.AddCommand(cmd)
		}
	}
	group("change", "Run and change:", newCreate(app), newSubmit(app), newScale(app), newAutoscale(app),
		newSuspend(app), newResume(app), newRestart(app), newDelete(app))
	group("inspect", "Follow and explain:", newList(app), newDescribe(app), newWait(app), newLogs(app), newWhy(app), newTimeline(app))
	return root
}
