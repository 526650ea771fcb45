//go:build release && root && linux

package image

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/containerd"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// standInForKubeProxy leads the API's Service to the sandbox, on the loopback interface of the tests' private network.
func standInForKubeProxy(t *testing.T, cluster *sandbox.Sandbox) {
	must(t, exec.CommandContext(t.Context(), "busybox", "ip", "addr", "add", sandbox.APIServiceIP+"/32", "dev", "lo").Run())
	listener, err := net.Listen("tcp", sandbox.APIServiceIP+":443")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			pod, err := listener.Accept()
			if err != nil {
				return
			}
			api, err := net.Dial("tcp", strings.TrimPrefix(cluster.Config.Host, "https://"))
			if err != nil {
				_ = pod.Close()
				continue
			}
			go pass(pod, api)
			go pass(api, pod)
		}
	}()
}

// clusterWithImage has one node, which our CRI provider serves from a containerd that holds the image.
func clusterWithImage(t *testing.T) sandbox.Shell {
	dist, err := filepath.Abs("../../../dist/check")
	must(t, err)
	archive, err := os.Open(filepath.Join(dist, "image.tar"))
	must(t, err)
	defer archive.Close()
	rt := containerd.Start(t, containerd.Options{})
	rt.ImportArchive(t, "docker.io/library/kubectl-trio:check", archive)

	cluster, err := sandbox.Start(t.Context(), sandbox.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Stop()) })
	standInForKubeProxy(t, cluster)
	shell, err := cluster.Shell(filepath.Join(dist, "image"))
	must(t, err)
	host, err := shell.Serve("host", "vk", "run", "host", "--provider=cri", "--no-taint",
		"--cri-endpoint="+rt.Endpoint, "--cri-state-dir=/run/host")
	must(t, err)
	must(t, cluster.AwaitNode(t.Context(), host, "host"))
	return shell
}

func TestRootCreateServesANodeFromTheImage(t *testing.T) {
	shell := clusterWithImage(t)
	kubectl := func(line, stdin, want string) string {
		t.Helper()
		cmd := shell.Kubectl(t.Context(), strings.Fields(line)...)
		cmd.Stdin = strings.NewReader(stdin)
		output, err := cmd.CombinedOutput()
		t.Logf("$ kubectl %s\n%s", line, output)
		if err != nil || !regexp.MustCompile("(?m)"+want).Match(output) {
			t.Fatalf("%v; want %q", err, want)
		}
		return string(output)
	}
	kubectl("label namespace default pod-security.kubernetes.io/enforce=restricted", "", "labeled")
	kubectl("vk create edge --provider=mock --image=kubectl-trio:check --cpu=4", "", "^node/edge ready$")

	kubectl("create namespace app", "", "created")
	kubectl("create secret generic login -n app --from-literal=USER=me", "", "created")
	kubectl("apply -n app -f -", kubectl("vk target --node=edge -f -", `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {
  metadata: {labels: {app: web}, annotations: {mock.kubectl-trio.io/log: hello, mock.kubectl-trio.io/cpu: 250m}},
  spec: {containers: [{name: main, image: web, envFrom: [{secretRef: {name: login}}]}]}}}}`, "tolerations"), "created")
	kubectl("vk pod wait -n app deploy/web", "", "")
	kubectl("logs -n app deploy/web", "", "^hello$")
	kubectl("exec -n app deploy/web -- printenv USER", "", "^me$")

	// The endpoint has the pod's address, so the real node proxy serves it.
	kubectl("vk top edge", "", ` 250m .* usage$`)
	kubectl("vk doctor edge", "", `Healthy.*\n.*holds 1 pod\n\z`)
	kubectl("get --raw /api/v1/nodes/edge/proxy/logs/?query=kubelet", "", `pod app/web-\S+: Running`)
	if log := kubectl("vk logs edge", "", "^node/edge ready$"); strings.Contains(log, "forbidden") {
		t.Error("the node lacks a right")
	}

	kubectl("rollout restart deployment/vk-edge", "", "restarted")
	kubectl("rollout status deployment/vk-edge --timeout=3m", "", "successfully rolled out")
	kubectl("vk pod wait -n app deploy/web --no-restarts", "", "")
	kubectl("vk delete edge --yes", "", "^node edge deleted$")
	kubectl("get nodes -o name", "", `\Anode/host\n\z`)
}
