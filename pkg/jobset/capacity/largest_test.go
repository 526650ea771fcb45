package capacity

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func decode[T any](t *testing.T, format string, args ...any) *T {
	t.Helper()
	obj := new(T)
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, format, args...), obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

const twoGPUs = "containers: [{name: main, resources: {limits: {nvidia.com/gpu: 2, cpu: 500m}}}]"

func gpuJobs(name string, replicas, pods int) string {
	return strings.Replace(jobsettest.ReplicatedJob(name, replicas, pods, ""), "containers: [{name: main}]", twoGPUs, 1)
}

// scene has nodes a and b in rack 1 and c in rack 2, each with room for 4 pods.
type scene struct {
	t *testing.T
	*Cluster
	s *model.Snapshot
}

func (sc scene) run(job, index int, node string) *corev1.Pod {
	pod := jobsettest.AddPod(sc.s, sc.s.Jobs[job], index, 0, 0)
	pod.Spec, pod.Status = sc.s.Jobs[job].Spec.Template.Spec, corev1.PodStatus{Phase: corev1.PodRunning}
	pod.Spec.NodeName = node
	sc.Pods = append(sc.Pods, pod)
	return pod
}

func (sc scene) quota(fields string) {
	sc.Quotas = append(sc.Quotas, decode[corev1.ResourceQuota](sc.t, "{metadata: {name: q}, %s}", fields))
}

func TestLargest(t *testing.T) {
	one, two := jobsettest.Shape{ReplicatedJobs: gpuJobs("w", 1, 2)}, jobsettest.Shape{ReplicatedJobs: gpuJobs("w", 2, 2)}
	exclusive := two
	exclusive.Meta = "annotations: {" + model.AnnotationExclusive + ": rack},"
	lost := []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	for name, test := range map[string]struct {
		shape   jobsettest.Shape
		prepare func(scene)
		want    int32
		by      string
	}{
		"empty nodes":                  {one, func(scene) {}, 12, "room for 12 pods of w (by nvidia.com/gpu)"},
		"shared among Jobs":            {jobsettest.Shape{ReplicatedJobs: gpuJobs("w", 5, 1)}, func(scene) {}, 2, "nodes"},
		"its own pods are no obstacle": {one, func(sc scene) { sc.run(0, 0, "a"); sc.run(0, 1, "") }, 12, "nodes"},
		"another's pod is": {one, func(sc scene) {
			sc.Pods = append(sc.Pods, decode[corev1.Pod](t, "{spec: {nodeName: a, %s}}", twoGPUs))
		}, 11, "nodes"},
		"a pod on a cordoned node runs on": {one, func(sc scene) { sc.run(0, 0, "a"); sc.Nodes[0].Spec.Unschedulable = true }, 9, "nodes"},
		"one on a lost node does not":      {one, func(sc scene) { sc.run(0, 0, "a"); sc.Nodes[0].Status.Conditions = lost }, 8, "nodes"},
		"no node":                          {one, func(sc scene) { sc.Nodes = nil }, 0, "no ready node"},
		"a finished Job needs none":        {two, func(sc scene) { jobsettest.Succeed(sc.s.Jobs[0]) }, 12, "nodes"},
		"nor does a finished index":        {one, func(sc scene) { sc.s.Jobs[0].Status.CompletedIndexes = "0" }, 13, "nodes"},
		"nothing is left to resize":        {one, func(sc scene) { jobsettest.Succeed(sc.s.Jobs[0]) }, 2, "no Job left"},
		"other replicated jobs come first": {jobsettest.Shape{ReplicatedJobs: gpuJobs("w", 1, 2) + "," + gpuJobs("lead", 1, 3)}, func(sc scene) {
			sc.run(1, 0, "c")
		}, 9, "nodes"},
		"but not one that runs afterwards": {jobsettest.Shape{ReplicatedJobs: gpuJobs("w", 1, 2) + "," +
			strings.Replace(gpuJobs("eval", 1, 3), "{", "{dependsOn: [{name: w, status: Complete}], ", 1)}, func(scene) {}, 12, "nodes"},
		"what admission adds": {one, func(sc scene) {
			sc.Admitted = map[string]*corev1.Pod{"w": decode[corev1.Pod](t, "{spec: {nodeSelector: {rack: '2'}, %s}}", twoGPUs)}
		}, 4, "nodes"},
		"a domain for each Job":  {exclusive, func(scene) {}, 4, "a rack of its own"},
		"too few domains":        {exclusive, func(sc scene) { sc.Nodes = sc.Nodes[:2] }, 0, "a rack of its own"},
		"the domain that it has": {exclusive, func(sc scene) { jobsettest.Succeed(sc.s.Jobs[1]); sc.run(0, 0, "c") }, 4, "a rack of its own"},
		"a quota, less what others use": {one, func(sc scene) {
			sc.run(0, 0, "a")
			sc.quota("spec: {hard: {requests.nvidia.com/gpu: 11}}, status: {used: {requests.nvidia.com/gpu: 5}}")
		}, 4, "ResourceQuota q has room for 4 pods of w (by requests.nvidia.com/gpu)"},
		"a quota on limits": {two, func(sc scene) { sc.quota("spec: {hard: {limits.cpu: 3500m}}") }, 3, "limits.cpu"},
		"a quota on pods":   {one, func(sc scene) { sc.quota("spec: {hard: {count/pods: 5}, scopes: [NotTerminating]}") }, 5, "count/pods"},
		"a quota for other pods": {one, func(sc scene) {
			sc.quota("spec: {hard: {pods: 1}, scopes: [BestEffort]}")
			sc.quota("spec: {hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [low]}]}}")
		}, 12, "nodes"},
		"a quota in Kueue that is out of sight": {one, func(sc scene) { sc.Queue.Managed = true }, 2, "cannot be read"},
	} {
		sc := scene{t, &Cluster{}, test.shape.Running(t)}
		for _, node := range []string{"a1", "b1", "c2"} {
			sc.Nodes = append(sc.Nodes, decode[corev1.Node](t,
				"{metadata: {name: %s, labels: {rack: %q}}, status: {allocatable: {cpu: 64, pods: 110, nvidia.com/gpu: 9}}}", node[:1], node[1:]))
		}
		test.prepare(sc)
		if got := sc.Largest(sc.s, &sc.s.JobSet.Spec.ReplicatedJobs[0]); got.Pods != test.want || !strings.Contains(got.By, test.by) {
			t.Errorf("%s: got %+v, want %d by %q", name, got, test.want, test.by)
		}
	}
}
