package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
)

// onOwnNodes are the settings of a JobSet whose pods each take one GPU of the test's own nodes.
func onOwnNodes(term *terminal, settings ...string) []string {
	return append(settings, "container=resources: {limits: {nvidia.com/gpu: 1}}",
		"pod=tolerations: [{key: virtual-kubelet.io/provider, operator: Exists}], nodeSelector: {example.com/pool: "+term.Namespace+"}")
}

func (term *terminal) addGPUNode(suffix string, gpus int) *running {
	term.t.Helper()
	node := term.Start("vk", "run", term.Namespace+"-"+suffix, "--provider=mock",
		"--label=example.com/pool="+term.Namespace, fmt.Sprint("--resource=nvidia.com/gpu=", gpus))
	node.Await(`ready`)
	return node
}

func TestJobSetScalesToWhatFits(t *testing.T) {
	t.Parallel()
	js := jobsetRun{newTerminal(t)}
	js.addGPUNode("a", 5)
	js.Apply(jobsetManifest("js", onOwnNodes(js.terminal)...) + jobsetManifest("other", onOwnNodes(js.terminal)...))
	js.Kubectl("jobset", "wait", "js", "other", "--for=ready", "--stable-for=0").Exits(0)
	scale := func(pods string) result { return js.Kubectl("jobset", "scale", "js", "--stable-for=0", "--pods", pods) }

	scale("max").Exits(0).Prints(`to 1 Job of 4 pods, the most that fits: the nodes have room for 4 pods of w \(by nvidia.com/gpu\); 4/4 pods ready`)
	scale("max").Exits(0).Prints(`already has 1 Job of 4 pods`)
	scale("-3").Exits(0).Prints(`to 1 Job of 1 pod; 1/1`)
	scale("-1").Exits(1).Says(`a Job needs at least 1`)
	scale("most").Exits(2)
	js.Kubectl("jobset", "scale", "js", "--replicas=+2").Exits(2)

	js.Kubectl("create", "quota", "gpus", "--hard=requests.nvidia.com/gpu=3").Exits(0)
	js.Eventually(`2/3`, "get", "quota", "gpus")
	scale("max").Exits(0).Prints(`ResourceQuota gpus has room for 2 pods.*; 2/2 pods ready`)
}

func TestJobSetAutoscaleFollowsNodesThatComeAndGo(t *testing.T) {
	t.Parallel()
	js := jobsetRun{newTerminal(t)}
	js.addGPUNode("a", 2)
	js.Apply(jobsetManifest("js", onOwnNodes(js.terminal, "retries=20")...))
	js.Kubectl("jobset", "scale", "js", "--pods=2", "--stable-for=0").Exits(0)
	before := js.pods()
	js.Kubectl("jobset", "scale", "js", "--pods=3", "--wait=false").Exits(0)
	js.Eventually(`Unschedulable`, "get", "pods", "-o=jsonpath={..reason}")
	runs := func(count int) {
		t.Helper()
		js.Eventually(fmt.Sprintf(`^%d$`, count), "get", "job", "js-w-0", "-o=jsonpath={.spec.parallelism}")
		eventually(t, "the pods run", func() bool { return len(js.pods()) == count })
		js.has(1, count, before)
	}
	scaler := js.Start("jobset", "autoscale", "js", "--min=1", "--max=4", "--cooldown=5s", "-o=json")
	scaler.Await(`shrank from 3 to 2 pods per Job: 1 pod could not be scheduled for 5s: the nodes have room for 2 pods`)
	runs(2)

	spot := js.addGPUNode("spot", 3)
	scaler.Await(`grew from 2 to 4 pods per Job: room for 4 pods per Job has stayed free for 5s`)
	runs(4)
	spot.Signal(os.Interrupt)
	spot.Wait()
	scaler.Await(`shrank from 4 to 2 pods per Job: .* for 5s: the nodes have room for 2 pods`)
	runs(2)

	js.end(0, "js-", 2)
	var ended follow.Result
	must(t, json.Unmarshal([]byte(scaler.Wait().Exits(0).Stdout), &ended))
	if ended.Outcome != follow.OutcomeCompleted || len(ended.Decisions) != 3 {
		t.Errorf("want three decisions and then the end, got %+v", ended)
	}
}

func TestJobSetAutoscaleDropsPodsThatNeverRanInSpiteOfAFailJobRule(t *testing.T) {
	t.Parallel()
	js := jobsetRun{newTerminal(t)}
	js.addGPUNode("a", 2)
	const rule = "job=podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [137, 143]}}]}"
	js.Apply(jobsetManifest("js", onOwnNodes(js.terminal, "pods=2", rule)...))
	js.Kubectl("jobset", "wait", "js", "--for=ready", "--stable-for=0").Exits(0)
	before := js.pods()
	js.Kubectl("jobset", "scale", "js", "--pods=4", "--wait=false").Exits(0)
	js.Kubectl("jobset", "scale", "js", "--pods=1").Exits(1).Says(`may exit with 143`)

	scaler := js.Start("jobset", "autoscale", "js", "--max=4", "--cooldown=1s")
	scaler.Await(`shrank from 4 to 2 pods per Job`)
	js.Kubectl("jobset", "wait", "js", "--for=ready", "--stable-for=0").Exits(0)
	js.has(1, 2, before)
	js.end(0, "js-", 2)
	scaler.Wait().Exits(0).Prints(`completed`)
}

func TestJobSetAutoscaleCrossesNoRefusal(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t), "pods=3", "spec=coordinator: {replicatedJob: w, podIndex: 2}")
	scaler := js.Start("jobset", "autoscale", "js", "--max=2", "--cooldown=1s")
	scaler.Await(`did not go from 3 to 2 pods per Job: the maximum is 2; but .*remove the coordinator`)
	js.end(1, "js-w-0-0-", 1)
	scaler.Wait().Exits(3).Prints(`jobset/js failed`)

	js.Apply(jobsetManifest("work", "completions=9", "spec=suspend: true"))
	js.Kubectl("jobset", "autoscale", "work", "--max=4").Exits(1).Says(`overwrite that amount of work`)
	js.Kubectl("jobset", "autoscale", "work", "--min=5", "--max=4").Exits(2)
}

func TestJobSetAutoscaleKeepsToKueue(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t).UnderKueue("cpu=3"), inTeamQueue, oneCPU)
	js.Kubectl("jobset", "autoscale", "js", "--max=8").Exits(1).Says(`stops all its pods until it is admitted again`).Says(`pass --yes`)
	scaler := js.Start("jobset", "autoscale", "js", "--max=8", "--cooldown=1s", "--yes")
	scaler.Await(`grew from 1 to 3 pods`)
	js.end(0, "js-", 3)
	scaler.Wait().Exits(0).Prints(`completed`)
}
