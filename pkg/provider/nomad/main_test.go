package nomad

import (
	"context"
	"fmt"
	"maps"
	"os"
	"sync"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	at "github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/attempttest"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/nomadagent"
)

var (
	startAgent  sync.Once
	shared      *nomadagent.Agent
	errNoShared error
)

func TestMain(m *testing.M) {
	code := m.Run()
	if shared != nil {
		if err := shared.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// agent is the real agent that all tests share.
func agent(t *testing.T) *nomadagent.Agent {
	t.Helper()
	startAgent.Do(func() { shared, errNoShared = nomadagent.Start(context.Background()) })
	if errNoShared != nil {
		t.Fatal(errNoShared)
	}
	return shared
}

// ownAgent is for a test that disturbs the whole agent.
func ownAgent(t *testing.T, start func(context.Context) (*nomadagent.Agent, error)) *nomadagent.Agent {
	t.Helper()
	own, err := start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := own.Close(); err != nil {
			t.Error(err)
		}
	})
	return own
}

func tryOpen(owner string, given provider.Values) (provider.Provider, error) {
	values, err := Definition().Resolve(given, nil)
	if err != nil {
		return nil, err
	}
	return Definition().Open(context.Background(), provider.Options{Node: "test", Owner: owner, Settings: values})
}

// openAs uses the shared agent and raw_exec unless told otherwise.
func openAs(t *testing.T, owner string, given provider.Values) *backend {
	t.Helper()
	values := provider.Values{"address": agent(t).Address, "driver": driverRawExec}
	maps.Copy(values, given)
	p, err := tryOpen(owner, values)
	if err != nil {
		t.Fatal(err)
	}
	b := p.(*backend)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func openNew(t *testing.T, given provider.Values) *backend {
	t.Helper()
	return openAs(t, at.NewOwner(), given)
}
