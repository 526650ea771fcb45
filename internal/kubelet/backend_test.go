package kubelet

import (
	"context"
	"errors"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/events"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

var errMayNotList = errors.New("403")

// unlistable stands in for a backend whose token may describe it and no more.
type unlistable struct{ provider.Provider }

func (unlistable) Info(context.Context) (provider.Info, error)     { return provider.Info{}, nil }
func (unlistable) List(context.Context) ([]provider.Status, error) { return nil, errMayNotList }

func TestABackendThatCannotBeListedIsNeverReady(t *testing.T) {
	n := &node{provider: unlistable{}, server: &server{journal: &journal{write: func(string) {}}, events: events.NewRecorder(nil, nil)}}
	n.tryBackend(t.Context())
	if err := n.backend.get().err; !errors.Is(err, errMayNotList) {
		t.Errorf("the node would register with %v", err)
	}
}
