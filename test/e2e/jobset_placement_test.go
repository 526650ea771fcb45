package e2e

import "testing"

// The JobSet claims a whole topology domain, so it gets a node of its own.
func TestJobSetScalesInOrderAndExclusively(t *testing.T) {
	t.Parallel()
	js := jobsetRun{newTerminal(t)}
	js.Start("vk", "run", js.Namespace, "--provider=mock", "--label=example.com/cell="+js.Namespace).Await(`ready`)
	js.Apply(jobsetManifest("js", "pods=2",
		"meta=annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: example.com/cell}",
		"spec=startupPolicy: {startupPolicyOrder: InOrder}",
		"pod=tolerations: [{operator: Exists}]"))
	js.Kubectl("jobset", "wait", "js", "--for=ready").Exits(0)
	before := js.pods()
	js.Kubectl("jobset", "scale", "js", "--pods=3").Exits(0)
	js.has(1, 3, before)
	js.Kubectl("jobset", "scale", "js", "--pods=2").Exits(0)
	js.has(1, 2, before)

	// There is no second domain: the scale is made, and the diagnosis says why it cannot be met.
	js.Kubectl("jobset", "scale", "js", "--replicas=2", "--yes", "--wait=false").Exits(0)
	if res := js.Eventually(`exclusive-placement: .*Job js-w-1 needs`, "jobset", "why", "js"); matches(`follower|leader`, res.Stdout) {
		t.Errorf("the refusal of the other pods is only a symptom:\n%s", res)
	}
	js.Kubectl("jobset", "scale", "js", "--replicas=1", "--yes").Exits(0)
	js.has(1, 2, before)
}

func TestJobSetScaleLeavesFinishedJobsAlone(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t), "jobs=2")
	js.end(0, "js-w-0-", 1)
	js.Eventually(`Complete`, "get", "job", "js-w-0")
	js.Kubectl("jobset", "scale", "js", "--pods=2").Exits(0).Says(`finished keep their size.*js-w-0`).Prints(`2/3 pods ready, 1 succeeded`)
	js.Kubectl("jobset", "scale", "js", "--replicas=1", "--yes").Exits(1).Says(`would complete at once`)
	js.has(2, 2, nil)
}
