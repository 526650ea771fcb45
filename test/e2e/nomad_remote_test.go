package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// remoteNode is a node whose pods run on Nomad or on the Azure Batch stand-in. Both run commands
// on this machine, so a test can hold a pod back with a file.
type remoteNode struct {
	*terminal
	name, provider string
	flags          []string
	server         *running
}

func serveRemoteNode(term *terminal, provider string, flags ...string) *remoteNode {
	n := &remoteNode{terminal: term, name: provider + "-" + term.Namespace, provider: provider, flags: flags}
	term.t.Cleanup(func() { term.Kubectl("delete", "node", n.name, "--ignore-not-found") })
	n.serve()
	n.awaitReady("^True")
	return n
}

func (n *remoteNode) serve() {
	n.server = n.Start(append([]string{"vk", "run", n.name, "--provider", n.provider, "--lease-duration=8s"}, n.flags...)...)
}

func (n *remoteNode) awaitReady(pattern string) {
	n.t.Helper()
	n.Eventually(pattern, "get", "node", n.name, "-o", `jsonpath={range .status.conditions[?(@.type=="Ready")]}{.status} {.message}{end}`)
}

// podSpec sends a pod to the node. The fields are in YAML's flow style.
func (n *remoteNode) podSpec(fields string) string {
	return fmt.Sprintf("{nodeSelector: {kubernetes.io/hostname: %s}, tolerations: [{key: virtual-kubelet.io/provider, operator: Exists}], %s}", n.name, fields)
}

func (n *remoteNode) applyPod(metadata, fields string) {
	n.t.Helper()
	n.Apply(fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {%s}\nspec: %s\n", metadata, n.podSpec(fields)))
}

// runJobThroughRestarts applies a Job, restarts the plugin and the backend while it runs, reads its
// log and deletes it. The backend has to be empty by the end.
func (n *remoteNode) runJobThroughRestarts(stopBackend, resumeBackend func(), leftovers func() int) {
	t := n.t
	runs, gate := filepath.Join(n.Dir, "runs"), filepath.Join(n.Dir, "gate")
	const awkward = `it's "${X}" %{y} ${NOMAD_TASK_NAME}` + "\n`id`"
	n.Apply(fmt.Sprintf("apiVersion: batch/v1\nkind: Job\nmetadata: {name: train}\nspec:\n  backoffLimit: 0\n  template:\n    spec: %s\n", n.podSpec(fmt.Sprintf(`
      restartPolicy: Never,
      initContainers: [
        {name: first, image: busybox, command: [/bin/sh, -c, 'sleep 0.5; echo first >>"$0"', %[1]q]},
        {name: second, image: busybox, command: [/bin/sh, -c, 'echo second >>"$0"', %[1]q]}],
      containers: [{name: main, image: busybox, env: [{name: TEXT, value: %[3]q}], args: [%[1]q, %[2]q, %[3]q], command: [/bin/sh, -c,
        'echo main >>"$0"; printf "%%s|%%s\n" "$2" "$TEXT"; until [ -e "$1" ] || [ ! -e "$0" ]; do sleep 0.2; done; echo finished']}]`,
		runs, gate, awkward))))
	started := awkward + "|" + awkward + "\n"
	n.Eventually(regexp.QuoteMeta(started), "logs", "job/train", "-c", "main")

	n.server.Signal(os.Kill)
	n.server.Wait()
	n.serve()
	n.Eventually(regexp.QuoteMeta(started), "logs", "job/train", "-c", "main")

	stopBackend()
	n.awaitReady("^False .*cannot reach")
	resumeBackend()
	n.awaitReady("^True")

	follower := n.Start("logs", "-f", "job/train", "-c", "main")
	follower.Await(regexp.QuoteMeta(started))
	must(t, os.WriteFile(gate, nil, 0o600))
	if got := follower.Wait().Exits(0).Stdout; got != started+"finished\n" {
		t.Errorf("the followed log is %q", got)
	}
	n.Eventually("^1$", "get", "job", "train", "-o", "jsonpath={.status.succeeded}")
	n.Kubectl("get", "pods", "-l", "job-name=train", "-o", "jsonpath={.items[*].status.phase} {..restartCount}").Prints("^Succeeded 0 0 0$")
	n.Kubectl("logs", "job/train", "-c", "main", "--tail=1").Prints(`\Afinished\n\z`)
	if got, _ := os.ReadFile(runs); string(got) != "first\nsecond\nmain\n" {
		t.Errorf("the containers ran as %q", got)
	}

	n.Kubectl("delete", "job", "train").Exits(0)
	eventually(t, "the backend is empty", func() bool { return leftovers() == 0 })
}

func (n *remoteNode) checkExitCode() {
	n.applyPod("name: fails", "restartPolicy: Never, containers: [{name: main, image: busybox, command: [/bin/sh, -c, 'echo oops >&2; exit 42']}]")
	n.Eventually("^Failed 42$", "get", "pod", "fails", "-o", "jsonpath={.status.phase} {..terminated.exitCode}")
	n.Kubectl("logs", "fails").Exits(0).Prints("^oops$")
}

// stop deletes the pods and interrupts the plugin, which must not have shown the secret.
func (n *remoteNode) stop(secret string) {
	n.t.Helper()
	n.Kubectl("delete", "pods", "--all").Exits(0)
	n.server.Signal(os.Interrupt)
	wantRemoteSecretHidden(n.t, n.server.Wait(), secret)
}

func wantRemoteSecretHidden(t *testing.T, r result, secret string) {
	t.Helper()
	if strings.Contains(r.Stdout+r.Stderr, secret) {
		t.Errorf("a credential shows:\n%s", r)
	}
}
