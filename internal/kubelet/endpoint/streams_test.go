package endpoint

import (
	"context"
	"net"
	"testing"
	"testing/synctest"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// pipeDialer stands in for a pod that keeps its connection open and says nothing.
type pipeDialer struct{ conn net.Conn }

func (d pipeDialer) Dial(context.Context, provider.ID, int) (net.Conn, error) { return d.conn, nil }

func TestAForwardedConnectionEndsQuietly(t *testing.T) {
	for _, ends := range []string{"session", "caller"} {
		synctest.Test(t, func(t *testing.T) {
			conn, _ := net.Pipe()
			stream, caller := net.Pipe()
			defer func() { _ = caller.Close() }()
			session, endSession := context.WithCancel(t.Context())
			defer endSession()
			if ends == "session" {
				endSession()
			} else {
				_ = caller.Close()
			}
			if err := forward(session, pipeDialer{conn}, provider.ID{}, 80, stream); err != nil {
				t.Errorf("when the %s ends: %v", ends, err)
			}
		})
	}
}
