package e2e

import (
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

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

		elsewhere := newDetour(term)
		p.finish(t, p.start(elsewhere.terminal, elsewhere.flags...), elsewhere.via)
		elsewhere.check(s.ReadOnly)
	})
}

// detour is a terminal from which only its flags lead to the right cluster, namespace and user.
type detour struct {
	*terminal
	via   *proxy.Proxy
	user  string
	flags []string
}

func newDetour(term *terminal) detour {
	d := detour{user: grantEverything(term.t, term.Namespace)}
	d.terminal, d.via = term.Proxied()
	d.Kubeconfig = term.Write("not-a-kubeconfig", "{")
	d.flags = []string{"--kubeconfig", withDecoyContext(term.t, d.via), "--context=proxy", "-n", term.Namespace, "--as", d.user}
	return d
}

func (d detour) check(readOnly bool) {
	d.t.Helper()
	for _, r := range d.via.Requests() {
		if r.Header.Get("Impersonate-User") != d.user || strings.Contains(r.Path, "/decoy") {
			d.t.Errorf("a request ignores --as or -n: %s", r)
		}
	}
	if readOnly {
		refuseWrites(d.t, d.via.Requests())
	}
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

// The commands that neither wait nor change anything have no scenario.
func TestReadersHonourConnectionFlags(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).OnSharedNode()
	jobsetStart(term)
	khjobSeed(term, "a")
	manifest := term.Write("pod.yaml", podManifest("a", ""))
	elsewhere := newDetour(term)
	for line, want := range map[string]string{
		"vk describe " + sharedNode:                          `mock`,
		"vk top " + sharedNode:                               sharedNode,
		"vk doctor " + sharedNode:                            sharedNode,
		"vk providers":                                       `^mock `,
		"vk target --node " + sharedNode + " -f " + manifest: `hostname: ` + sharedNode,
		"vk pod timeline job/js-w-0":                         `^pod/js-w-0-0-`,
		"vk pod latency":                                     `^to-ready`,
		"jobset describe js":                                 `js-w-0`,
		"jobset why js":                                      `Healthy`,
		"khjob result a":                                     `Passed`,
		"khjob why a":                                        `Passed`,
	} {
		elsewhere.Kubectl(append(strings.Fields(line), elsewhere.flags...)...).Prints(want)
	}
	elsewhere.check(true)
}
