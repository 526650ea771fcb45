package e2e

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

// TestAPIServerRestart takes every scenario through one real restart.
// It disturbs the whole cluster, so it runs alone.
func TestAPIServerRestart(t *testing.T) {
	var prepared, underWay, finished sync.WaitGroup
	prepared.Add(len(scenarios))
	underWay.Add(len(scenarios))
	down, recovered := make(chan struct{}), make(chan struct{})

	// Not t.Parallel, whose limit would keep some scenarios from starting.
	for _, s := range scenarios {
		isPrepared, isUnderWay := sync.OnceFunc(prepared.Done), sync.OnceFunc(underWay.Done)
		finished.Go(func() {
			// A scenario that fails, or that -run leaves out, must not hold up the others.
			defer isUnderWay()
			defer isPrepared()
			t.Run(s.Name, func(t *testing.T) {
				term := newTerminal(t)
				p := s.Prepare(term)
				proxied, via := term.Proxied()
				isPrepared()
				prepared.Wait()

				command := startUntilExposed(s, p, proxied, via, down)
				isUnderWay()
				<-recovered
				if p.GivesUp != "" && matches(p.GivesUp, command.Wait().Stderr) {
					command.Wait().Exits(1).Says(`^next: kubectl `)
					command = p.start(proxied)
				}
				p.finish(t, command, via)
			})
		})
	}

	defer finished.Wait()
	defer close(recovered)
	underWay.Wait()
	must(t, cluster.RestartAPIServer(t.Context(), func() { close(down) }))
	awaitControllers(t)
}

// awaitControllers returns once the controllers' caches are current again, which
// a JobSet shows by running and being collected. Until then they make stray objects.
func awaitControllers(t *testing.T) {
	js := jobsetStart(newTerminal(t))
	js.Kubectl("delete", "jobset", "js", "--cascade=foreground").Exits(0)
}

// startUntilExposed returns once the command is waiting, or else has made its first write
// or, if it only reads, its second request. The reply to that is lost when the server goes down.
func startUntilExposed(s scenario, p play, term *terminal, via *proxy.Proxy, down <-chan struct{}) *running {
	if p.Meanwhile != nil {
		command := p.start(term)
		awaitWatch(term.t, command, via)
		return command
	}
	requests := 0
	isDue := func(r proxy.Request) bool {
		requests++
		return r.IsWrite() || (s.ReadOnly && requests == 2)
	}
	served := make(chan struct{})
	via.Intercept(onceOverall(isDue, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		close(served)
		select {
		case <-down:
		case <-r.Context().Done():
		}
		proxy.Refuse(w, r, server)
	})())
	command := p.start(term, "--chunk-size=2")
	select {
	case <-served:
	case <-command.exited:
		term.t.Fatalf("the command ended before the restart:\n%s", command.soFar())
	}
	if p.Settle != nil {
		p.Settle()
	}
	return command
}
