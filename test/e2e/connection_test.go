package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

var readers = []string{"vk list", "vk pod why", "jobset list", "khjob list"}

func TestConnectionErrorsReadAlikeInEveryPlugin(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	stopped, server := term.Proxied()
	server.Close()
	unconfigured, broken := *term, *term
	unconfigured.Kubeconfig, broken.Kubeconfig = "absent", term.Write("broken", "clusters: {")

	for _, line := range readers {
		args := strings.Fields(line)
		for want, got := range map[string]result{
			`no cluster is configured: set KUBECONFIG.*`:                                           unconfigured.Kubectl(args...),
			`cannot use the kubeconfig: .*broken.*`:                                                broken.Kubectl(args...),
			`cannot use the kubeconfig: context "typo" does not exist`:                             term.Kubectl(append(args, "--context=typo")...),
			`.*cannot reach the server at https://127.0.0.1:\d+: connection refused; check that.*`: stopped.Kubectl(args...),
			`.*forbidden: User "nobody" cannot list .*; ask for a role that allows "list" on .*`:   term.Kubectl(append(args, "--as=nobody")...),
		} {
			got.Exits(1).Says(`\Aerror: ` + want + `\n\z`).Prints(`\A\z`)
		}
	}
}

func TestClosedStdoutEndsACommandQuietly(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	for _, line := range readers {
		reader, writer, err := os.Pipe()
		must(t, err)
		must(t, reader.Close())
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), "kubectl", strings.Fields(line+" -o json")...)
		cmd.Env, cmd.Stdout, cmd.Stderr = environment(term.Kubeconfig), writer, &stderr
		_ = cmd.Run()
		must(t, writer.Close())
		if code := cmd.ProcessState.ExitCode(); code != 141 || stderr.Len() > 0 {
			t.Errorf("%s: exit %d, stderr %q", line, code, &stderr)
		}
	}
}
