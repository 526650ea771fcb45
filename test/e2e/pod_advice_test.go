package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func workloadManifest(kind, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: w}, spec: {%s selector: {matchLabels: {app: w}},
  template: {metadata: {labels: {app: w}}, spec: {nodeSelector: {kubernetes.io/hostname: shared}, tolerations: [{operator: Exists}],
  containers: [{name: main, image: "app:1", env: [{name: DB_PASSWORD, value: first-hunter2}, {name: MODE, value: literal-one}]}]}}}}`, kind, spec)
}

const brokenTemplate = `{"spec":{"template":{"metadata":{"annotations":{"mock.kubectl-trio.io/fail":"image-not-found"}},
"spec":{"containers":[{"name":"main","image":"app:2","env":[{"name":"DB_PASSWORD","value":"second-hunter2"},{"name":"MODE","value":"literal-two"}]}]}}}}`

// followAdvice runs each suggested command that starts with one of the verbs, as it was printed.
func followAdvice(term *terminal, advice string, verbs ...string) {
	for _, verb := range verbs {
		command := regexp.MustCompile(`next: +kubectl (` + verb + `[^#\n]*)`).FindStringSubmatch(advice)
		if command == nil {
			term.t.Fatalf("no advice to %s in:\n%s", verb, advice)
		}
		args := strings.Fields(command[1])
		// kubectl waits for ever if a StatefulSet has made a namesake before its watch begins.
		if verb == "delete pod" {
			args = append(args, "--wait=false")
		}
		term.Kubectl(args...).Exits(0)
	}
}

func TestPodRollbackAdviceWorks(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind, spec string
		verbs      []string
	}{
		"rolling":   {"Deployment", "", []string{"rollout undo"}},
		"recreated": {"Deployment", "strategy: {type: Recreate},", []string{"rollout undo"}},
		"stateful":  {"StatefulSet", "replicas: 2,", []string{"rollout undo", "delete pod"}},
		"daemon":    {"DaemonSet", "", []string{"rollout undo"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			term := newTerminal(t).OnSharedNode()
			workload := strings.ToLower(c.kind) + "/w"
			term.Apply(workloadManifest(c.kind, c.spec))
			term.Kubectl("vk", "pod", "wait", workload, "--stable-for", "1s").Exits(0)
			term.Kubectl("patch", workload, "-p", brokenTemplate).Exits(0)
			term.Kubectl("vk", "pod", "wait", workload).Exits(3)
			// A second bad revision must not become the one to go back to.
			if name == "rolling" {
				term.Kubectl("set", "image", workload, "main=app:3").Exits(0)
				term.Kubectl("vk", "pod", "wait", workload, "--dump", "out").Exits(3).Prints("app:3 does not exist")
				term.Kubectl("vk", "pod", "why", "-f", "out").Exits(3).Prints("rollout undo .* --to-revision=1")
			}
			out := term.Eventually(`change: .*containers\[main\].image.*app:1`, "vk", "pod", "why", workload).Exits(3).Prints("DB_PASSWORD")
			if strings.Contains(out.Stdout, "hunter2") {
				t.Errorf("a secret is shown:\n%s", out)
			}
			term.Kubectl("vk", "pod", "dump", workload, "--dir", "dump").Exits(0)
			term.Kubectl("vk", "pod", "why", "-f", "dump", workload).Exits(3).Prints("change: .*app:1")
			leaks, _ := exec.CommandContext(t.Context(), "grep", "-rE", "hunter2|literal-", filepath.Join(term.Dir, "dump")).Output()
			if len(leaks) > 0 {
				t.Errorf("the dump holds values of variables:\n%s", leaks)
			}
			followAdvice(term, out.Stdout, c.verbs...)
			term.Kubectl("vk", "pod", "wait", workload, "--stable-for", "0").Exits(0)
		})
	}
}

func TestPodAdviceForStatefulSetsThatDoNotRoll(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).OnSharedNode()
	wait := func(timeout string) result {
		return term.Kubectl("vk", "pod", "wait", "sts/w", "--stable-for", "0", "--timeout", timeout)
	}
	term.Apply(workloadManifest("StatefulSet", ""))
	wait("3m").Exits(0)
	term.Kubectl("patch", "sts/w", "-p", brokenTemplate).Exits(0)
	wait("3m").Exits(3)
	term.Kubectl("rollout", "undo", "sts/w").Exits(0)
	out := wait("3m").Exits(3).Prints("has an old revision, and is not replaced")
	if strings.Contains(out.Stdout, "set image") {
		t.Errorf("the template is right already:\n%s", out)
	}
	followAdvice(term, out.Stdout, "delete pod")
	wait("3m").Exits(0)

	term.Kubectl("patch", "sts/w", "-p", `{"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}`).Exits(0)
	term.Kubectl("set", "image", "sts/w", "main=app:4").Exits(0)
	out = term.Eventually("rollout-held", "vk", "pod", "why", "sts/w").Exits(5)
	wait("3s").Exits(4)
	followAdvice(term, out.Stdout, "delete pod")
	wait("3m").Exits(0)
}
