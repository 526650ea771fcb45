package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/kuberhealthy"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

// khjobNodes serves tainted mock nodes, and returns their selector.
func khjobNodes(term *terminal, count int) string {
	term.t.Helper()
	selector := "khjob=" + term.Namespace
	term.Start("vk", "run", term.Namespace, "--provider=mock", "--count", fmt.Sprint(count), "--label", selector)
	term.Eventually(fmt.Sprintf(`\A(\S+ +Ready .*\n){%d}\z`, count), "get", "nodes", "-l", selector, "--no-headers")
	term.t.Cleanup(func() {
		_ = cluster.Client.Kube.CoreV1().Nodes().DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: selector})
	})
	return selector
}

func TestKhjobEachNode(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"v2", "v3", "none"} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			term := newTerminal(t)
			args := []string{"khjob", "run", "--api", api, "--each-node", "--node-selector", khjobNodes(term, 3), "--junit=junit.xml"}
			if api == "none" {
				args = append(args, "--verdict=exit-code")
			} else {
				controller, err := khjobStartController(term.Namespace, kuberhealthy.Generation(api))
				must(t, err)
				t.Cleanup(func() { khjobStopController(controller, term.Namespace) })
			}
			term.Kubectl("cordon", term.Namespace+"-1").Exits(0)
			term.Kubectl("annotate", "node", term.Namespace+"-2", "mock.kubectl-trio.io/fail=not-ready").Exits(0)
			term.Eventually(`NotReady`, "get", "node", term.Namespace+"-2")

			res := term.Kubectl(append(args, "-f", term.Write("check.yaml", khjobManifest("gpu", "2m", khjobPasses)))...).Exits(3)
			res.Prints(`\ANODE +VERDICT +DURATION +MESSAGE\n\S+-0 +Passed .*\n\S+-1 +Passed .*\n\S+-2 +Errored +- +the node is not ready\n`)
			res.Prints(`^3 runs: 2 passed, 1 errored$`)
			report, err := os.ReadFile(filepath.Join(term.Dir, "junit.xml"))
			must(t, err)
			if !matches(`tests="3" failures="0" errors="1"(?s:.*)name="gpu on `+term.Namespace+`-2"`, string(report)) {
				t.Errorf("JUnit report:\n%s", report)
			}
			if api != "none" {
				khjobLeaves(term)
			}
		})
	}
}

func TestKhjobEachNodeTakesAFixedNumberOfWatches(t *testing.T) {
	t.Parallel()
	watches := func(nodes int) (count int) {
		term := newTerminal(t)
		selector := khjobNodes(term, nodes)
		proxied, via := term.Proxied()
		res := proxied.Kubectl("khjob", "run", "--image=example.com/tool:1", "--verdict=exit-code", "--annotation=mock.kubectl-trio.io/exit-code=0",
			"--each-node", "--node-selector", selector, "--parallel=4", "-o=json").Exits(0)
		if runs := khjobRuns(res); len(runs) != nodes {
			t.Errorf("%d runs on %d nodes", len(runs), nodes)
		}
		return len(slices.DeleteFunc(via.Requests(), func(r proxy.Request) bool { return !r.IsWatch() }))
	}
	if few, many := watches(2), watches(9); few != many {
		t.Errorf("%d watches for two nodes, %d for nine", few, many)
	}
}

func TestKhjobParallelBoundsTheRunsUnderWay(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).OnSharedNode()
	var checks string
	for _, name := range khjobNumbered(3) {
		checks += khjobManifest(name, "10m", khjobHangs)
	}
	run := term.Start("khjob", "run", "--verdict=exit-code", "--parallel=2", "-f", term.Write("checks.yaml", checks))
	run.Await(`^run00-\w+: waiting for the checker to exit`)
	run.Await(`^run01-\w+: waiting for the checker to exit`)
	if jobs := khjobNames(term.Namespace, client.Jobs.Resource); len(jobs) != 2 {
		t.Fatalf("jobs = %q", jobs)
	}
	khjobEndPod(term, "0")
	run.Await(`^run02-\w+: waiting for the checker to exit`)
	khjobEndPod(term, "0")
	run.Wait().Exits(0).Prints(`^3 runs: 3 passed$`)
}
