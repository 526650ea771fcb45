package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/test/programs"
)

// completeInShell has a shell with kubectl's completion loaded say what Tab
// would offer, by the entry point that the shell's line editor calls.
var completeInShell = map[string]string{
	"bash": `
		. "$BASH_COMPLETION_SCRIPT"
		source <(kubectl completion bash)
		COMP_LINE=$1 COMP_POINT=${#1} COMP_TYPE=37
		read -ra COMP_WORDS <<<"$1"
		[[ $1 == *' ' ]] && COMP_WORDS+=('')
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		__start_kubectl 2>/dev/null
		printf '%s\n' "${COMPREPLY[@]}"`,
	// zsh's completion functions run only inside its line editor, so this one types into a terminal.
	"zsh": `
		zmodload zsh/zpty
		zpty editor $ZSH_PROGRAM -f
		zpty -w editor 'autoload -U compinit; compinit -u -D; source <(kubectl completion zsh); print LOAD""ED'
		zpty -r editor line '*LOADED*'
		zpty -w editor "$1"$'\t\C-aprint -r OFFER""ED \C-e END""ED'
		zpty -r editor line '*OFFERED*ENDED*'
		print -rl -- ${=${line##*OFFERED}}`,
}

func TestTabCompletesThroughKubectl(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	for plugin := range plugins {
		term.Kubectl(plugin, "completion", "install", "--dir", term.Dir).Exits(0)
	}
	term.Kubectl("run", "unusual-name", "--image=none", `--overrides={"spec":{"schedulerName":"none"}}`).Exits(0)

	zsh, err := programs.Zsh.Path(t.Context())
	must(t, err)
	bashCompletion, err := programs.BashCompletion.Path(t.Context())
	must(t, err)
	shells := map[string]string{"bash": "bash", "zsh": zsh}
	for shell, script := range completeInShell {
		for typed, want := range map[string]string{
			"kubectl jobset subm":                "submit",
			"kubectl khjob reap --keep-l":        "--keep-last",
			"kubectl khjob list -n kube-sys":     "kube-system",
			"kubectl jobset list --context sand": "sandbox",
			"kubectl vk pod why unus":            "unusual-name",
		} {
			cmd := exec.CommandContext(t.Context(), shells[shell], "-c", script, shell, typed)
			cmd.Env = append(environment(term.Kubeconfig), "TERM=dumb", "ZSH_PROGRAM="+zsh, "BASH_COMPLETION_SCRIPT="+bashCompletion,
				fmt.Sprintf("PATH=%s:%s", term.Dir, os.Getenv("PATH")))
			offered, err := cmd.CombinedOutput()
			if err != nil || !matches(`^`+want+`\b`, strings.TrimSpace(string(offered))) {
				t.Errorf("%s: %q<Tab> offers %q (%v), want %q", shell, typed, offered, err, want)
			}
		}
	}
}
