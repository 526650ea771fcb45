package e2e

import (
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

func TestKueueElasticJobSetBeyondItsQuota(t *testing.T) {
	t.Parallel()
	js := jobsetCreate(newTerminal(t).UnderKueue("cpu=2"), oneCPU, elasticInTeamQueue)
	js.Kubectl("jobset", "wait", "js", "--for=ready", "--stable-for=0").Exits(0)
	js.Kubectl("patch", "jobset", "js", "--type=json", "-p", `[
		{"op":"add","path":"/spec/replicatedJobs/0/template/spec/parallelism","value":4},
		{"op":"add","path":"/spec/replicatedJobs/0/template/spec/completions","value":4}]`).Exits(0)
	js.Eventually(`jobset-beyond-quota: the JobSet runs 4 pods of w, and Kueue has admitted only 1`, "jobset", "why", "js").Exits(3)
	js.Kubectl("jobset", "scale", "js", "--pods=2", "--yes", "--stable-for=0").Exits(0).Says(`stop every pod`).Prints(`2/2 pods ready`)
	js.Kubectl("jobset", "why", "js").Exits(0)
}
