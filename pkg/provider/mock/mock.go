// Package mock is a provider that runs nothing. Annotations on each pod script
// how long its containers take, what they log and use, and how they fail.
package mock

import (
	"context"
	"runtime"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Definition returns the mock provider. The nodes opened from one definition
// never give two pods the same address.
func Definition() provider.Definition {
	addresses := newAddressPool()
	return provider.Definition{
		Name:    "mock",
		Summary: "Runs nothing; annotations script each pod",
		Settings: []provider.Setting{
			{Name: "stateDir", Usage: "Directory that keeps the containers, so that they outlive the process as in a real backend"},
			{Name: "bare", Type: provider.Bool, Usage: "Act as the simplest provider: no volumes, probes, exec, pod addresses or usage"},
		},
		Open: func(_ context.Context, opts provider.Options) (provider.Provider, error) {
			b := &backend{
				arch:      runtime.GOARCH,
				store:     newStore(opts.Settings.String("stateDir"), opts.Owner),
				addresses: addresses,
				attempts:  map[provider.ID]*attempt{},
				pods:      map[provider.PodRef]*sandbox{},
			}
			if err := b.load(); err != nil {
				return nil, err
			}
			return shape(b, opts.Settings.Bool("bare")), nil
		},
	}
}

// shape hides the optional interfaces that the settings leave out.
func shape(b *backend, bare bool) provider.Provider {
	type core interface {
		provider.Provider
		provider.Notifier
	}
	switch inMemory := b.store == nil; {
	case bare && inMemory:
		return struct {
			core
			restorer
		}{b, restorer{b}}
	case bare:
		return struct{ core }{b}
	case inMemory:
		return struct {
			*backend
			restorer
		}{b, restorer{b}}
	default:
		return b
	}
}
