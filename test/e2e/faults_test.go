package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-trio/kubectl-trio/internal/sandbox/proxy"
)

// scenario is one use of a command, with the outcome that it must have. The
// tests in this file run every scenario under every fault.
type scenario struct {
	// Name starts with the command: "jobset scale/pods".
	Name string
	// Prepare sets the scene, on a terminal that has no faults.
	Prepare func(term *terminal) play
	// ReadOnly commands send no write, and DryRun ones take --dry-run.
	ReadOnly, DryRun bool
	// Restarting scenarios also wait across a restart of the API server. They need a Meanwhile.
	Restarting bool
}

// play is a scenario that is ready to run.
type play struct {
	// Args follow "kubectl", without --timeout, -n or a "--".
	Args []string
	// Meanwhile, if set, brings about what the command waits for. It is called
	// once the command has asked for a watch.
	Meanwhile func()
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
	return term.Start(slices.Concat(p.Args, []string{"--timeout=170s"}, flags)...)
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

// TestAPIServerRestart disturbs the whole cluster, so it runs alone.
func TestAPIServerRestart(t *testing.T) {
	var finishers []func()
	for _, s := range scenarios {
		if s.Restarting {
			term := newTerminal(t)
			p := s.Prepare(term)
			proxied, via := term.Proxied()
			command := p.start(proxied)
			awaitWatch(t, command, via)
			finishers = append(finishers, func() { p.finish(t, command, via) })
		}
	}
	must(t, cluster.RestartAPIServer(t.Context()))
	for _, finish := range finishers {
		finish()
	}
}

// TestManners takes each scenario through what must change nothing, and then
// runs it as another user, with flags that must reach every request.
func TestManners(t *testing.T) {
	t.Parallel()
	eachScenario(t, func(scenario) bool { return true }, func(t *testing.T, s scenario, term *terminal, p play) {
		proxied, via := term.Proxied()

		via.Intercept(always(anyRequest, proxy.Hang)())
		p.start(proxied, "--timeout=500ms").Wait().Exits(4).Says(`^error: timed out after 500ms`)
		via.Intercept(nil)

		p.start(proxied, "--as=nobody").Wait().Exits(1).Says(`forbidden|may not|cannot`)

		if s.DryRun {
			before := len(via.Requests())
			p.start(proxied, "--dry-run=client").Wait().Exits(0)
			p.start(proxied, "--dry-run=server").Wait().Exits(0)
			refuseWrites(t, via.Requests()[before:])
		}

		proxied, via = term.Proxied()
		user := grantEverything(t, term.Namespace)
		flags := []string{"--kubeconfig", withDecoyContext(t, via), "--context=proxy", "-n", term.Namespace, "--as", user}
		proxied.Kubeconfig = term.Write("not-a-kubeconfig", "{")
		p.finish(t, p.start(proxied, flags...), via)
		for _, r := range via.Requests() {
			if r.Header.Get("Impersonate-User") != user || strings.Contains(r.Path, "/decoy") {
				t.Errorf("a request ignores --as or -n: %s", r)
			}
		}
		if s.ReadOnly {
			refuseWrites(t, via.Requests())
		}
	})
}

func refuseWrites(t *testing.T, requests []proxy.Request) {
	t.Helper()
	if i := slices.IndexFunc(requests, proxy.Request.IsWrite); i >= 0 {
		t.Errorf("unexpected write: %s", requests[i])
	}
}

// grantEverything returns a new user with an administrator's role.
func grantEverything(t *testing.T, user string) string {
	t.Helper()
	_, err := cluster.Client.Kube.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: user},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user}},
	}, metav1.CreateOptions{})
	must(t, err)
	eventually(t, "the role applies", func() bool {
		return cluster.Client.Kube.CoreV1().RESTClient().Get().Resource("namespaces").Name(user).
			SetHeader("Impersonate-User", user).Do(t.Context()).Error() == nil
	})
	return user
}

// withDecoyContext writes a kubeconfig in which the current context and the
// namespaces are all wrong, so that only the flags lead to the right place.
func withDecoyContext(t *testing.T, via *proxy.Proxy) string {
	t.Helper()
	config := via.Kubeconfig("decoy")
	config.AuthInfos["decoy"] = &clientcmdapi.AuthInfo{Token: "wrong"}
	config.Contexts["decoy"] = &clientcmdapi.Context{Cluster: "proxy", AuthInfo: "decoy", Namespace: "decoy"}
	config.CurrentContext = "decoy"
	path := t.TempDir() + "/kubeconfig"
	must(t, clientcmd.WriteToFile(config, path))
	return path
}
