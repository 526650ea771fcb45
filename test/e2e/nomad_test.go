package e2e

import (
	"testing"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/nomadagent"
)

func TestNomad(t *testing.T) {
	t.Parallel()
	agent, err := nomadagent.Start(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, agent.Close()) })
	jobs := func() int {
		jobs, _, err := agent.API.Jobs().List(nil)
		must(t, err)
		return len(jobs)
	}
	// An agent without ACLs ignores the token.
	const token = "5ec2e7aa-0000-4000-8000-000000000000"
	term := newTerminal(t)
	term.Env = []string{"NOMAD_ADDR=" + agent.Address, "NOMAD_TOKEN=" + token}
	config := term.Write("nomad.yaml", "driver: raw_exec\nmhzPerCpu: 1000\n")

	wantRemoteSecretHidden(t, term.Kubectl("vk", "providers", "check", "nomad").Exits(1).Says("healthy docker driver"), token)
	wantRemoteSecretHidden(t, term.Kubectl("vk", "providers", "check", "nomad", "--config", config).Exits(0).Prints("can run raw_exec tasks"), token)

	node := serveRemoteNode(term, "nomad", "--config", config)
	term.Kubectl("get", "node", node.name, "-o", "jsonpath={.status.capacity.cpu}").Prints("^20$")
	node.runJobThroughRestarts(func() {
		// Nomad forgets finished jobs after some hours. The init containers must not run again for that.
		eventually(t, "the init containers' jobs are collected", func() bool { return agent.API.System().GarbageCollect() == nil && jobs() == 1 })
		agent.Kill()
	}, func() { must(t, agent.Resume(t.Context())) }, jobs)

	node.applyPod("name: server", "containers: [{name: main, image: busybox, command: [/bin/sleep, '600'], env: [{name: ROLE, value: web}]}]")
	node.applyPod("name: huge", "containers: [{name: main, image: busybox, command: [/bin/true], resources: {requests: {memory: 1Mi}, limits: {memory: 100Ti}}}]")
	node.checkExitCode()
	term.Eventually(`dimension "memory" exhausted`, "vk", "pod", "why", "huge")
	term.Eventually("^Running$", "get", "pod", "server", "-o", "jsonpath={.status.phase}")
	term.Kubectl("exec", "server", "--", "/bin/sh", "-c", `echo "$ROLE"; exit 3`).Exits(3).Prints("^web$")

	node.stop(token)
	if left := jobs(); left != 0 {
		t.Errorf("%d jobs are left", left)
	}
}
