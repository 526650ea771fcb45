package e2e

import (
	"os"
	"testing"
)

// endPod makes the container of a running pod exit.
func (js jobsetRun) endPod(job, index, code string) {
	js.t.Helper()
	selector := "batch.kubernetes.io/job-name=" + job + ",batch.kubernetes.io/job-completion-index=" + index
	js.Kubectl("annotate", "pods", "-l", selector, "mock.kubectl-trio.io/exit-code="+code).Exits(0)
}

func TestJobSetTimelineFromATrace(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	trace := term.Start("vk", "pod", "trace", "--out", "run.jsonl")
	trace.Await(`(?i)recording`)
	js := jobsetCreate(term, "pods=2", "mock.log=ValueError: <b>bad</b> shard", "spec=failurePolicy: {maxRestarts: 1}")
	ready := func() { js.Kubectl("jobset", "wait", "js", "--for=ready", "--stable-for=1s").Exits(0) }
	ready()
	js.endPod("js-w-0", "1", "1")
	eventually(t, "the JobSet has restarted", func() bool { return js.status("restarts") == 1 })
	ready()
	js.Kubectl("jobset", "scale", "js", "--pods=3").Exits(0)
	ready()

	const fields = `-o=jsonpath={.attempts[*].number} {.resizes[*].to.pods} {.spans[?(@.phase=="Running")].detail}, {.attempts[0].failure.pod} {.attempts[0].failure.cause}`
	js.Kubectl("jobset", "timeline", "js", fields).Exits(0).Prints(`^1 2 3 2 pods 2 pods 3 pods, js-w-0-1-\w+ job-failed$`)
	js.Kubectl("delete", "jobset", "js").Exits(0)
	trace.Signal(os.Interrupt)
	trace.Wait()
	js.Kubectl("jobset", "timeline", "js", "-f", "run.jsonl", fields).Exits(0).Prints(`^1 2 3 2 pods 2 pods 3 pods, js-w-0-1-\w+ container-crash$`)
	js.Kubectl("jobset", "timeline", "js", "-f", "run.jsonl").Exits(0).Prints(`^ +Resized +\+ +w to 1 Job of 3 pods`)
	js.Kubectl("jobset", "timeline", "js", "-f", "run.jsonl", "-o", "html").Exits(0).Prints(`&lt;b&gt;bad`)
	js.Kubectl("jobset", "timeline", "other", "-f", "run.jsonl").Exits(1).Says(`holds no JobSet "other"`)
}

func TestJobSetRestartBlockedByALostNode(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	node := serveMockNode(term)
	on := func(name, node string) string {
		return `{name: ` + name + `, template: {spec: {backoffLimit: 0, template: {spec: {nodeName: ` + node + `, restartPolicy: Never,
			terminationGracePeriodSeconds: 1, containers: [{name: main, image: "busybox:1.37"}]}}}}}`
	}
	must(t, startSharedNode())
	term.Apply(`{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: js},
		spec: {failurePolicy: {maxRestarts: 5}, replicatedJobs: [` + on("a", node.name) + `, ` + on("b", sharedNode) + `]}}`)
	js := jobsetRun{term}
	js.Kubectl("jobset", "wait", "js", "--for=ready", "--stable-for=0").Exits(0)

	node.process.Signal(os.Kill)
	node.process.Wait()
	js.endPod("js-b-0", "0", "1")
	js.Eventually(`terminating-node-unreachable: the restart waits for pod js-a-0-0-\w+ to go: .*`+node.name, "jobset", "why", "js").Exits(3)
}
