package lifecycle_test

import (
	"fmt"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/timeline"
)

const saved = `
apiVersion: v1
kind: Pod
metadata: {name: web-0, namespace: shop, uid: "1", creationTimestamp: "2026-03-01T12:00:00Z"}
spec:
  nodeName: node-1
  containers: [{name: main, image: web, resources: {limits: {memory: 64Mi}}}]
status:
  phase: Running
  conditions: [{type: PodScheduled, status: "True", lastTransitionTime: "2026-03-01T12:00:02Z"}]
  containerStatuses:
  - name: main
    state:
      terminated: {reason: OOMKilled, exitCode: 137, startedAt: "2026-03-01T12:00:05Z", finishedAt: "2026-03-01T12:00:09Z"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pay, namespace: shop, uid: "2"}
spec: {replicas: 2}
status:
  conditions:
  - {type: ReplicaFailure, status: "True", reason: FailedCreate, message: 'pods "pay-1" is forbidden: exceeded quota: team'}
`

func load() *lifecycle.Snapshot {
	snapshot, err := files.Load(files.Options{Paths: []string{"-"}, Stdin: strings.NewReader(saved)})
	if err != nil {
		panic(err)
	}
	return snapshot
}

func ExampleDiagnose() {
	snapshot := load() // or collect.Pods, from a cluster
	d := lifecycle.Diagnose(snapshot.Pods()[0], snapshot, snapshot.Time)
	fmt.Println(d.Verdict, d.Findings[0].Cause)
	fmt.Println(d.Findings[0].Summary)
	// Output:
	// Failing oom-killed
	// container main ran out of memory at its limit of 64Mi
}

func ExampleDiagnoseWorkload() {
	snapshot := load()
	key := evidence.Key{Kind: evidence.DeploymentKind, Namespace: "shop", Name: "pay"}
	d, err := lifecycle.DiagnoseWorkload(key, snapshot, snapshot.Time)
	if err != nil {
		panic(err)
	}
	fmt.Println(d.State)
	fmt.Println(d.Findings[0].Summary)
	fmt.Println(d.Findings[0].Next[0])
	// Output:
	// 0 of 2 pods ready
	// a ResourceQuota refuses its pods: exceeded quota: team
	// kubectl describe resourcequota -n shop
}

func ExampleBuildTimeline() {
	snapshot := load()
	first := lifecycle.BuildTimeline(snapshot.Pods()[0], snapshot, snapshot.Time).Stages[0]
	fmt.Println(first.Name, first.Duration(), first.Detail)
	// Output: scheduling 2s to node-1
}

func ExampleMeasureLatency() {
	snapshot := load()
	slo, err := timeline.ParseSLO("to-running:p99=3s")
	if err != nil {
		panic(err)
	}
	opts := timeline.LatencyOptions{SLOs: []timeline.SLO{slo}}
	result := lifecycle.MeasureLatency(snapshot.Pods(), snapshot, snapshot.Time, opts)[0].SLOs[0]
	fmt.Println(result.Verdict, result.Summary)
	// Output: Failing 5s over 1 pod
}
