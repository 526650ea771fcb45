package mock_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

var containerA = provider.ID{Container: "a"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shown gives the state and the log of the only attempt, as in "Running/0 one|two".
func shown(t *testing.T, p provider.Provider) string {
	t.Helper()
	statuses, err := p.List(t.Context())
	check(t, err)
	var log strings.Builder
	check(t, p.Logs(t.Context(), containerA, provider.LogOptions{}, &log))
	lines := strings.ReplaceAll(strings.TrimSpace(log.String()), "\n", "|")
	return fmt.Sprintf("%s/%d %s", statuses[0].State, statuses[0].ExitCode, lines)
}

func TestEditsChangeOnlyWhatIsStillToCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		settings := provider.Values{"stateDir": t.TempDir()}
		p := open(t, "owner", settings)
		check(t, p.Start(t.Context(), provider.Container{ID: containerA, Pod: scripted("fail", "backend-refused")}))
		for _, step := range []struct {
			script []string
			want   string
		}{
			{[]string{"start-delay", "90s", "log", "one"}, "Waiting/0 "},
			{[]string{"start-delay", "90s", "log", "one"}, "Running/0 one"},
			{[]string{"log", "one\ntwo", "fail", "backend-refused"}, "Running/0 one|two"},
			{[]string{"log", "panic"}, "Running/0 one|two|panic"},
			{[]string{"run-for", "1s", "exit-code", "3"}, "Exited/3 one|two|panic"},
			{[]string{"log", "late"}, "Exited/3 one|two|panic"},
		} {
			check(t, p.(provider.PodUpdater).UpdatePod(t.Context(), scripted(step.script...)))
			time.Sleep(time.Minute) // on a simulated clock
			if p = open(t, "owner", settings); shown(t, p) != step.want {
				t.Errorf("after %q and a restart: got %q, want %q", step.script, shown(t, p), step.want)
			}
		}
		if statuses, _ := p.List(t.Context()); time.Since(statuses[0].FinishedAt) != 2*time.Minute {
			t.Errorf("it finished %s ago, want it to end at the edit", time.Since(statuses[0].FinishedAt))
		}
	})
}

func TestATerminalSessionEndsTheContainerAndIsNotStored(t *testing.T) {
	dir := t.TempDir()
	p := open(t, "owner", provider.Values{"stateDir": dir})
	env := []provider.EnvVar{{Name: "TOKEN", Value: "hunter2", Secret: true}}
	check(t, p.Start(t.Context(), provider.Container{ID: containerA, Pod: scripted(), Env: env}))
	stdin, keyboard := io.Pipe()
	defer keyboard.Close()
	// A slip is mended with backspace, and Ctrl-D ends the shell.
	go func() { _, _ = io.WriteString(keyboard, "printenv TOKX\x7fEN\recho a; exit 0\r\x04") }()
	check(t, p.(provider.Attacher).Attach(t.Context(), containerA, provider.AttachOptions{Stdin: stdin, Stdout: io.Discard, TTY: true}))
	if got := shown(t, p); got != "Exited/2 hunter2|sh: the mock's shell runs one simple command a line" {
		t.Errorf("got %q", got)
	}
	stored, err := os.ReadFile(filepath.Join(dir, "owner", containerA.Hash()+".json"))
	if check(t, err); strings.Contains(string(stored), "hunter2") {
		t.Errorf("the state holds a Secret: %s", stored)
	}
}

func TestARestartedMockSaysThatItLostTheEnvironment(t *testing.T) {
	settings := provider.Values{"stateDir": t.TempDir()}
	check(t, open(t, "owner", settings).Start(t.Context(), provider.Container{ID: containerA, Pod: scripted()}))
	var out strings.Builder
	opts := provider.ExecOptions{Command: []string{"env"}, Stdout: &out}
	code, err := open(t, "owner", settings).(provider.Execer).Exec(t.Context(), containerA, opts)
	if check(t, err); code == 0 || !strings.Contains(out.String(), "the mock was restarted") {
		t.Errorf("env gives %d: %s", code, &out)
	}
}
