package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

const oneCPU = "container=resources: {requests: {cpu: 1}}"

func (js jobsetRun) workloads() string {
	js.t.Helper()
	return js.Kubectl("get", "workloads", "-o=jsonpath={.items[*].metadata.uid} {.items[*].spec.active}").Exits(0).Stdout
}

func (js jobsetRun) addDefaultQueue() {
	js.t.Helper()
	js.Apply(fmt.Sprintf(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: default}, spec: {clusterQueue: %s}}`, js.Namespace))
	probe := js.Write("probe.yaml", jobsetManifest("probe"))
	js.Eventually(`queue-name: default`, "create", "--validate=false", "--dry-run=server", "-o=yaml", "-f", probe)
}

func TestJobSetScaleSeesADefaultQueueComing(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t).UnderKueue("cpu=4"), "jobs=2", oneCPU)
	before := js.pods()
	js.addDefaultQueue()
	for _, flag := range []string{"--dry-run=client", "--dry-run=server", "--yes"} {
		js.Kubectl("jobset", "scale", "js", "--replicas=3", flag).Exits(1).Says(`in queue "default", and every pod would stop`)
	}
	js.has(2, 2, before)
	js.Kubectl("jobset", "scale", "js", "--replicas=3", "--yes", "--force", "--stable-for=0").Exits(0).Says(`how: +stop every pod`).Prints(`3/3 pods ready`)
}

func TestJobSetQueueThatAppearsMidwayStopsNoPod(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t).UnderKueue("cpu=2"), "jobs=2", oneCPU)
	before := js.pods()
	js.interruptScale("--replicas=3")
	js.addDefaultQueue()
	js.Kubectl("jobset", "scale", "js", "--replicas=3", "--yes").Exits(1).Says(`would stop the running Jobs`)
	if diff := cmp.Diff(before, js.pods()); diff != "" {
		t.Errorf("the pods changed (-before +after):\n%s", diff)
	}
}

func TestJobSetResizeUnderKueueKilledAtEachStep(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t).UnderKueue("cpu=4"), inTeamQueue, oneCPU)
	workload := js.workloads()
	for i, step := range []string{"/workloads/", "/jobsets/"} {
		args := []string{"jobset", "scale", "js", "--pods=+1", "--yes", "--stable-for=0"}
		jobsetInterrupt(js.terminal, jobsetWrite(http.MethodPatch, step), os.Kill, args...)
		js.Kubectl(args...).Exits(0).Prints(fmt.Sprintf(`%d/%[1]d pods ready`, i+2))
	}
	// Ctrl-C leaves it queued at its old size.
	jobsetInterrupt(js.terminal, jobsetWrite(http.MethodPatch, "/workloads/"), os.Interrupt, "jobset", "scale", "js", "--pods=1", "--yes").
		Exits(130).Says(`is back in its queue`)
	if now := js.workloads(); now != workload {
		t.Errorf("the Workload was %s, and is %s", workload, now)
	}
	js.Eventually(`3/3 pods ready`, "jobset", "wait", "js", "--for=ready", "--stable-for=0")
}

func TestJobSetElasticStaysWithinItsQuota(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t).UnderKueue("cpu=4"), oneCPU, inTeamQueue+`, annotations: {kueue.x-k8s.io/elastic-job: "true"}`)
	before := js.pods()
	js.Kubectl("jobset", "scale", "js", "--pods=3", "--stable-for=0").Exits(0)
	js.has(1, 3, before)
	js.Kubectl("jobset", "scale", "js", "--pods=2", "--stable-for=0").Exits(0)
	js.has(1, 2, before)
	js.Kubectl("jobset", "scale", "js", "--pods=5", "--yes").Exits(1).Says(`could never admit`)

	// Another takes the free quota between the plan and the edit.
	proxied, via := js.Proxied()
	taken := make(chan struct{})
	via.Intercept(onceOverall(jobsetWrite(http.MethodPatch, "/jobsets/"), proxy.Before(func() {
		select {
		case <-taken:
		case <-t.Context().Done():
		}
	}))())
	late := proxied.Start("jobset", "scale", "js", "--pods=4")
	eventually(t, "the edit is under way", func() bool {
		return late.Exited() || slices.ContainsFunc(via.Requests(), jobsetWrite(http.MethodPatch, "/jobsets/"))
	})
	js.Apply(jobsetManifest("other", inTeamQueue, oneCPU))
	js.Kubectl("jobset", "wait", "other", "--for=ready", "--stable-for=0").Exits(0)
	close(taken)
	late.Wait().Exits(1).Says(`not admitted by Kueue, so it was put back to 1 Job of 2 pods`)
	js.Kubectl("jobset", "wait", "js", "--for=ready", "--stable-for=0").Exits(0).Prints(`2/2 pods ready`)

	// Growth that has to wait for quota waits with no pods.
	js.Eventually(`has to wait for quota`, "jobset", "scale", "js", "--pods=4", "--dry-run=server")
	waiting := js.Start("jobset", "scale", "js", "--pods=4", "--yes", "--stable-for=0")
	js.Eventually(`^4 true$`, "get", "jobset", "js", "-o=jsonpath={.spec.replicatedJobs[0].template.spec.parallelism} {.spec.suspend}")
	js.Kubectl("jobset", "suspend", "other").Exits(0)
	waiting.Wait().Exits(0).Says(`stop every pod`).Prints(`4/4 pods ready`)
}

// Kueue's configuration is the whole cluster's, so this runs alone.
func TestJobSetChangesUnderKueueWithoutAQueueName(t *testing.T) {
	reconfigureKueue(t, sandbox.KueueOptions{ManageAll: true, NoElasticJobs: true})

	js := jobsetCreate(newTerminal(t).UnderKueue(), oneCPU)
	first := js.Eventually(`jobset-js`, "get", "workloads", "-o=name").Stdout
	js.Kubectl("jobset", "scale", "js", "--replicas=2", "--yes").Exits(0).Says(`queued anew`)
	if now := js.Eventually(`\A\S+\n\z`, "get", "workloads", "-o=name").Stdout; now == first {
		t.Errorf("the old Workload is left: %s", now)
	}

	// With the gate off the annotation is ignored, and Kueue would stop the pods.
	plain := jobsetStart(newTerminal(t).UnderKueue(), oneCPU, inTeamQueue+`, annotations: {kueue.x-k8s.io/elastic-job: "true"}`)
	plain.Kubectl("jobset", "scale", "js", "--pods=2").Exits(1).Says(`stop every pod`)
}
