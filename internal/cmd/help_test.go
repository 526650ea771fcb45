package cmd

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/jobset"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/khjob"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk"
)

const repository = "../.."

var plugins = map[string]func(*cli.App) *cobra.Command{"vk": vk.NewRoot, "jobset": jobset.NewRoot, "khjob": khjob.NewRoot}

func newRoot(plugin string) *cobra.Command {
	return plugins[plugin](cli.NewApp(plugin, nil, io.Discard, io.Discard))
}

// commandsOf lists a command and all visible ones beneath it.
func commandsOf(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			all = append(all, commandsOf(child)...)
		}
	}
	return all
}

func allCommands() []*cobra.Command {
	return slices.Concat(commandsOf(newRoot("vk")), commandsOf(newRoot("jobset")), commandsOf(newRoot("khjob")))
}

func TestEveryCommandHasHelpWithExamples(t *testing.T) {
	for _, cmd := range allCommands() {
		if cmd.Short == "" || cmd.Long == "" || (cmd.Runnable() && !strings.Contains(cmd.Example, cmd.CommandPath())) {
			t.Errorf("%s lacks Short, Long or an example of itself", cmd.CommandPath())
		}
		for line := range strings.Lines(cli.Help(cmd)) {
			if len(line) > 101 && !strings.Contains(line, "  kubectl ") {
				t.Errorf("%s: help is wider than 100 columns: %s", cmd.CommandPath(), line)
			}
		}
		checkCommandLines(t, cmd.CommandPath(), cmd.Example)
	}
}

func TestCommandsInTheDocsExist(t *testing.T) {
	pages, _ := filepath.Glob(repository + "/docs/*.md")
	codeBlock := regexp.MustCompile("(?s)```(?:sh|console|bash)?\n(.*?)```|```\\w+\n.*?```")
	for _, page := range append(pages, repository+"/README.md", repository+"/CONTRIBUTING.md") {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range codeBlock.FindAllStringSubmatch(string(content), -1) {
			checkCommandLines(t, page, block[1])
		}
	}
}

var (
	pluginCall = regexp.MustCompile(`(?m)(?:^\s*|^\$ |\| |\$\()kubectl (vk|jobset|khjob) ((?:'[^']*'|"[^"]*"|[^|&;)>#\n])*)`)
	shellWord  = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\S)+`)
)

// checkCommandLines parses each call of a plugin in a piece of shell, without running it.
func checkCommandLines(t *testing.T, source, shell string) {
	t.Helper()
	for _, call := range pluginCall.FindAllStringSubmatch(strings.ReplaceAll(shell, "\\\n", " "), -1) {
		words := shellWord.FindAllString(call[2], -1)
		for i, word := range words {
			words[i] = strings.NewReplacer(`'`, "", `"`, "").Replace(word)
		}
		if err := parse(newRoot(call[1]), words); err != nil {
			t.Errorf("%s: %q: %v", source, strings.TrimSpace(call[0]), err)
		}
	}
}

func parse(root *cobra.Command, words []string) error {
	for _, word := range words {
		if _, err := os.Stat(filepath.Join(repository, word)); strings.HasPrefix(word, "examples/") && err != nil {
			return err
		}
	}
	cmd, rest, err := root.Find(words)
	if err != nil || slices.Contains(rest, "--help") {
		return err
	}
	if !cmd.Runnable() {
		return fmt.Errorf("%s is not a command that runs", cmd.CommandPath())
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func TestAFlagMeansOneThing(t *testing.T) {
	shapes, owners := map[string]string{}, map[string]string{}
	for _, cmd := range allCommands() {
		cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
			shape := fmt.Sprintf("a %s with the shorthand %q", flag.Value.Type(), flag.Shorthand)
			if known, seen := shapes[flag.Name]; seen && known != shape {
				t.Errorf("%s: --%s is %s, but elsewhere %s", cmd.CommandPath(), flag.Name, shape, known)
			}
			shapes[flag.Name] = shape
			// As in kubectl, -f is --follow on logs.
			if flag.Shorthand == "" || flag.Name == "follow" {
				return
			}
			if owner, seen := owners[flag.Shorthand]; seen && owner != flag.Name {
				t.Errorf("%s: -%s is --%s, but elsewhere --%s", cmd.CommandPath(), flag.Shorthand, flag.Name, owner)
			}
			owners[flag.Shorthand] = flag.Name
		})
	}
}
