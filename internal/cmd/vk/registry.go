package vk

import (
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/azurebatch"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/cri"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/mock"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/nomad"
)

// builtInProviders returns the providers of this build, in the order they are listed.
func builtInProviders() []provider.Definition {
	return []provider.Definition{
		mock.Definition(),
		nomad.Definition(),
		cri.Definition(),
		azurebatch.Definition(),
	}
}

func providerNames() []string {
	var names []string
	for _, def := range builtInProviders() {
		names = append(names, def.Name)
	}
	return names
}

func findProvider(name string) (provider.Definition, error) {
	for _, def := range builtInProviders() {
		if def.Name == name {
			return def, nil
		}
	}
	choices := strings.Join(providerNames(), ", ")
	if name == "" {
		return provider.Definition{}, cli.Usagef("--provider is required: one of %s", choices)
	}
	return provider.Definition{}, cli.Usagef("unknown provider %q: use one of %s", name, choices)
}
