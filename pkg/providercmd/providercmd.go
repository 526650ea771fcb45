// Package providercmd turns a provider into a complete program, with the commands, settings,
// kubelet endpoint and exit codes of "kubectl vk":
//
//	func main() { providercmd.Main(acme.Definition()) }
//
// The program has "run", "providers", "providers check" and "create". Every other "kubectl vk"
// command works on its nodes as on any.
package providercmd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk/serve"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Main runs the command line of this process with the provider, and exits.
func Main(def provider.Definition) {
	if err := check(def); err != nil {
		fmt.Fprintf(os.Stderr, "error: the definition of provider %q is wrong: %v\n", def.Name, err)
		os.Exit(int(cli.Failed))
	}
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	os.Exit(cli.Main("vk", func(app *cli.App) *cobra.Command { return newRoot(app, name, def) }))
}

func newRoot(app *cli.App, name string, def provider.Definition) *cobra.Command {
	root := app.Root(def.Summary, fmt.Sprintf("Serve virtual nodes with the provider %s.\n%s.\n\n"+
		`Use "kubectl vk" to list, diagnose, drain and delete them.`, def.Name, strings.TrimSuffix(def.Summary, ".")))
	root.Use, root.Annotations[cobra.CommandDisplayNameAnnotation] = name, name
	// These two are a kubectl plugin's.
	for _, cmd := range root.Commands() {
		if cmd.Name() == "version" || cmd.Name() == "completion" {
			root.RemoveCommand(cmd)
		}
	}
	root.CompletionOptions.DisableDefaultCmd = false
	root.AddCommand(serve.Program{Name: name, Binary: name, Providers: []provider.Definition{def}}.Commands(app)...)
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the program's version", Args: cli.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			version := "unknown"
			if build, ok := debug.ReadBuildInfo(); ok {
				version = build.Main.Version
			}
			_, err := fmt.Fprintln(app.Out, name, version)
			return err
		},
	})
	return root
}

var (
	providerName = regexp.MustCompile(`^[a-z][a-z0-9]{0,62}$`)
	settingName  = regexp.MustCompile(`^[a-z][A-Za-z0-9]*$`)
)

// check catches at once what would otherwise fail in the API server, or as a clash of flags.
func check(def provider.Definition) error {
	switch {
	case !providerName.MatchString(def.Name):
		return errors.New("its Name must be lower-case letters and digits")
	case def.Open == nil:
		return errors.New("it has no Open")
	}
	seen := map[string]bool{}
	for _, s := range def.Settings {
		switch {
		case !settingName.MatchString(s.Name):
			return fmt.Errorf("the setting %q must be in lowerCamelCase", s.Name)
		case seen[strings.ToLower(s.Name)]:
			return fmt.Errorf("it has the setting %q twice", s.Name)
		case s.Default != "" && s.Check(s.Default) != nil:
			return fmt.Errorf("the default of the setting %q %w", s.Name, s.Check(s.Default))
		}
		seen[strings.ToLower(s.Name)] = true
	}
	return nil
}
