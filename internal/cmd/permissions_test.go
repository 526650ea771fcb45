package cmd

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

const permissionsIntroduction = `# Permissions

Generated from the commands' declarations by ` + "`make docs`" + `.

The plugins act as you, with your kubeconfig. Without a required permission a command exits 1 and names the verb and resource to ask
for. Without another one it gives a partial answer that says what is missing, or only the use that is named fails. To see what a role
gives, run the command with ` + "`--as`" + `. Completion of names needs ` + "`list`" + ` on the kind.
`

var knownVerbs = strings.Fields("get list watch create update patch delete deletecollection impersonate bind escalate approve")

func permissionsPage(t *testing.T) string {
	page := permissionsIntroduction
	for _, cmd := range documentedCommands(t) {
		if len(cmd.Needs)+len(cmd.Uses) == 0 {
			continue
		}
		page += fmt.Sprintf("\n## %s\n\n%s", cmd.CommandPath(), header("Verbs", "Resources", "Required", "For"))
		for i, p := range slices.Concat(cmd.Needs, cmd.Uses) {
			checkVerbs(t, cmd, p)
			required := "no"
			if i < len(cmd.Needs) {
				required = "yes"
			}
			page += row(strings.Join(strings.Fields(p.Verbs), ", "), "`"+strings.Join(strings.Fields(p.Resources), "`, `")+"`", required, p.For)
		}
	}
	return page
}

func checkVerbs(t *testing.T, cmd documented, p cli.Permission) {
	for verb := range strings.FieldsSeq(p.Verbs) {
		if !slices.Contains(knownVerbs, verb) {
			t.Errorf("%s: %q is not a verb of RBAC", cmd.CommandPath(), verb)
		}
	}
}
