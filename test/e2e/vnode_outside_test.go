package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TestVnodeOfAnOutsideProvider builds the example from its own module, and uses its node with kubectl vk.
func TestVnodeOfAnOutsideProvider(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	node, program := term.Namespace, filepath.Join(term.Dir, "process-provider")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, ".")
	build.Dir, build.Env = filepath.Join(repository, "examples/process-provider"), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	server, err := cluster.Run(node, program, nil, "run", node, "--keep-node", "--process-state-dir="+filepath.Join(term.Dir, "state"))
	must(t, err)
	t.Cleanup(func() {
		server.Kill()
		_ = cluster.Client.Kube.CoreV1().Nodes().Delete(context.Background(), node, metav1.DeleteOptions{})
	})
	must(t, cluster.AwaitNode(t.Context(), server, node))

	pods := term.Write("pods.yaml", `---
{apiVersion: v1, kind: Pod, metadata: {name: fails}, spec: {restartPolicy: Never,
  containers: [{name: main, image: none, command: [sh, -c, 'echo "$WHY"; exit 3'], env: [{name: WHY, value: disk full}]}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: sleeps}, spec: {containers: [{name: main, image: none, command: [sleep, "600"]}]}}`)
	term.Apply(term.Kubectl("vk", "target", "-f", pods, "--node", node).Exits(0).Stdout)
	term.Kubectl("vk", "pod", "wait", "fails", "--for=succeeded").Exits(3)
	term.Kubectl("vk", "pod", "why", "fails").Exits(3).Prints(`disk full`)
	term.Kubectl("vk", "pod", "wait", "sleeps").Exits(0)
	term.Kubectl("vk", "list", node).Exits(0).Prints(` process +Ready .* 1/110 `)
	term.Kubectl("vk", "providers").Exits(0).Prints(`^process +false +1/1 `)
	term.Kubectl("vk", "describe", node).Exits(0).Prints(`^Cannot run: .*volumes`)
	term.Kubectl("vk", "doctor", node, "-n", term.Namespace).Exits(0).Prints(`holds 1 pod`)
	term.Kubectl("vk", "drain", node, "--force", "--yes").Exits(0).Prints(`drained`)

	server.Interrupt(patience)
	term.Kubectl("vk", "doctor", node).Exits(3).Prints(`its own program served it: process-provider run ` + node + ` --keep-node`)
	term.Kubectl("vk", "delete", node, "--yes").Exits(0).Prints(`deleted`)
}
