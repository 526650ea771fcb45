package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/kuberhealthy"
)

// khjobRunning starts a run whose checker is at work and has not reported.
func khjobRunning(term *terminal, script string, flags ...string) *running {
	term.t.Helper()
	manifest := strings.Replace(khjobManifest("check", "10m", script), "Seconds: 1,", "Seconds: 120,", 1)
	run := term.Start(append([]string{"khjob", "run", "-f", term.Write("check.yaml", manifest)}, flags...)...)
	run.Await(`waiting for the checker('s report| to exit)`)
	return run
}

// Upstream's daemonset check reports OK when it is told to stop.
func TestKhjobAnOKFromAPodThatIsBeingDeletedIsNoPass(t *testing.T) {
	khjobOnBoth(t, func(t *testing.T, term *terminal, generation kuberhealthy.Generation) {
		khjobServe(term, generation)
		run := khjobRunning(term, `{mock.kubectl-trio.io/stop-delay: 100s}`)
		// The command is held, so that it cannot answer before the report is in.
		run.Signal(syscall.SIGSTOP)
		term.Kubectl("delete", "pods", "--all", "--wait=false").Exits(0)
		khjobReport(term, "ok")
		term.Eventually(`"LastRun"|"successCount"`, "get", "khstates,healthchecks", "-o=json")
		term.Kubectl("delete", "pods", "--all", "--force").Exits(0)
		// Whoever comes later has only the events.
		term.Eventually(`Errored`, "khjob", "list")
		run.Signal(syscall.SIGCONT)
		run.Wait().Exits(3).Prints(`checker-deleted`)
	})
}

func TestKhjobAFailureIsNotMadeGoodByALaterOK(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	khjobServe(term, kuberhealthy.V2)
	run := khjobRunning(term, khjobHangs)
	for _, report := range [][2]string{{"disk full", "false"}, {"ok", "true"}} {
		khjobReport(term, report[0])
		term.Eventually("^"+report[1]+"$", "get", "khstates", "-o=jsonpath={.items[0].spec.OK}")
	}
	khjobEndPod(term, "0")
	run.Wait().Exits(3).Prints(`: Failed`).Prints(`disk full`)
	term.Kubectl("khjob", "wait", "-l", "kubectl-trio.io/check").Exits(5).Prints(`results-conflict`)
}

func TestKhjobADeadControllerIsNotBlamedOnTheChecker(t *testing.T) {
	khjobOnBoth(t, func(t *testing.T, term *terminal, generation kuberhealthy.Generation) {
		controller := khjobServe(term, generation)
		run := khjobRunning(term, khjobHangs, "--start-timeout=8s")
		controller.Kill()
		khjobEndPod(term, "1")
		run.Wait().Exits(5).Prints(`: Unknown`).Prints(`controller-stopped`)
		if objects := strings.Join(khjobObjects(term.Namespace), " "); strings.Contains(objects, "probe") {
			t.Errorf("the probe is left: %s", objects)
		}
	})
}

func TestKhjobV3RestartMidRunIsNoPass(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	controller := khjobServe(term, kuberhealthy.V3)
	run := khjobRunning(term, khjobHangs)
	controller.Kill()
	name := khjobNames(term.Namespace, kuberhealthy.HealthChecks)[0]
	term.Kubectl("patch", "healthcheck", name, "--type=merge", "-p", "spec: {extraAnnotations: "+khjobPasses+"}").Exits(0)
	khjobServe(term, kuberhealthy.V3)
	run.Wait().Exits(5).Prints(`controller-stopped: the controller restarted mid-run`)
}

func TestKhjobV3RunDoesNoHarm(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	khjobServe(term, kuberhealthy.V3)
	term.Apply(khjobInstalled(term, kuberhealthy.V3, "tick", "1s", khjobHangs))
	run := khjobRunning(term, khjobHangs)
	annotate := func(selector, pair string) {
		term.Kubectl("annotate", "pods", "-l", selector, "--overwrite", pair).Exits(0)
	}

	// The run stays while its checker cleans up, and outlasts its first interval without repeating.
	annotate("kubectl-trio.io/run", kuberhealthy.ReportAnnotation+"=ok")
	run.Await(`Passed; waiting for the checker to clean up`)
	term.Eventually(`^([3-5]\ds|\dm\w*)$`, "get", "healthchecks", "-l", "kubectl-trio.io/run", "-o=jsonpath={.items[0].spec.runInterval}")
	// By now the scheduler has slept with tick overdue and at work.
	annotate("healthcheck=tick", kuberhealthy.ReportAnnotation+"=ok")
	term.Eventually(`\A\S+\n\S+\n`, "get", "pods", "-l", "healthcheck=tick", "-o=name")
	term.Kubectl("get", "pods", "-l", "kubectl-trio.io/run", "--no-headers").Prints(`\A\S+ +1/1 +Running .*\n\z`)

	annotate("kubectl-trio.io/run", "mock.kubectl-trio.io/exit-code=0")
	run.Wait().Exits(0).Says(`^removed healthcheck/check-`)
}

func TestKhjobV3RunExpiresWithoutItsClient(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	khjobServe(term, kuberhealthy.V3)
	khjobRunning(term, khjobHangs).Signal(syscall.SIGKILL)
	timer := term.Kubectl("get", "jobs", "-o=jsonpath={.items[0].metadata.name} {.items[0].spec.activeDeadlineSeconds}").Prints(` \d{3,4}$`)
	term.Kubectl("patch", "job", strings.Fields(timer.Stdout)[0], "-p", `{"spec":{"activeDeadlineSeconds":1}}`).Exits(0)
	khjobLeaves(term)
}

func TestKhjobInstalledChecks(t *testing.T) {
	khjobOnBoth(t, func(t *testing.T, term *terminal, generation kuberhealthy.Generation) {
		khjobUse(term, generation)
		term.Apply(khjobInstalled(term, generation, "nightly", "24h", khjobHangs) + khjobInstalled(term, generation, "quick", "1h", khjobPasses))
		controller := khjobServe(term, generation)
		term.Eventually(`^quick +Passed +\d+s +1h `, "khjob", "status")
		term.Eventually(`^nightly-\S+ .* Running`, "get", "pods")
		term.Kubectl("khjob", "status").Exits(5).Prints(`^nightly +Running +- +(24h|1d) `)
		term.Kubectl("khjob", "__complete", "run", "--from-check", "").Prints(`^nightly$`)

		passes := []string{"--annotation", kuberhealthy.ReportAnnotation + "=ok", "--annotation", "mock.kubectl-trio.io/run-for=100ms"}
		copies := term.Start(append([]string{"khjob", "run", "--from-check", "nightly", "quick", "--rm"}, passes...)...)
		copies.Await(`^nightly-\w{5}: waiting to start, since nightly itself is running`)
		term.Kubectl("khjob", "list", "-l", "kubectl-trio.io/check=nightly").Says(`No runs found`)
		term.Kubectl("annotate", "pods", "-l", "!kubectl-trio.io/run", "--overwrite", kuberhealthy.ReportAnnotation+"=ok", "mock.kubectl-trio.io/exit-code=0").Exits(0)
		copies.Wait().Exits(0).Prints(`^2 runs: 2 passed$`)
		term.Eventually(`^nightly +Passed`, "khjob", "status")
		term.Kubectl("khjob", "result", "quick").Exits(0).Prints(`^quick: Passed after \d+s on shared, \w+ ago$`)
		for _, selection := range [][]string{{"--from-check", "--all"}, {"--all"}, {"--from-check", "-l", "!absent"}, {"--from-check=nightly,quick"}} {
			term.Kubectl(append([]string{"khjob", "run", "--dry-run", "-o=name"}, selection...)...).Prints(`\A\w+/nightly-\w+\n\w+/quick-\w+\n\z`)
		}

		controller.Kill()
		if generation == kuberhealthy.V2 {
			term.Kubectl("delete", "khcheck", "nightly").Exits(0)
			term.Kubectl("patch", "khcheck", "quick", "--type=merge", "-p", `{"spec":{"runInterval":"1s","timeout":"-2m"}}`).Exits(0)
		} else {
			term.Kubectl("patch", "healthcheck", "quick", "--subresource=status", "--type=merge", "-p", `{"status":{"lastOKUnix":1700000000}}`).Exits(0)
		}
		for _, command := range []string{"result", "why", "wait", "status"} {
			term.Kubectl("khjob", command, "quick", "-o=json").Exits(5).Prints(`"cause": "result-stale"`)
		}
	})
}

func TestKhjobReapTrimsTheOldPodsOfInstalledChecks(t *testing.T) {
	t.Parallel()
	term := khjobUse(newTerminal(t), kuberhealthy.V2)
	khjobCreate(term, kuberhealthy.Checks, khjobSeedCheck, "dns")
	khjobCreate(term, kuberhealthy.States, khjobSeedState, "dns")
	for _, name := range []string{"a", "b", "c", "d"} {
		khjobCreate(term, khjobPods, khjobSeedPod, name, "app: kuberhealthy-check, kuberhealthy-run-id: "+name+", kuberhealthy-check-name: dns")
		if name != "a" {
			term.Kubectl("patch", "pod", name+"-1", "--subresource=status", "-p", `{"status":{"phase":"Succeeded"}}`).Exits(0)
		}
	}
	term.Kubectl(khjobReapAll...).Exits(0).Says(`Nothing to reap`)
	term.Kubectl(append(khjobReapAll, "--check-pods")...).Exits(0).Prints(`^deleted 2 pods$`)
	khjobLeaves(term, "khstates/dns", "pods/a-1", "pods/d-1")
}
