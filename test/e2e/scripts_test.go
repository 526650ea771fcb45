package e2e

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// scriptCommands are what scripts have beyond testscript's own. Add to it in an init.
//
//	kubectl ARGS...                 must succeed; with "!", must fail
//	exits CODE kubectl ARGS...      must exit with CODE
//	eventually PATTERN kubectl ...  repeats until stdout matches
//	capture NAME                    sets $NAME to the last stdout, trimmed
//	shared-node                     runs this script's pods on the shared mock node
//
// $NS is the script's namespace and $REPO the checkout.
var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	"kubectl": func(ts *testscript.TestScript, negated bool, args []string) {
		if code := runInScript(ts, append([]string{"kubectl"}, args...)); (code != 0) != negated {
			ts.Fatalf("unexpected exit code %d", code)
		}
	},
	"exits": func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < 2 {
			ts.Fatalf("usage: exits CODE COMMAND...")
		}
		if code := runInScript(ts, args[1:]); strconv.Itoa(code) != args[0] {
			ts.Fatalf("exit code %d, want %s", code, args[0])
		}
	},
	"eventually": func(ts *testscript.TestScript, negated bool, args []string) {
		if len(args) < 2 {
			ts.Fatalf("usage: eventually PATTERN COMMAND...")
		}
		ts.Check(poll(func() bool {
			code := runInScript(ts, args[1:])
			if negated {
				return code == 0 && !matches(args[0], ts.ReadFile("stdout"))
			}
			return matches(args[0], ts.ReadFile("stdout"))
		}))
	},
	"capture": func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) != 1 {
			ts.Fatalf("usage: capture NAME")
		}
		ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
	},
	"shared-node": func(ts *testscript.TestScript, _ bool, _ []string) {
		ts.Check(useSharedNode(ts.Getenv("NS")))
	},
}

func runInScript(ts *testscript.TestScript, args []string) int {
	err := ts.Exec(args[0], args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

// TestScripts runs testdata/AREA/*.txtar.
func TestScripts(t *testing.T) {
	t.Parallel()
	areas, err := os.ReadDir("testdata")
	must(t, err)
	for _, area := range areas {
		dir := filepath.Join("testdata", area.Name())
		if scripts, _ := filepath.Glob(filepath.Join(dir, "*.txtar")); len(scripts) == 0 {
			continue
		}
		t.Run(area.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{Dir: dir, Cmds: maps.Clone(scriptCommands), Setup: setUpScript, RequireExplicitExec: true})
		})
	}
}

func setUpScript(env *testscript.Env) error {
	namespace, kubeconfig, err := newNamespace(env.WorkDir)
	if err != nil {
		return err
	}
	env.Defer(func() { removeNamespace(namespace) })
	env.Vars = append(env.Vars, environment(kubeconfig)...)
	env.Vars = append(env.Vars, "NS="+namespace, "REPO="+repository)
	return nil
}
