// Package serve holds the commands that need a provider's code: run, create and providers.
// "kubectl vk" gives them the built-in providers, and an outside provider's program gives its own.
package serve

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Program is a program that serves nodes.
type Program struct {
	// Name is what people type, such as "kubectl vk".
	Name string
	// Binary is its file name in a container image.
	Binary string
	// Providers are in the order in which they are listed. If there is only one, --provider may be left out.
	Providers []provider.Definition
	// RunOnly names, as flags, the switches that need more than a kubelet's rights. Create refuses them.
	RunOnly []string
}

// Commands returns run, providers and create.
func (p Program) Commands(app *cli.App) []*cobra.Command {
	return []*cobra.Command{p.newRunCommand(app), p.newProvidersCommand(app), p.newCreateCommand(app)}
}

// help fills the program's name and its first provider into a text.
func (p Program) help(text string) string {
	return strings.NewReplacer("{program}", p.Name, "{provider}", p.Providers[0].Name).Replace(text)
}

func (p Program) providerNames() []string {
	var names []string
	for _, def := range p.Providers {
		names = append(names, def.Name)
	}
	return names
}

func (p Program) defaultProvider() string {
	if len(p.Providers) > 1 {
		return ""
	}
	return p.Providers[0].Name
}

func (p Program) findProvider(name string) (provider.Definition, error) {
	name = cmp.Or(name, p.defaultProvider())
	for _, def := range p.Providers {
		if def.Name == name {
			return def, nil
		}
	}
	choices := strings.Join(p.providerNames(), ", ")
	if name == "" {
		return provider.Definition{}, cli.Usagef("--provider is required: one of %s", choices)
	}
	return provider.Definition{}, cli.Usagef("unknown provider %q: use one of %s, or that provider's own program",
		name, choices)
}
