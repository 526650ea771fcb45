//go:build root && linux

package nomad

import (
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	at "github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/attempttest"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/providertest"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/nomadagent"
)

// takeMemory holds 96 MiB.
const takeMemory = `x=xxxxxx; for i in 1 2 3 4 5 6; do x=$x$x$x$x$x$x$x$x$x$x$x$x$x$x$x$x; done`

func TestRootExecDriver(t *testing.T) {
	own := ownAgent(t, nomadagent.StartWithExec)
	open := func(t *testing.T, owner, driver string) provider.Provider {
		p, err := tryOpen(owner, provider.Values{"address": own.Address, "driver": driver})
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	providertest.Run(t, providertest.Config{
		Image: "ignored",
		Open:  func(t *testing.T, owner string) provider.Provider { return open(t, owner, driverExec) },
	})

	// Only an agent that runs as root limits memory.
	for driver, want := range map[string]string{driverExec: provider.ReasonOOMKilled, driverRawExec: "more than the 64Mi"} {
		t.Run("memory limit under "+driver, func(t *testing.T) {
			p, c := open(t, at.NewOwner(), driver), at.Shell(takeMemory)
			c.Spec.Resources.Limits = at.Resources("memory", "64Mi")
			s := at.Await(t, p, at.Start(t, p, c), at.Exited)
			at.Mentions(t, s.Reason+" "+s.Message, want)
		})
	}

	t.Run("no memory limit", func(t *testing.T) {
		config := &api.SchedulerConfiguration{MemoryOversubscriptionEnabled: true}
		if _, _, err := own.API.Operator().SchedulerSetConfiguration(config, nil); err != nil {
			t.Fatal(err)
		}
		p, c := open(t, at.NewOwner(), driverRawExec), at.Shell(takeMemory)
		c.Spec.Resources.Requests = at.Resources("memory", "64Mi")
		if s := at.Await(t, p, at.Start(t, p, c), at.Exited); s.ExitCode != 0 {
			t.Errorf("a container that went beyond its request ended with %+v", s)
		}
	})
}
