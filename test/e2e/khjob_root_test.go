//go:build root && linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/test/programs"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/containerd"
)

const khjobCheckerImage = "images.test/checker:1"

// khjobOnContainerd runs the checks of a file as Jobs, as a user with the example's Role, in a
// namespace that enforces the restricted Pod Security level.
func khjobOnContainerd(t *testing.T) (n *criNode, as string) {
	n = newCRINode(t)
	checker, err := programs.Checker.Path(t.Context())
	must(t, err)
	n.runtime.Import(t, khjobCheckerImage, containerd.BuildProgram(t, checker))
	n.Kubectl("label", "namespace", n.Namespace, "pod-security.kubernetes.io/enforce=restricted").Exits(0)
	n.Env = append(n.Env, "KHJOB_API=none", "KHJOB_RECEIVER_IMAGE="+containerd.BusyboxImage)
	return n, khjobActAsRunner(n.terminal)
}

func khjobRestricted(n *criNode, name, timeout string, containers ...string) string {
	for i, container := range containers {
		containers[i] = fmt.Sprintf("{name: c%d, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}, %s}", i, container)
	}
	return fmt.Sprintf(`---
{apiVersion: comcast.github.io/v1, kind: KuberhealthyJob, metadata: {name: %s}, spec: {timeout: %s, podSpec: {
  nodeName: %s, terminationGracePeriodSeconds: 5, containers: [%s],
  securityContext: {runAsNonRoot: true, runAsUser: 999, seccompProfile: {type: RuntimeDefault}}}}}
`, name, timeout, n.name, strings.Join(containers, ", "))
}

func khjobShell(script string) string {
	return fmt.Sprintf("image: %s, command: [sh, -c, %q]", containerd.BusyboxImage, script)
}

func TestRootKhjobTakesReportsInsideThePod(t *testing.T) {
	n, as := khjobOnContainerd(t)
	const (
		upstream = "image: " + khjobCheckerImage
		post     = `wget -q -O- --header "kh-run-uuid: $KH_RUN_UUID" --post-data '{"OK":true}' $KH_REPORTING_URL`
	)
	checks := khjobRestricted(n, "pass", "3m", upstream) +
		khjobRestricted(n, "fail", "3m", upstream+`, args: ["lookup failed", "it's \"$(broken)\"\nbadly"]`) +
		khjobRestricted(n, "long", "3m", upstream+", args: [first, "+strings.Repeat("x", 9000)+"]") +
		khjobRestricted(n, "mixed", "3m", upstream+", args: [early]", khjobShell("sleep 2; "+post)) +
		khjobRestricted(n, "silent", "3m", khjobShell("true")) +
		khjobRestricted(n, "stranger", "3m", khjobShell("KH_RUN_UUID=other; "+post+"; true")) +
		khjobRestricted(n, "crash", "3m", khjobShell("echo panic: no config; exit 2"))
	res := n.Kubectl("khjob", "run", "-f", n.Write("checks.yaml", checks), "-o=json", "--logs", as).Exits(3)
	res.Says(`^\[pass-\w+\] .*checking in namespace ` + n.Namespace + `, with [123]m0s left$`)

	want := []string{
		"pass Passed", "fail Failed check-failed", "long Failed check-failed", "mixed Failed check-failed",
		"silent Errored checker-never-reported", "stranger Errored checker-never-reported", "crash Errored container-crash",
	}
	runs := khjobRuns(res)
	if got := khjobVerdicts(runs); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q\n%s", got, want, res)
	}
	if errs := runs[1].Errors; !slices.Equal(errs, []string{"lookup failed", "it's \"$(broken)\"\nbadly"}) {
		t.Errorf("errors = %q", errs)
	}
	later := khjobVerdicts(khjobRuns(n.Kubectl("khjob", "list", "-o=json", as)))
	if slices.Sort(later); !slices.Equal(later, slices.Sorted(slices.Values(want))) {
		t.Errorf("another client finds %q", later)
	}
	n.Eventually(`\A(\S+ +(Complete|Failed) .*\n){7}\z`, "get", "jobs", "--no-headers")
	n.Kubectl("khjob", "reap", "--older-than=0s", "--yes", as).Exits(0).Prints(`^deleted 7 jobs, 7 pods$`)

	// Upstream's daemonset check reports OK when it is told to stop.
	okOnStop := khjobRestricted(n, "stopped", "3m", khjobShell("stop() { "+post+"; exit 0; }; trap stop TERM; echo ready; sleep 900 & wait"))
	run := n.Start("khjob", "run", "-f", n.Write("stopped.yaml", okOnStop), "--logs", "--rm", as)
	run.Await(`\] ready$`)
	n.Kubectl("delete", "pods", "--all").Exits(0)
	run.Wait().Exits(3).Prints(`checker-deleted`)
	n.awaitEmptyBackend()
}

func TestRootKhjobMakesACheckOfAnyCommand(t *testing.T) {
	n, as := khjobOnContainerd(t)
	// Both lines go to one stream: a runtime keeps no order between stdout and stderr.
	checks := khjobRestricted(n, "pass", "3m", khjobShell("true")) + khjobRestricted(n, "fail", "3m", khjobShell("echo looking >&2; ls /no/gpu")) +
		khjobRestricted(n, "typo", "3m", "image: "+containerd.BusyboxImage+", command: [/missing]")
	res := n.Kubectl("khjob", "run", "-f", n.Write("checks.yaml", checks), "--verdict=exit-code", "--rm", as).Exits(3)
	res.Prints(`^pass-\w+: Passed`).Prints(`^fail-\w+: Failed.*\n.*exited with 1\n +log: +ls: /no/gpu: No such file or directory$`)
	res.Prints(`^typo-\w+: Errored(?s:.*)/missing`)
	n.awaitEmptyBackend()
}
