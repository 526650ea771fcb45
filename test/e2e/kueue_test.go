package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox"
)

// TestKueueOtherSettings changes Kueue for the whole cluster, so it runs alone.
func TestKueueOtherSettings(t *testing.T) {
	term := newTerminal(t).OnSharedNode().UnderKueue()
	reconfigureKueue(t, sandbox.KueueOptions{ManageAll: true, PodsReadyTimeout: 8 * time.Second})
	create := func(name string, settings ...string) {
		term.Kubectl("create", "--validate=false", "-f", term.Write(name+".yaml", jobsetManifest(name, settings...))).Exits(0)
	}
	create("slow", inTeamQueue, "pods=2", "mock.fail=image-not-found")

	term.Kubectl("jobset", "submit", "-f", term.Write("bare.yaml", jobsetManifest("bare"))).Exits(1).Says(`names no queue`)
	create("bare")
	term.Kubectl("jobset", "wait", "bare").Exits(3).Prints(`queue-missing: Kueue holds it, and it names no queue`)
	term.Kubectl("jobset", "list", "bare").Exits(0).Prints(`^bare +Queued .*queue-missing$`)

	// The pods are gone, and their events still say what was wrong.
	term.Eventually(`^true$`, "get", "jobset", "slow", "-o=jsonpath={.spec.suspend}")
	const cause = `image-not-found: Kueue evicted it, since pod slow-w-0-\S+ was not ready in time: image busybox:1.37 does not exist`
	term.Eventually(cause, "jobset", "why", "slow").Exits(3).Prints(`goes back into queue "team" in`)
	term.Eventually(cause, "vk", "pod", "why", "job/slow-w-0").Exits(3)
	term.Kubectl("jobset", "wait", "slow").Exits(3).Prints(cause)

	cluster.StopKueue()
	term.Kubectl("jobset", "submit", "-f", term.Write("late.yaml", jobsetManifest("late"))).Exits(1).Says(`Kueue does not answer.*-n kueue-system`)
}

// A ConfigMap stands in for a TrainJob, and its Workload is written as Kueue's integration would.
func TestKueueQueuesAJobSetAsItsOwner(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).UnderKueue("cpu=4")
	uid := term.Kubectl("create", "configmap", "train", "-o=jsonpath={.metadata.uid}").Exits(0).Stdout
	owned := fmt.Sprintf("ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: train, uid: %q, controller: true}]", uid)
	term.Apply(jobsetManifest("js", "meta="+owned, "spec=suspend: true"))
	term.Eventually(`workload-suspended: .*its owner, ConfigMap train`, "jobset", "why", "js").Exits(5).Prints(`describe configmap train`)

	term.Apply(fmt.Sprintf(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload,
		metadata: {name: train, labels: {kueue.x-k8s.io/job-uid: %q}, %s}, spec: {queueName: team, podSets: [{name: w, count: 9,
		template: {spec: {containers: [{name: main, image: busybox, resources: {requests: {cpu: 1}}}]}}}]}}`, uid, owned))
	term.Eventually(`queue-quota-too-small: Kueue queues the JobSet as its owner, ConfigMap train`, "jobset", "why", "js").Exits(3)
	term.Eventually(`^js +Queued .* team +queue-quota-too-small$`, "jobset", "list")
}

func TestKueueElasticJobSetBeyondItsQuota(t *testing.T) {
	t.Parallel()
	js := jobsetCreate(newTerminal(t).UnderKueue("cpu=2"), "container=resources: {requests: {cpu: 1}}",
		inTeamQueue+`, annotations: {kueue.x-k8s.io/elastic-job: "true"}`)
	js.Kubectl("jobset", "wait", "js", "--for=ready", "--stable-for=0").Exits(0)
	js.Kubectl("patch", "jobset", "js", "--type=json", "-p", `[
		{"op":"add","path":"/spec/replicatedJobs/0/template/spec/parallelism","value":4},
		{"op":"add","path":"/spec/replicatedJobs/0/template/spec/completions","value":4}]`).Exits(0)
	js.Eventually(`jobset-beyond-quota: the JobSet runs 4 pods, and Kueue has admitted only 1`, "jobset", "why", "js").Exits(3)
}
