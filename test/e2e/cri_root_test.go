//go:build root && linux

package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/containerd"
)

// This runs before TestMain, so that the control plane shares the private network of the pods.
func init() { containerd.Isolate() }

// criNode is a node served from a containerd of its own.
type criNode struct {
	*terminal
	name     string
	stateDir string
	runtime  *containerd.Runtime
	server   *running
}

func newCRINode(t *testing.T) *criNode {
	t.Parallel()
	n := &criNode{terminal: newTerminal(t), runtime: containerd.Start(t, containerd.Options{HostPorts: true})}
	n.name = "cri-" + n.Namespace
	// Not t.TempDir: after a failure it would hold mounts, which end with the tests' /run.
	n.stateDir = filepath.Join("/run", n.name)
	n.Write("cri.yaml", fmt.Sprintf("endpoint: %s\nstateDir: %s\n", n.runtime.Endpoint, n.stateDir))
	n.serve()
	return n
}

func (n *criNode) serve() {
	n.t.Helper()
	n.server = n.Start("vk", "run", n.name, "--provider=cri", "--config=cri.yaml", "--max-backoff=2s", "--lease-duration=15s")
	n.server.Await("^node/" + n.name + " ready")
}

// apply fills in a manifest's IMAGE, and replaces ON_NODE by what sends a pod to this node.
func (n *criNode) apply(manifest string) {
	n.t.Helper()
	onNode := "nodeSelector: {kubernetes.io/hostname: " + n.name + "}, tolerations: [{operator: Exists}]"
	n.Apply(strings.NewReplacer("IMAGE", containerd.BusyboxImage, "ON_NODE", onNode).Replace(manifest))
}

func (n *criNode) awaitReady(status string) {
	n.t.Helper()
	n.Eventually("^"+status+"$", "get", "node", n.name, `-o=jsonpath={.status.conditions[?(@.type=="Ready")].status}`)
}

func (n *criNode) awaitEmptyBackend() {
	n.t.Helper()
	eventually(n.t, "the runtime and the state directory are empty", func() bool {
		containers, err := n.runtime.Client.ListContainers(n.t.Context(), &runtimeapi.ListContainersRequest{})
		files, _ := filepath.Glob(filepath.Join(n.stateDir, "*", "*"))
		return err == nil && len(containers.GetContainers())+len(n.runtime.Sandboxes(n.t))+len(files) == 0
	})
}

func TestRootCRIJob(t *testing.T) {
	n := newCRINode(t)
	n.Kubectl("vk", "providers", "check", "cri", "--config=cri.yaml").Exits(0).Prints("containerd")
	n.apply(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {greeting: hello}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: "two\nlines ${X} %{"}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: report}
spec:
  template:
    spec: {ON_NODE, restartPolicy: Never,
      volumes: [{name: work, emptyDir: {}}, {name: settings, configMap: {name: settings}}, {name: login, secret: {secretName: login}}],
      initContainers: [{name: prepare, image: IMAGE, command: [cp, /settings/greeting, /work],
        volumeMounts: [{name: work, mountPath: /work}, {name: settings, mountPath: /settings}]}],
      containers: [{name: main, image: IMAGE,
        env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: login, key: password}}}, {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}],
        volumeMounts: [{name: work, mountPath: /work}, {name: login, mountPath: /login}],
        command: [sh, -c, 'cat /work/greeting /login/password; printf "[%s]" "$PASSWORD" "$0" "$1"; echo;
          hostname -i | grep -cx $IP; ls /var/run/secrets/kubernetes.io/serviceaccount'],
        args: ["it's \"quoted\"", ""]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: fails}
spec: {ON_NODE, restartPolicy: Never, containers: [{name: main, image: IMAGE, command: [sh, -c, exit 42]}]}
`)
	n.Kubectl("wait", "job/report", "--for=condition=Complete", "--timeout=3m").Exits(0)
	const want = "hellotwo\nlines ${X} %{[two\nlines ${X} %{][it's \"quoted\"][]\n1\nca.crt\nnamespace\ntoken\n"
	if logs := n.Kubectl("logs", "job/report").Exits(0); logs.Stdout != want {
		t.Errorf("want stdout %q:\n%s", want, logs)
	}
	n.Eventually("^Failed 42$", "get", "pod/fails", "-o=jsonpath={.status.phase} {.status.containerStatuses[0].state.terminated.exitCode}")
	n.Kubectl("delete", "job/report", "pod/fails").Exits(0)
	n.awaitEmptyBackend()
}

func TestRootCRIProbesExecAndStats(t *testing.T) {
	n := newCRINode(t)
	n.apply(`
apiVersion: v1
kind: Pod
metadata: {name: web}
spec: {ON_NODE, terminationGracePeriodSeconds: 1, containers: [{name: main, image: IMAGE,
  lifecycle: {postStart: {exec: {command: [sh, -c, 'echo hooked >/tmp/hook']}}},
  command: [sh, -c, 'echo started; touch /tmp/alive; truncate -s 1G /tmp/large; httpd -p 127.0.0.1:8081 -h /tmp; exec httpd -f -p 8080 -h /tmp'],
  startupProbe: {tcpSocket: {port: 8080}, periodSeconds: 1, failureThreshold: 120},
  readinessProbe: {httpGet: {port: 8080, path: /ready}, periodSeconds: 1, timeoutSeconds: 30},
  livenessProbe: {exec: {command: [test, -e, /tmp/alive]}, periodSeconds: 1, timeoutSeconds: 30, failureThreshold: 1}}]}
`)
	n.Eventually("Readiness probe failed.*404", "get", "events")
	n.Kubectl("exec", "web", "--", "sh", "-c", "touch /tmp/ready; echo out; echo err >&2; exit 9").Exits(9).Prints("^out$").Says("^err$")
	n.Kubectl("wait", "pod/web", "--for=condition=Ready", "--timeout=3m").Exits(0)
	n.Kubectl("exec", "web", "--", "cat", "/tmp/hook").Exits(0).Prints("^hooked$")
	n.checkPortForward()
	if summary := n.kubeletGet("/stats/summary"); !matches(`"name": ?"main"(?s:.*)"workingSetBytes": ?[1-9]`, summary) {
		t.Errorf("the summary has no memory figure for the container:\n%s", summary)
	}

	n.Kubectl("exec", "web", "--", "rm", "/tmp/alive")
	n.Eventually("^1$", "get", "pod/web", "-o=jsonpath={.status.containerStatuses[0].restartCount}")
	n.Kubectl("logs", "web", "--previous").Exits(0).Prints("^started$")
	n.Kubectl("delete", "pod/web").Exits(0)
	n.awaitEmptyBackend()
}

// checkPortForward fetches the hook's file twice in one session, with a dropped download in between,
// from a server that listens on the pod's loopback alone.
func (n *criNode) checkPortForward() {
	t := n.t
	session := n.Start("port-forward", "pod/web", ":8081", "--address=127.0.0.1")
	defer session.Signal(os.Interrupt)
	session.Await(`^Forwarding from \S+ -> 8081$`)
	address := strings.Fields(session.soFar().Stdout)[2]
	for _, file := range []string{"hook", "large", "hook"} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/"+file, nil)
		must(t, err)
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			t.Fatalf("fetching %s: %v\n%s", file, err, session.soFar())
		}
		start, err := io.ReadAll(io.LimitReader(response.Body, 100))
		must(t, errors.Join(err, response.Body.Close()))
		if response.StatusCode != http.StatusOK || file == "hook" && string(start) != "hooked\n" {
			t.Errorf("%s gives %s: %q", file, response.Status, start)
		}
	}
}

// kubeletGet asks the node directly, since the API server does not proxy to a loopback address.
func (n *criNode) kubeletGet(path string) string {
	n.t.Helper()
	port := n.Kubectl("get", "node", n.name, "-o=jsonpath={.status.daemonEndpoints.kubeletEndpoint.Port}").Exits(0).Stdout
	return n.Kubectl("get", "--raw", path, "--server=https://127.0.0.1:"+port, "--insecure-skip-tls-verify").Exits(0).Stdout
}

func TestRootCRIWhyNamesTheBackendsAnswer(t *testing.T) {
	n := newCRINode(t)
	image := containerd.BuildBusybox(t, containerd.ImageConfig{Cmd: []string{"echo", "pulled"}})
	private, down := containerd.StartRegistry(t, "user", "hunter2"), containerd.StartRegistry(t, "", "")
	down.SetUnavailable(true)
	n.Kubectl("create", "secret", "docker-registry", "login",
		"--docker-server="+private.Host, "--docker-username=user", "--docker-password=hunter2").Exits(0)
	for name, spec := range map[string]string{
		"with-login": "imagePullSecrets: [{name: login}], containers: [{name: main, image: '" + private.Push("app", image) + "'}]",
		"no-login":   "containers: [{name: main, image: '" + private.Push("other", image) + "'}]",
		"down":       "containers: [{name: main, image: '" + down.Push("app", image) + "'}]",
		"privileged": "containers: [{name: main, image: IMAGE, securityContext: {privileged: true}}]",
		"host-net":   "hostNetwork: true, containers: [{name: main, image: IMAGE}]",
		"root":       "containers: [{name: main, image: IMAGE, securityContext: {runAsNonRoot: true}}]",
		"no-program": "containers: [{name: main, image: IMAGE, command: [/missing]}]",
	} {
		n.apply("apiVersion: v1\nkind: Pod\nmetadata: {name: " + name + "}\nspec: {ON_NODE, restartPolicy: Never, " + spec + "}")
	}
	n.Eventually("^pulled$", "logs", "with-login")
	for name, want := range map[string]string{
		"no-login":   "image-pull-unauthorized",
		"down":       "503 Service Unavailable",
		"privileged": "--cri-allow-privileged",
		"host-net":   "--cri-allow-host-network",
		"root":       "image will run as root",
		"no-program": "/missing",
	} {
		n.Eventually(want, "vk", "pod", "why", name, "-o=json")
	}
	if output := n.server.soFar().String() + n.Kubectl("get", "pods,events", "-o=yaml").Stdout; strings.Contains(output, "hunter2") {
		t.Errorf("the password shows:\n%s", output)
	}

	down.SetUnavailable(false)
	n.Eventually("^pulled$", "logs", "down")
	n.Kubectl("delete", "pods", "--all").Exits(0)
	n.awaitEmptyBackend()
}

func TestRootCRIJobSurvivesRestarts(t *testing.T) {
	n := newCRINode(t)
	n.apply(`
apiVersion: batch/v1
kind: Job
metadata: {name: long}
spec:
  backoffLimit: 0
  template:
    spec: {ON_NODE, restartPolicy: Never, volumes: [{name: work, emptyDir: {medium: Memory}}],
      containers: [{name: main, image: IMAGE, volumeMounts: [{name: work, mountPath: /work}],
        livenessProbe: {exec: {command: ["true"]}, periodSeconds: 1, timeoutSeconds: 30, failureThreshold: 1},
        command: [sh, -c, 'echo run >>/work/runs; echo started; until [ -e /work/end ]; do sleep 0.2; done; cat /work/runs']}]}
---
apiVersion: v1
kind: Pod
metadata: {name: leftover}
spec: {ON_NODE, containers: [{name: main, image: IMAGE, command: [sh, -c, 'echo started; exec sleep 900']}]}
`)
	n.Eventually("^started$", "logs", "job/long")
	n.Eventually("^started$", "logs", "leftover")

	n.runtime.Kill()
	n.awaitReady("False")
	n.Kubectl("describe", "node", n.name).Prints("cannot reach the container runtime")
	n.runtime.Resume(t)
	n.awaitReady("True")

	n.server.Signal(os.Kill)
	n.server.Wait()
	n.Kubectl("delete", "pod/leftover", "--force").Exits(0)
	n.serve()
	eventually(t, "the deleted pod's sandbox is gone", func() bool { return len(n.runtime.Sandboxes(t)) == 1 })

	// The container may end before the command does, so the exit code says nothing.
	n.Kubectl("exec", "job/long", "--", "touch", "/work/end")
	n.Kubectl("wait", "job/long", "--for=condition=Complete", "--timeout=3m").Exits(0)
	n.Kubectl("logs", "job/long").Exits(0).Prints(`\Astarted\nrun\n\z`)
	n.Kubectl("get", "pods", "-o=jsonpath={.items[*].status.containerStatuses[0].restartCount}").Prints(`\A0\z`)
	n.Kubectl("delete", "job/long").Exits(0)
	n.awaitEmptyBackend()
}
