package providertest

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// awkward holds what shells and template languages would take for syntax.
var awkward = []string{
	"", " two  spaces ", `"double" 'single'`, "line\nbreak", "tab\t", `back\slash\`, "${HOME}", "${X:-d}", "$${X}",
	"$HOME $(id) `id`",
	"%{if}", "%%{", "{{ .X }}", "a;b&&c|d>e", "*", "-n", "--", "#", "k=v", "naïve ✓",
}

func passesTextExactly(f *fixture) {
	script, want := `printf '[%s]\n' "$@"`, ""
	var env []provider.EnvVar
	for i, value := range awkward {
		env = append(env, provider.EnvVar{Name: fmt.Sprintf("V%d", i), Value: value})
		script += fmt.Sprintf(` "$V%d"`, i)
		want += "[" + value + "]\n"
	}
	c := f.shell(script, awkward...)
	c.Env = env
	if s := f.await(f.start(c), provider.Exited); s.ExitCode != 0 {
		f.Fatalf("it failed: %+v", s)
	}
	f.awaitLog(c.ID, want+want)
}

func logsStderr(f *fixture) {
	id := f.start(f.shell(`printf 'out\n'; printf 'err\n' >&2`))
	f.await(id, provider.Exited)
	var got string
	if !f.eventually(func() bool {
		got = f.log(id, provider.LogOptions{})
		return got == "out\nerr\n" || got == "err\nout\n"
	}) {
		f.Errorf("the log is %q, want both streams in either order", got)
	}
}

func failsMissingCommand(f *fixture) {
	c := f.command([]string{"/no/such/command"})
	f.prepare(c)
	err := f.provider.Start(f.ctx, c)
	if _, final := errors.AsType[*provider.StartError](err); final {
		return
	}
	f.must("Start (an error here must be a StartError, or it is retried for ever)", err)
	if s := f.await(c.ID, provider.Exited); s.ExitCode == 0 {
		f.Errorf("a command that does not exist reports success: %+v", s)
	}
}

func sendsSIGTERMFirst(f *fixture) {
	id := f.linger(f.shell(`trap 'printf "bye\n"; exit 7' TERM; printf 'up\n'; ` + idle))
	f.must("Stop", f.provider.Stop(f.ctx, id, 30*time.Second))
	if s := f.await(id, provider.Exited); s.ExitCode != 7 {
		f.Errorf("want the exit code of the SIGTERM handler, 7, got %+v", s)
	}
	// A shell may also report the death of its sleep.
	if !f.eventually(func() bool { return strings.Contains(f.log(id, provider.LogOptions{}), "bye\n") }) {
		f.Error("the handler's output is not in the log")
	}
}

func killsAfterGrace(f *fixture) {
	c := f.shell(`trap '' TERM; printf 'up\n'; ` + idle)
	c.Pod.Spec.TerminationGracePeriodSeconds = new(int64(1))
	f.must("Stop", f.provider.Stop(f.ctx, f.linger(c), time.Second))
	if s := f.await(c.ID, provider.Exited); s.ExitCode == 0 {
		f.Errorf("a container that was killed reports success: %+v", s)
	}
}
