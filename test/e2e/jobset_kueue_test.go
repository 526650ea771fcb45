package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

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

// watchUngatedPods returns the most pods that the namespace has had at once which were free to run.
func watchUngatedPods(term *terminal) (most func() int32) {
	term.t.Helper()
	changes, err := cluster.Client.Kube.CoreV1().Pods(term.Namespace).Watch(term.t.Context(), metav1.ListOptions{})
	must(term.t, err)
	var peak atomic.Int32
	go func() {
		ungated := sets.New[types.UID]()
		for change := range changes.ResultChan() {
			pod, ok := change.Object.(*corev1.Pod)
			if !ok {
				return
			}
			ungated.Delete(pod.UID)
			if pod.DeletionTimestamp == nil && len(pod.Spec.SchedulingGates) == 0 {
				ungated.Insert(pod.UID)
			}
			peak.Store(max(peak.Load(), int32(ungated.Len())))
		}
	}()
	return peak.Load
}

// growAgainstARival grows js from 2 pods to 4 on a quota of 4. Another JobSet takes the free quota
// between the plan and the first write, and the command is killed once it has changed the size.
func (js jobsetRun) growAgainstARival() result {
	js.t.Helper()
	proxied, via := js.Proxied()
	taken, edit := make(chan struct{}), jobsetWrite(http.MethodPatch, "/jobsets/")
	var edited atomic.Bool
	via.Intercept(func(r proxy.Request) proxy.Fault {
		if !r.IsWrite() {
			return nil
		}
		return func(w http.ResponseWriter, request *http.Request, server http.Handler) {
			select {
			case <-taken:
			case <-request.Context().Done():
			}
			if edit(r) {
				proxy.HoldReply(func() { edited.Store(true) })(w, request, server)
				return
			}
			server.ServeHTTP(w, request)
		}
	})
	grower := proxied.Start("jobset", "scale", "js", "--pods=4", "--yes")
	eventually(js.t, "the plan is made", func() bool {
		return grower.Exited() || slices.ContainsFunc(via.Requests(), proxy.Request.IsWrite)
	})
	js.Apply(jobsetManifest("rival", "pods=2", inTeamQueue, oneCPU))
	js.Kubectl("jobset", "wait", "rival", "--for=ready", "--stable-for=0").Exits(0)
	close(taken)
	eventually(js.t, "the size is changed", func() bool { return grower.Exited() || edited.Load() })
	grower.Signal(os.Kill)
	return grower.Wait()
}

func TestJobSetElasticGrowthWithoutTheGateGoesThroughTheQueue(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).UnderKueue("cpu=4")
	most := watchUngatedPods(term)
	js := jobsetStart(term, "pods=3", oneCPU, elasticInTeamQueue)
	before := js.pods()
	js.Kubectl("jobset", "scale", "js", "--pods=2", "--stable-for=0").Exits(0)
	js.has(1, 2, before)
	js.Kubectl("jobset", "scale", "js", "--pods=5", "--yes").Exits(1).Says(`could never admit`)

	js.growAgainstARival().Says(`how: +stop every pod`).Says(`why: .*to grow in place, .* gate kueue.x-k8s.io/elastic-job`)
	again := js.Start("jobset", "scale", "js", "--pods=4", "--yes", "--stable-for=0")
	again.Await(`queued \(it waits for quota`)
	js.Kubectl("jobset", "suspend", "rival").Exits(0)
	again.Wait().Exits(0).Prints(`4/4 pods ready`)
	if most() != 4 {
		t.Errorf("%d pods were free to run at once, on a quota of 4", most())
	}
}

func TestJobSetElasticGrowthBehindTheGateStopsNoPod(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).UnderKueue("cpu=4")
	most := watchUngatedPods(term)
	js := jobsetStart(term, "pods=2", "retries=1", oneCPU, elasticInTeamQueue, withElasticGate)
	before := js.pods()
	scale := func(flags ...string) result {
		return js.Kubectl(append([]string{"jobset", "scale", "js", "--stable-for=0"}, flags...)...)
	}

	js.growAgainstARival()
	js.Eventually(`queue-quota-in-use: the gate \S+ holds 2 pods until Kueue admits the new size`, "jobset", "why", "js").
		Exits(5).Prints(`held by .*JobSet rival`)
	js.has(1, 2, before)
	js.Kubectl("jobset", "suspend", "rival").Exits(0)
	scale("--pods=4").Exits(0).Prints(`4/4 pods ready`)
	scale("--pods=2").Exits(0)

	// Kueue admits growth into free quota before its pods exist, and by itself would leave them gated.
	scale("--pods=3").Exits(0).Prints(`3/3 pods ready`)
	scale("--pods=4", "--wait=false").Exits(0)
	eventually(t, "the last pod runs", func() bool { return len(js.pods()) == 4 })
	scale("--pods=5", "--force").Exits(3).Prints(`queue-quota-too-small: the gate \S+ holds 1 pod`)
	js.has(1, 4, before)
	if most() != 4 {
		t.Errorf("%d pods were free to run at once, on a quota of 4", most())
	}
}

// Kueue has all the time it needs to admit the new JobSet before the restart counts are back.
func TestJobSetNewPodsStartOnceAfterRestartsUnderKueue(t *testing.T) {
	t.Parallel()
	js := jobsetCreate(newTerminal(t).UnderKueue("cpu=4"), inTeamQueue, oneCPU, "spec=failurePolicy: {maxRestarts: 2}")
	js.Kubectl("jobset", "wait", "js", "--for=ready", "--stable-for=0").Exits(0)
	js.Kubectl("jobset", "restart", "js", "--stable-for=0").Exits(0)
	args := []string{"jobset", "scale", "js", "--replicas=2", "--yes", "--stable-for=0"}
	jobsetInterrupt(js.terminal, jobsetWrite(http.MethodPost, "/jobsets"), os.Interrupt, args...).Exits(130).Says(`loses its age`)
	js.Eventually(`^Inadmissible$`, "get", "workloads", "-o=jsonpath={.items[*].status.conditions[*].reason}")
	js.Kubectl("jobset", "why", "js").Exits(3).Prints(`replacement-unfinished`)

	js.Kubectl(args...).Exits(0).Prints(`2/2 pods ready`)
	js.has(2, 2, nil)
	js.Kubectl("jobset", "list").Exits(0).Prints(`^js +Running +2/2 +0/2 +1 .* team `)
	js.Eventually(`\ACreated pod: js-w-1-0-\w+\z`, "get", "events",
		"--field-selector=involvedObject.name=js-w-1,reason=SuccessfulCreate", "-o=jsonpath={.items[*].message}")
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
	plain := jobsetStart(newTerminal(t).UnderKueue(), oneCPU, elasticInTeamQueue)
	plain.Kubectl("jobset", "scale", "js", "--pods=2").Exits(1).Says(`stop every pod`)
	plain.Apply(jobsetManifest("gated", elasticInTeamQueue, withElasticGate))
	plain.Kubectl("jobset", "wait", "gated").Exits(3).Prints(`scheduling-gate: .* nothing lifts it`)
}
