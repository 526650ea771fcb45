package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/kuberhealthy"
)

func TestKhjobRunGivesEachCheckItsVerdict(t *testing.T) {
	khjobOnBoth(t, func(t *testing.T, term *terminal, generation kuberhealthy.Generation) {
		khjobServe(term, generation)
		refused := strings.Replace(khjobManifest("refused", "2m", khjobPasses), "name: main", "name: Bad_Name", 1)
		file := term.Write("checks.yaml", khjobManifest("pass", "2m", khjobPasses)+khjobManifest("fail", "2m", khjobFails)+
			khjobManifest("timeout", "25s", khjobHangs)+khjobManifest("bad-image", "10m", khjobBadImage)+refused+
			khjobManifest("crash", "10m", `{mock.kubectl-trio.io/exit-code: "7", mock.kubectl-trio.io/log: "panic: no config"}`))

		res := term.Kubectl("khjob", "run", "-f", file, "--parallel=6", "-o", "json", "--logs", "--junit", "out/junit.xml", "--dump", "dump").Exits(3)
		res.Says(`^\[timeout-\w+\] still dialling$`).Says(`^\[pass-\w+\] all well$`)
		runs := khjobRuns(res)
		got := khjobVerdicts(runs)
		want := []string{
			"pass Passed", "fail Failed check-failed", "timeout Errored checker-never-reported",
			"bad-image Errored image-not-found", "refused Errored pod-create-rejected", "crash Errored container-crash",
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q\n%s", got, want, res)
		}
		if pass := runs[0]; pass.Node != sharedNode || !strings.HasPrefix(pass.Pod, pass.Name) {
			t.Errorf("the pass ran in pod %q on node %q", pass.Pod, pass.Node)
		}
		if errs := runs[1].Errors; !slices.Equal(errs, []string{"lookup failed", "second error"}) {
			t.Errorf("errors = %q", errs)
		}
		if logs := runs[2].Logs; len(logs) != 1 || !slices.Contains(logs[0].Lines, "still dialling") {
			t.Errorf("the log of the pod that timed out is lost: %v", logs)
		}
		report, err := os.ReadFile(filepath.Join(term.Dir, "out", "junit.xml"))
		must(t, err)
		if !strings.Contains(string(report), `tests="6" failures="1" errors="4"`) {
			t.Errorf("JUnit report:\n%s", report)
		}
		term.Kubectl("vk", "pod", "why", "-f", "dump").Exits(3).Prints("image-not-found").Prints("panic: no config")

		// v2 keeps what completed; v3 keeps nothing.
		var left []string
		if generation == kuberhealthy.V2 {
			for _, run := range runs[:2] {
				left = append(left, "khjobs/"+run.Name, "khstates/"+run.Name, "pods/"+run.Pod)
			}
		}
		khjobLeaves(term, slices.Sorted(slices.Values(left))...)
	})
}

func TestKhjobRunWithoutAController(t *testing.T) {
	khjobOnBoth(t, func(t *testing.T, term *terminal, generation kuberhealthy.Generation) {
		khjobUse(term, generation)
		file := term.Write("checks.yaml", khjobManifest("first", "2m", khjobPasses)+khjobManifest("second", "2m", khjobPasses))
		res := term.Kubectl("khjob", "run", "-f", file, "--parallel=1", "--start-timeout=1s").Exits(5)
		res.Prints(`^first-\w{5}: Unknown\n  no-controller: no Kuberhealthy controller started the run within 1s`)
		res.Prints(`^second-\w{5}: Unknown\n  no-controller: not started, since no controller started first-`)
		// Nor may a run that was given up for another reason start days later.
		term.Kubectl("khjob", "run", "-f", file, "--timeout=5s").Exits(4)
		khjobLeaves(term)
	})
}

func TestKhjobRunCutShort(t *testing.T) {
	khjobOnBoth(t, func(t *testing.T, term *terminal, generation kuberhealthy.Generation) {
		khjobServe(term, generation)
		file := term.Write("check.yaml", khjobManifest("slow", "10m", khjobHangs))

		interrupted := term.Start("khjob", "run", "-f", file, "--logs", "--junit", "junit.xml")
		interrupted.Await("still dialling")
		interrupted.Signal(syscall.SIGINT)
		results := []result{
			interrupted.Wait().Exits(130),
			term.Kubectl("khjob", "run", "-f", file, "--timeout", "8s", "-o", "json").Exits(4).Prints(`"verdict": "(Running|Pending)"`),
		}
		report, err := os.ReadFile(filepath.Join(term.Dir, "junit.xml"))
		must(t, err)
		if !strings.Contains(string(report), `errors="1"`) {
			t.Errorf("an interrupted run is no error in the report:\n%s", report)
		}
		for _, res := range results {
			if generation == kuberhealthy.V2 {
				res.Says(`^slow-\w+ is still under way\nnext: kubectl khjob wait slow-\w+ -n ` + term.Namespace)
			} else {
				res.Says(`^removed healthcheck/slow-|slow-\w+ is deleted`)
			}
		}
		if generation == kuberhealthy.V3 {
			khjobLeaves(term)
		} else if jobs := khjobNames(term.Namespace, kuberhealthy.Jobs); len(jobs) != 2 {
			t.Errorf("khjobs = %q, want both left to run", jobs)
		}
	})
}

func TestKhjobControllerShutdownIsNoPass(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	controller := khjobServe(term, kuberhealthy.V2)
	// A khcheck at work prolongs the shutdown, which gives the khjob time to be marked.
	term.Apply(khjobInstalled(term, kuberhealthy.V2, "busy", "1h", khjobHangs))
	run := term.Start("khjob", "run", "-f", term.Write("check.yaml", khjobManifest("check", "10m", khjobHangs)))
	run.Await("waiting for the checker's report")
	term.Eventually(`^busy-\S+ .* Running`, "get", "pods")
	controller.Terminate()

	run.Wait().Exits(5).Prints(`: Unknown`).Prints(`controller-stopped`)
	term.Kubectl("get", "khjobs,khstates", "-o", "jsonpath={.items[0].spec.phase} {.items[2].spec.OK}").Prints(`^Completed true$`)
	term.Kubectl("khjob", "reap", "--older-than=0s", "--stuck", "--yes").Exits(0).Says(`keeping 1: in progress`)
}

func TestKhjobV3RestartRunsAgain(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	controller := khjobServe(term, kuberhealthy.V3)
	name := khjobStart(term, "2m", khjobFails)
	term.Eventually(`: Failed`, "khjob", "result", name)

	// The restart runs the check again, and this time it passes.
	controller.Kill()
	term.Kubectl("patch", "healthcheck", name, "--type=merge", "-p", `{"spec":{"extraAnnotations":{"`+kuberhealthy.ReportAnnotation+`":"ok"}}}`).Exits(0)
	khjobServe(term, kuberhealthy.V3)
	term.Eventually(`^true$`, "get", "healthcheck", name, "-o", "jsonpath={.status.ok}")

	term.Kubectl("khjob", "wait", name).Exits(5).Prints(`results-conflict`)
	khjobLeaves(term)
}

func TestKhjobWaitIgnoresANamesake(t *testing.T) {
	khjobOnBoth(t, func(t *testing.T, term *terminal, generation kuberhealthy.Generation) {
		khjobServe(term, generation)
		name := khjobStart(term, "10m", khjobHangs)
		wait := term.Start("khjob", "wait", name, "-o", "json")
		wait.Await("waiting for the checker's report")

		// Stamps are whole seconds, so a result in the namesake's first second could be the old run's.
		passesLater := strings.Replace(khjobPasses, "100ms", "1500ms", 1)
		namesake := term.Write("namesake.yaml", khjobManifest(name, "2m", passesLater))
		if generation == kuberhealthy.V3 {
			term.Write(namesake, term.Kubectl("khjob", "migrate", "-f", namesake).Exits(0).Stdout)
		}
		// The wait is stopped, so that it finds the namesake already passed when it next looks.
		wait.Signal(syscall.SIGSTOP)
		term.Kubectl("replace", "--force", "--validate=false", "-f", namesake).Exits(0)
		term.Eventually(`: Passed`, "khjob", "result", name)
		wait.Signal(syscall.SIGCONT)

		wait.Wait().Exits(5).Prints(`"verdict": "` + string(khjob.Unknown)).Prints(`"cause": "run-deleted"`)
		term.Kubectl("khjob", "result", name).Exits(0)
	})
}

func TestKhjobListWatchAndLogsFollow(t *testing.T) {
	khjobOnBoth(t, func(t *testing.T, term *terminal, generation kuberhealthy.Generation) {
		khjobServe(term, generation)
		name := khjobStart(term, "2m", khjobHangs)
		list, logs := term.Start("khjob", "list", "-w"), term.Start("khjob", "logs", name, "-f")
		list.Await(name + ` +Running`)
		logs.Await(`^still dialling$`)
		if tail := term.Kubectl("khjob", "logs", name, "--tail=0").Exits(0); tail.Stdout != "" {
			t.Errorf("--tail 0 prints old lines:\n%s", tail)
		}

		khjobReport(term, "ok")
		khjobEndPod(term, "0")
		logs.Wait().Exits(0)
		list.Await(name + ` +Passed`)
		term.Kubectl("khjob", "wait", name, "--rm").Exits(0)
		list.Await(name + ` +Passed .*\(deleted\)`)
		if shown := list.soFar(); matches(`Errored|Failed`, shown.Stdout) {
			t.Errorf("a good run was shown as bad:\n%s", shown)
		}
		khjobLeaves(term)
	})
}

func TestKhjobKeepsHostileTextAsText(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	khjobServe(term, kuberhealthy.V3)
	const script = `{stand-in.kubectl-trio.io/report: "\e[2Jerror", mock.kubectl-trio.io/log: "\e]0;title\a", mock.kubectl-trio.io/run-for: 100ms}`
	name := khjobStart(term, "2m", script)
	for _, args := range [][]string{{"wait", name, "--logs", "--rm=false"}, {"why", name}, {"logs", name}, {"list"}} {
		res := term.Kubectl(append([]string{"khjob"}, args...)...).Prints(`2Jerror|0;title`)
		if strings.ContainsAny(res.Stdout+res.Stderr, "\x1b\a") {
			t.Errorf("control characters reach the terminal: %q", res.String())
		}
	}
}

func TestKhjobClosedStdoutStillRemovesTheRun(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	khjobServe(term, kuberhealthy.V3)
	shell := exec.CommandContext(t.Context(), "sh", "-c", "kubectl khjob run -f check.yaml --logs | true")
	shell.Dir, shell.Env = term.Dir, append(environment(term.Kubeconfig), term.Env...)
	term.Write("check.yaml", khjobManifest("check", "2m", khjobHangs))
	stderr, err := shell.CombinedOutput()
	if err != nil || matches(`^error|^panic`, string(stderr)) || !matches(`^removed healthcheck/`, string(stderr)) {
		t.Errorf("%v:\n%s", err, stderr)
	}
	khjobLeaves(term)
}
