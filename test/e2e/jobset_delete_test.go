package e2e

import (
	"strings"
	"testing"
)

func init() {
	scenarios = append(scenarios, scenario{Name: "jobset delete", DryRun: true, Prepare: func(term *terminal) play {
		js := jobsetStart(term)
		return play{Args: []string{"jobset", "delete", "js"}, Check: func(result) { js.hasNothingLeft() }}
	}})
}

func (js jobsetRun) hasNothingLeft() {
	js.t.Helper()
	js.Kubectl("get", "jobsets,jobs,pods", "-o=name").Exits(0).Prints(`\A\z`)
}

func TestJobSetDeleteWaitsForThePods(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t))
	pod := strings.TrimSpace(js.Kubectl("get", "pods", "-o=name").Stdout)
	js.Kubectl("patch", pod, "-p", `{"metadata":{"finalizers":["example.com/hold"]}}`).Exits(0)
	js.Kubectl("jobset", "delete", "js", "--wait=false").Exits(0).Prints(`jobset/js is being deleted`)
	js.Kubectl("jobset", "delete", "js", "--timeout=5s").Exits(4)

	deleter := js.Start("jobset", "delete", "js", "typo")
	deleter.Await(`1 Job and 1 pod left`)
	js.Kubectl("patch", pod, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`).Exits(0)
	deleter.Wait().Exits(1).Prints(`^jobset/js deleted$`).Says(`"typo" not found`)
	js.hasNothingLeft()
	js.Kubectl("jobset", "delete", "js", "--ignore-not-found").Exits(0)
}

func TestJobSetDeleteGivesUpAReplacement(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t), "jobs=2")
	js.interruptScale("--replicas=3")
	js.Kubectl("jobset", "delete", "js").Exits(1).Says(`this gives up a scale`).Says(`pass --yes`)
	js.Kubectl("jobset", "delete", "js", "--yes").Exits(0).Prints(`deleted`)
	js.hasNothingLeft()
	js.Eventually(`\Aconfigmap/kube-root-ca.crt\n\z`, "get", "services,configmaps", "-o=name")
}
