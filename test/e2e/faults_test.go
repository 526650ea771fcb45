package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

// scenario is one use of a command, with the outcome that it must have. The
// tests here run every scenario under every fault.
type scenario struct {
	// Name starts with the command: "jobset scale/pods".
	Name string
	// Prepare sets the scene, on a terminal that has no faults.
	Prepare func(term *terminal) play
	// ReadOnly commands send no write, and DryRun ones take --dry-run.
	ReadOnly, DryRun bool
}

// play is a scenario that is ready to run.
type play struct {
	// Args follow "kubectl", without --timeout or -n. Last follows all flags, for a "--".
	Args, Last []string
	// Meanwhile, if set, brings about what the command waits for. It is called
	// once the command has asked for a watch.
	Meanwhile func()
	// Settle, if set, waits for work that follows the command's first write and
	// that would itself fail while the API server is down.
	Settle func()
	// GivesUp, if set, matches the error with which the command may end a long
	// outage. Running it again must then give the right answer.
	GivesUp string
	// Code is the right exit code; Check looks at the output and the cluster:
	// the change was made, and made once.
	Code  int
	Check func(result)
}

// scenarios is added to in an init.
var scenarios []scenario

// fault picks what happens to each request of one run.
type fault struct {
	name    string
	applies func(scenario) bool
	choose  func() func(proxy.Request) proxy.Fault
}

// once applies a fault to the first of each kind of request that is selected.
func once(selected func(proxy.Request) bool, fault proxy.Fault) func() func(proxy.Request) proxy.Fault {
	return func() func(proxy.Request) proxy.Fault {
		seen := map[string]bool{}
		return func(r proxy.Request) proxy.Fault {
			kind := r.Method + r.Path + r.Query.Get("watch") + r.Query.Get("dryRun")
			if !selected(r) || seen[kind] {
				return nil
			}
			seen[kind] = true
			return fault
		}
	}
}

// together lets the first of several choosers that wants a request have it.
func together(choosers ...func() func(proxy.Request) proxy.Fault) func() func(proxy.Request) proxy.Fault {
	return func() func(proxy.Request) proxy.Fault {
		var chain []func(proxy.Request) proxy.Fault
		for _, chooser := range choosers {
			chain = append(chain, chooser())
		}
		return func(r proxy.Request) proxy.Fault {
			for _, choose := range chain {
				if fault := choose(r); fault != nil {
					return fault
				}
			}
			return nil
		}
	}
}

func always(selected func(proxy.Request) bool, fault proxy.Fault) func() func(proxy.Request) proxy.Fault {
	return func() func(proxy.Request) proxy.Fault {
		return func(r proxy.Request) proxy.Fault {
			if selected(r) {
				return fault
			}
			return nil
		}
	}
}

func anyRequest(proxy.Request) bool      { return true }
func continuesList(r proxy.Request) bool { return r.Query.Has("continue") }
func streamsList(r proxy.Request) bool   { return r.Query.Has("sendInitialEvents") }

// isDiscovery selects the requests that fail while an aggregated API is down.
func isDiscovery(r proxy.Request) bool {
	return r.Path == "/apis" || strings.HasPrefix(r.Path, "/apis/metrics.k8s.io")
}

// Faults that touch different requests share a run, to keep the matrix quick.
var faults = []fault{
	{"broken reads", func(scenario) bool { return true }, together(
		always(isDiscovery, proxy.Status(http.StatusServiceUnavailable)),
		always(streamsList, proxy.NeverFinishListing),
		once(continuesList, proxy.Status(http.StatusGone)),
		once(proxy.Request.IsWatch, proxy.ExpireWatch),
		always(proxy.Request.IsWatch, proxy.DropAfter(700*time.Millisecond)),
	)},
	{"429 then 500", func(scenario) bool { return true }, together(
		onceOverall(anyRequest, proxy.Status(http.StatusTooManyRequests)),
		onceOverall(proxy.Request.IsWrite, proxy.Status(http.StatusTooManyRequests)),
		once(anyRequest, proxy.Status(http.StatusInternalServerError)),
	)},
	{"lost replies", func(s scenario) bool { return !s.ReadOnly }, once(proxy.Request.IsWrite, proxy.LoseReply)},
}

// onceOverall is for a fault that costs a second each time.
func onceOverall(selected func(proxy.Request) bool, fault proxy.Fault) func() func(proxy.Request) proxy.Fault {
	return func() func(proxy.Request) proxy.Fault {
		spent := false
		return func(r proxy.Request) proxy.Fault {
			if spent || !selected(r) {
				return nil
			}
			spent = true
			return fault
		}
	}
}

func eachScenario(t *testing.T, applies func(scenario) bool, test func(t *testing.T, s scenario, term *terminal, p play)) {
	for _, s := range scenarios {
		if applies(s) {
			t.Run(s.Name, func(t *testing.T) {
				t.Parallel()
				term := newTerminal(t)
				test(t, s, term, s.Prepare(term))
			})
		}
	}
}

func (p play) start(term *terminal, flags ...string) *running {
	term.t.Helper()
	return term.Start(slices.Concat(p.Args, []string{"--timeout=170s"}, flags, p.Last)...)
}

func awaitWatch(t *testing.T, command *running, via *proxy.Proxy) {
	t.Helper()
	eventually(t, "the command watches", func() bool {
		return command.Exited() || slices.ContainsFunc(via.Requests(), proxy.Request.IsWatch)
	})
}

func (p play) finish(t *testing.T, command *running, via *proxy.Proxy) {
	t.Helper()
	if p.Meanwhile != nil {
		awaitWatch(t, command, via)
		p.Meanwhile()
	}
	p.Check(command.Wait().Exits(p.Code))
}

// TestFaults wants the right answer, not just a clear error, after faults that pass.
func TestFaults(t *testing.T) {
	t.Parallel()
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			eachScenario(t, f.applies, func(t *testing.T, _ scenario, term *terminal, p play) {
				proxied, via := term.Proxied()
				via.Intercept(f.choose())
				p.finish(t, p.start(proxied, "--chunk-size=2"), via)
			})
		})
	}
}
