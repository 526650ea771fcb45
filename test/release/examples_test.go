//go:build release

package release

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/kuberhealthy"
)

// The scripts in testdata type each example as a user would, after setting the scene that it assumes.
func readScript(t *testing.T, name string) string {
	t.Helper()
	script, err := os.ReadFile(filepath.Join("testdata", name+".sh"))
	must(t, err)
	return string(script)
}

// The scripts of one round run together; the later ones disturb the whole cluster.
var rounds = [][]string{{"readme", "jobset", "jobset-timeline", "khjob", "causes"}, {"pod"}, {"vk"}}

var (
	examplesInHelp = regexp.MustCompile(`(?m)^Examples:\n((?:  .*\n|\n)*)`)
	exampleLine    = regexp.MustCompile(`(?m)^  ([^#\s].*)$`)
	readmeLine     = regexp.MustCompile(`(?m)^\$ (.*)$`)
)

func TestEveryExampleIsInAScript(t *testing.T) {
	var scripts string
	for _, name := range slices.Concat(rounds...) {
		scripts += readScript(t, name)
	}
	check := func(page string, lines [][]string) {
		if len(lines) == 0 {
			t.Errorf("%s has no examples", page)
		}
		for _, line := range lines {
			if !regexp.MustCompile(`(?m)^(exits \S+ |# not run: )?` + regexp.QuoteMeta(line[1]) + `( &)?$`).MatchString(scripts) {
				t.Errorf("no script in testdata runs this example from %s: %s", page, line[1])
			}
		}
	}
	read := func(page string) string {
		content, err := os.ReadFile(filepath.Join(checkout(t).dir, page))
		must(t, err)
		return string(content)
	}
	check("README.md", readmeLine.FindAllStringSubmatch(read("README.md"), -1))
	for _, plugin := range plugins {
		page := "docs/reference/" + plugin + ".md"
		check(page, exampleLine.FindAllStringSubmatch(strings.Join(examplesInHelp.FindAllString(read(page), -1), ""), -1))
	}
}

// TestExamples uses the plugins that make install leaves, away from the checkout.
func TestExamples(t *testing.T) {
	prefix := t.TempDir()
	checkout(t).run("make", "install", "PREFIX="+prefix, "BIN="+t.TempDir())
	cluster, plugged := startExampleCluster(t, filepath.Join(prefix, "bin"))

	for _, round := range rounds {
		var scripts sync.WaitGroup
		for _, name := range round {
			scripts.Go(func() {
				t.Run(name, func(t *testing.T) {
					kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
					must(t, cluster.WriteKubeconfig(kubeconfig, "default"))
					checkTables(t, runScript(t, name, append(plugged.Env(),
						"PATH="+plugged.Path+":/usr/bin:/bin", "KUBECONFIG="+kubeconfig)))
				})
			})
		}
		scripts.Wait()
	}

	checkout(t).run("make", "uninstall", "PREFIX="+prefix)
	if left, _ := filepath.Glob(filepath.Join(prefix, "bin", "*")); len(left) > 0 {
		t.Errorf("make uninstall left %v", left)
	}
}

// startExampleCluster is what make sandbox gives, with the node that the examples name.
func startExampleCluster(t *testing.T, pluginDir string) (*sandbox.Sandbox, sandbox.Shell) {
	cluster, err := sandbox.Start(t.Context(), sandbox.Options{ElasticJobSet: true, InstallCRDs: func(ctx context.Context, config *rest.Config) error {
		return kuberhealthy.InstallCRDs(ctx, config, kuberhealthy.V2, "")
	}})
	must(t, err)
	t.Cleanup(func() { _ = cluster.Stop() })
	checks, err := kuberhealthy.Install(t.Context(), cluster.Config, kuberhealthy.Options{Generation: kuberhealthy.V2})
	must(t, err)
	t.Cleanup(checks.Kill)
	plugged, err := cluster.Shell(pluginDir)
	must(t, err)
	server, err := plugged.Serve("node", "vk", "run", "mock-1", "--provider=mock", "--no-taint")
	must(t, err)
	must(t, cluster.AwaitNode(t.Context(), server, "mock-1"))
	return cluster, plugged
}

// runScript returns a transcript in which each command starts with "+".
func runScript(t *testing.T, name string, env []string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-c", readScript(t, "prelude")+readScript(t, name))
	cmd.Dir, cmd.Env, cmd.WaitDelay = t.TempDir(), env, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	must(t, os.CopyFS(filepath.Join(cmd.Dir, "examples"), os.DirFS(filepath.Join(checkout(t).dir, "examples"))))
	transcript, err := cmd.CombinedOutput()
	t.Logf("%s", transcript)
	must(t, err)
	return string(transcript)
}

var tableHeader = regexp.MustCompile(`^ *[A-Z][A-Z0-9-]+  +[A-Z][A-Z0-9 /()%-]*$`)

func checkTables(t *testing.T, transcript string) {
	var command string
	inTable := false
	for line := range strings.SplitSeq(transcript, "\n") {
		switch {
		case strings.HasPrefix(line, "+"):
			command, inTable = line, false
		case line == "" || strings.HasPrefix(line, "warning:") || strings.HasPrefix(line, "note:"):
			inTable = false
		case tableHeader.MatchString(line):
			inTable = !strings.Contains(command, "-o wide")
		}
		if inTable && utf8.RuneCountInString(line) > 100 {
			t.Errorf("%s\nprints a table wider than 100 columns:\n%s", command, line)
		}
	}
}
