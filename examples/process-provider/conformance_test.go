package main

import (
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/providertest"
)

func TestConformance(t *testing.T) {
	settings, err := definition.Resolve(provider.Values{"stateDir": t.TempDir()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	providertest.Run(t, providertest.Config{
		Image: "ignored",
		Open: func(t *testing.T, owner string) provider.Provider {
			p, err := definition.Open(t.Context(), provider.Options{Node: "test", Owner: owner, Settings: settings})
			if err != nil {
				t.Fatal(err)
			}
			return p
		},
	})
}
