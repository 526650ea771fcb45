package azurebatch

import (
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/providertest"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/batchstandin"
)

func TestConformanceOnTheStandIn(t *testing.T) {
	t.Parallel()
	server := batchstandin.Start(t, batchstandin.DefaultPool())
	server.SetPageSize(2)
	providertest.Run(t, providertest.Config{
		Image: "ignored", AbruptStop: true,
		Open: func(t *testing.T, owner string) provider.Provider { return openAs(t, server, owner, nil) },
	})
	if tasks := server.Tasks(); len(tasks) > 0 {
		t.Errorf("%d tasks are left", len(tasks))
	}
}
