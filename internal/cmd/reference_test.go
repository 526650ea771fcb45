package cmd

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

var update = flag.Bool("update", false, "rewrite the command reference")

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
	for plugin := range plugins {
		path, want := filepath.Join(repository, "docs", "reference", plugin+".md"), reference(plugin)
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
