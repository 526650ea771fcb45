package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// podManifest is a pod labelled app=web. Each script entry is a mock annotation such as "exit-code: '1'".
func podManifest(name, spec string, script ...string) string {
	for i := range script {
		script[i] = "mock.kubectl-trio.io/" + script[i]
	}
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: web}, annotations: {%s}},\n spec: {containers: [{name: main, image: app}], %s}}\n",
		name, strings.Join(script, ", "), spec)
}

const podGate = "schedulingGates: [{name: example.com/hold}]"

func podUngate(term *terminal, name string) {
	term.Kubectl("patch", "pod", name, "--type=json", "-p", `[{"op":"remove","path":"/spec/schedulingGates"}]`).Exits(0)
}

func TestPodWaitOutlastsAbsenceAndReplacement(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).OnSharedNode()
	selected := term.Start("vk", "pod", "wait", "-l", "app=web", "--min", "2")
	named := term.Start("vk", "pod", "wait", "b", "-o", "jsonpath={.metadata.uid}")
	selected.Await("no pods match")
	named.Await("not found: b")

	term.Apply(podManifest("a", "") + podManifest("b", "", "fail: registry-unavailable"))
	selected.Await(`1/2 pods ready \(1 registry-unavailable\)`)
	gone := term.Start("vk", "pod", "wait", "b", "--for", "deleted", "-o", "json")
	gone.Await("1 pod left")

	term.Kubectl("replace", "--force", "--validate=false", "-f", term.Write("b.yaml", podManifest("b", ""))).Exits(0)
	gone.Wait().Exits(0).Prints(`"cause": "deleted"`)
	selected.Wait().Exits(0).Prints("pod/a ready\npod/b ready")
	named.Wait().Exits(0).Prints("^" + term.Kubectl("get", "pod", "b", "-o", "jsonpath={.metadata.uid}").Stdout + "$")
}

func TestPodWaitSaysWhyNot(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).OnSharedNode()
	term.Apply(podManifest("held", podGate) + podManifest("nope", "", "fail: image-not-found") +
		podManifest("flaky", podGate, "exit-code: '1'") + podManifest("worker", "restartPolicy: Never"))

	term.Kubectl("vk", "pod", "wait", "nope").Exits(3).Prints("image-not-found").Says("error: pod nope will not become ready")
	term.Kubectl("vk", "pod", "wait", "held", "nope", "typo", "--fail-fast=false", "--timeout", "10s", "--dump", "out").Exits(4).
		Prints("scheduling-gate").Prints("image-not-found").Prints("pod-not-found").Says("timed out after 10s: 0/3 pods ready")
	term.Kubectl("vk", "pod", "why", "-f", "out", "held").Exits(5)

	podUngate(term, "flaky")
	term.Kubectl("vk", "pod", "wait", "flaky", "held", "--no-restarts").Exits(3).Says(`pod flaky has had \d+ restart`)

	// A pod that is deleted while it runs has not succeeded.
	wait := term.Start("vk", "pod", "wait", "worker", "--for", "succeeded")
	wait.Await(`1 running`)
	term.Kubectl("delete", "pod", "worker").Exits(0)
	wait.Await("terminating")
	wait.Signal(os.Interrupt)
	wait.Wait().Exits(130).Says("next: kubectl vk pod why worker")
}

func TestPodTraceSurvivesKillAndStopsItsCommand(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	killed := term.Start("vk", "pod", "trace", "--out", "killed.jsonl")
	stopped := term.Start("vk", "pod", "trace", "--out", "stopped.jsonl", "--", "kubectl", "get", "pods", "--watch")
	killed.Await("recording")
	term.Apply(podManifest("held", podGate))
	eventually(t, "the pod is in the trace", func() bool {
		text, _ := os.ReadFile(filepath.Join(term.Dir, "killed.jsonl"))
		return strings.Contains(string(text), "example.com/hold")
	})
	killed.Signal(os.Kill)
	killed.Wait()
	term.Kubectl("vk", "pod", "why", "-f", "killed.jsonl").Exits(5).Prints("scheduling-gate").Prints("cut short")

	stopped.Await("^held")
	stopped.Signal(syscall.SIGTERM)
	stopped.Wait().Exits(130).Says("the command was stopped")
	if out := term.Kubectl("vk", "pod", "why", "-f", "stopped.jsonl").Exits(5); strings.Contains(out.Stdout, "cut short") {
		t.Errorf("an interrupted trace must still be complete:\n%s", out)
	}
}
