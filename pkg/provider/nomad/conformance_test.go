package nomad

import (
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/providertest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	providertest.Run(t, providertest.Config{
		Image: "ignored",
		Open:  func(t *testing.T, owner string) provider.Provider { return openAs(t, owner, nil) },
	})
}
