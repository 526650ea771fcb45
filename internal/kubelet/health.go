package kubelet

import (
	"context"
	"io"
	"net/http"
	"slices"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/endpoint"
)

// serveHealth answers a Deployment's probes. They carry no credentials, so
// they get a port of their own that tells nothing else.
func (s *server) serveHealth(ctx context.Context) error {
	if s.opts.HealthPort == 0 {
		return nil
	}
	listener, err := listen(ctx, s.opts.Address, s.opts.HealthPort, "--health-port")
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+contract.LivenessPath, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "ok\n")
	})
	mux.HandleFunc("GET "+contract.ReadinessPath, func(w http.ResponseWriter, _ *http.Request) {
		if slices.ContainsFunc(s.nodes, func(n *node) bool { return !n.up.Load() }) {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	s.running.Go(func() { s.fail(endpoint.ServeHTTP(ctx, listener, mux)) })
	return nil
}
