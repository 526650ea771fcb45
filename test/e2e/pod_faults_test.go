package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

func init() {
	scenarios = append(scenarios, scenario{
		Name: "pod wait", ReadOnly: true,
		Prepare: func(term *terminal) play {
			term.OnSharedNode().Apply(podManifest("a", "") + podManifest("b", "") + podManifest("c", podGate))
			return play{
				Args:      []string{"vk", "pod", "wait", "-l", "app=web"},
				Meanwhile: func() { podUngate(term, "c") },
				Check:     func(r result) { r.Prints("pod/a ready\npod/b ready\npod/c ready\n") },
			}
		},
	}, scenario{
		Name: "pod dump", ReadOnly: true,
		Prepare: func(term *terminal) play {
			term.Apply(podManifest("a", podGate) + podManifest("b", podGate) + podManifest("c", podGate))
			return play{
				Args: []string{"vk", "pod", "dump", "--dir", "out"},
				Check: func(result) {
					term.Kubectl("vk", "pod", "why", "-f", "out", "-o", "name").Exits(5).Prints("pod/a\npod/b\npod/c\n")
				},
			}
		},
	}, scenario{
		Name: "pod why", ReadOnly: true,
		Prepare: func(term *terminal) play {
			term.Apply(podManifest("a", podGate) + podManifest("b", podGate) + podManifest("c", podGate))
			return play{
				Args: []string{"vk", "pod", "why", "-o", "jsonpath={.items[*].findings[*].cause}{.items[*].missing}"}, Code: 5,
				Check: func(r result) { r.Prints("^scheduling-gate scheduling-gate scheduling-gate$") },
			}
		},
	}, scenario{
		Name: "pod trace", ReadOnly: true,
		Prepare: func(term *terminal) play {
			term.Apply(podManifest("a", podGate))
			return play{
				Args: []string{"vk", "pod", "trace", "--out", "run.jsonl"},
				Last: []string{"--", "sh", "-c", "until [ -e finished ]; do sleep 0.1; done"},
				Meanwhile: func() {
					term.Apply(podManifest("b", podGate) + podManifest("c", podGate))
					term.Write("finished", "")
				},
				Check: func(r result) {
					r.Says("recorded 3 pods")
					term.Kubectl("vk", "pod", "why", "-f", "run.jsonl", "-o", "name").Exits(5).Prints("pod/a\npod/b\npod/c\n")
				},
			}
		},
	})
}

// A trace that lost the cluster cannot vouch that nothing restarted.
func TestPodTraceThatBreaksOffIsNoSuccess(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.Apply(podManifest("a", podGate))
	proxied, via := term.Proxied()
	trace := proxied.Start("vk", "pod", "trace", "--out", "run.jsonl", "--no-restarts", "--",
		"kubectl", "--kubeconfig", term.Kubeconfig, "wait", "pod/a", "--for=delete", "--timeout=170s")
	trace.Await("recording")
	via.Intercept(always(anyRequest, proxy.Status(http.StatusForbidden))())
	term.Kubectl("delete", "pod", "a").Exits(0)
	trace.Wait().Exits(1).Says("the trace is incomplete")
}

// The API server does not proxy to a node on loopback, so stand-in replies play the kubelet's part.
func TestPodDumpReadsKubeletLogs(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).OnSharedNode()
	term.Apply(podManifest("a", ""))
	term.Kubectl("vk", "pod", "wait", "a").Exits(0)
	proxied, via := term.Proxied()
	answer := func(withOptions, without string) {
		via.Intercept(always(func(r proxy.Request) bool { return strings.HasSuffix(r.Path, "/proxy/logs/") },
			func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				if r.URL.Query().Has("tailLines") {
					_, _ = io.WriteString(w, withOptions)
				} else {
					_, _ = io.WriteString(w, without)
				}
			})())
	}
	answer("<pre>\n<a href=\"pods/\">pods/</a>\n</pre>", "")
	proxied.Kubectl("vk", "pod", "dump", "--dir", "out").Exits(0).Says("kubelet log of shared: the node does not serve the log query")

	answer("\noptions present and query resolved to log files for [kubelet]\n", "I0301 started\n")
	proxied.Kubectl("vk", "pod", "dump", "--dir", "out").Exits(0)
	if text, _ := os.ReadFile(filepath.Join(term.Dir, "out/nodes/shared/kubelet.log")); string(text) != "I0301 started\n" {
		t.Errorf("kubelet.log holds %q", text)
	}
}
