//go:build root && linux

package cri

import (
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/providertest"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/containerd"
)

func TestRootConformance(t *testing.T) {
	settings := provider.Values{"stateDir": t.TempDir(), "endpoint": containerd.Start(t, containerd.Options{}).Endpoint}
	providertest.Run(t, providertest.Config{
		Image: containerd.BusyboxImage,
		Open: func(t *testing.T, owner string) provider.Provider {
			b, err := openWith(t, owner, settings)
			must(t, err)
			return b
		},
	})
}
