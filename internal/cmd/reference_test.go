package cmd

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

var update = flag.Bool("update", false, "rewrite the generated pages of the manual")

func reference(plugin string) string {
	var page strings.Builder
	commands := commandsOf(newRoot(plugin))
	fmt.Fprintf(&page, "# kubectl %s: command reference\n\nGenerated from the commands' help by `make docs`.\n\n| Command | Does |\n|---|---|\n", plugin)
	for _, cmd := range commands[1:] {
		fmt.Fprintf(&page, "| [`%s`](#%s) | %s |\n", strings.TrimPrefix(cmd.CommandPath(), commands[0].CommandPath()+" "),
			strings.ReplaceAll(cmd.CommandPath(), " ", "-"), cmd.Short)
	}
	for _, cmd := range commands {
		help := strings.TrimSpace(cli.Help(cmd))
		if cmd.HasParent() {
			// Each page of help ends with the same pointer.
			help = help[:strings.LastIndex(help, "\n\n")]
		}
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s\n```\n", cmd.CommandPath(), help)
	}
	return page.String()
}

func TestReferenceIsCurrent(t *testing.T) {
	pages := map[string]string{
		"causes.md":                causesPage(),
		"reference/permissions.md": permissionsPage(t),
		"reference/json.md":        jsonPage(t),
		"reference/providers.md":   providersPage(t),
	}
	for plugin := range plugins {
		pages["reference/"+plugin+".md"] = reference(plugin)
	}
	for name, want := range pages {
		path := filepath.Join(repository, "docs", name)
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		got, _ := os.ReadFile(path)
		if diff := cmp.Diff(want, string(got)); diff != "" {
			t.Errorf("%s is out of date; run 'make docs' (-want +got):\n%s", path, diff)
		}
	}
}

// documented is a command with what it declares for the manual.
type documented struct {
	*cobra.Command
	cli.Reference
}

func documentedCommands(t *testing.T) []documented {
	var all []documented
	for _, plugin := range []string{"vk", "jobset", "khjob"} {
		app := cli.NewApp(plugin, nil, io.Discard, io.Discard)
		for _, cmd := range commandsOf(plugins[plugin](app)) {
			reference, declared := app.ReferenceOf(cmd)
			offline := cmd.Name() == "version" || strings.Contains(cmd.CommandPath(), "completion")
			if declared {
				all = append(all, documented{cmd, reference})
			} else if cmd.Runnable() && !offline {
				t.Errorf("%s does not call App.Document", cmd.CommandPath())
			}
		}
	}
	return all
}

// row is one line of a Markdown table.
func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(strings.Join(strings.Fields(cell), " "), "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func header(titles ...string) string {
	return row(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}
