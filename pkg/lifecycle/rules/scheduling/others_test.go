package scheduling_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

const full = "0/1 nodes are available: 1 Insufficient cpu."

func podGroup(version string) string {
	return "{apiVersion: scheduling.k8s.io/" + version + ", kind: PodGroup, metadata: {name: workers, namespace: shop}, spec: {schedulingPolicy: {gang: {minCount: 4}}}}"
}

func inGroup(s *scene.Scene) *scene.Scene {
	s.Pod.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: new("workers")}
	return s.Unscheduled("")
}

func karpenterPool(name, why string) string {
	return `incompatible with nodepool "` + name + `", daemonset overhead={"cpu":"180m","pods":"4"}, ` + why
}

func TestAutoscalersAndOtherSchedulers(t *testing.T) {
	scene.RunCases(t, []scene.Case{
		scene.Expect("Karpenter adds a node", "waiting-for-scale-up", "nodeclaim/general-x7k2p", func(s *scene.Scene) {
			s.Unscheduled(full).Event(5, "Nominated", "Pod should schedule on: nodeclaim/general-x7k2p")
		}),
		scene.Expect("a node that never comes", "unschedulable-resources", "began 59m ago, and has brought it no node", func(s *scene.Scene) {
			s.Unscheduled(full).Event(5, "TriggeredScaleUp", "pod triggered scale-up: [{pool 1->2 (max: 3)}]").Now = 3600
		}),
		scene.Expect("a scale-up after a refusal", "waiting-for-scale-up", "pool 1->2", func(s *scene.Scene) {
			s.Unscheduled(full).Event(5, "NotTriggerScaleUp", "pod didn't trigger scale-up: 1 max node group size reached").
				Event(60, "TriggeredScaleUp", "pod triggered scale-up: [{pool 1->2 (max: 3)}]")
		}),
		scene.Expect("a scale-up that failed", "unschedulable-resources", "GCE quota exceeded", func(s *scene.Scene) {
			s.Unscheduled(full).Event(5, "TriggeredScaleUp", "pod triggered scale-up: [{pool 1->2 (max: 3)}]").
				Event(30, "FailedScaleUp", "Node scale up in zones a associated with this pod failed: GCE quota exceeded. Pod is at risk of not being scheduled.").
				Event(60, "NotTriggerScaleUp", "pod didn't trigger scale-up: 1 in backoff after failed scale-up")
		}),
		scene.Expect("the pool that was meant", "unschedulable-resources", "(no instance type has enough resources)", func(s *scene.Scene) {
			labels := strings.Repeat("karpenter.k8s.aws/instance-category In [c m r], ", 12) + "kubernetes.io/os In [linux]"
			s.Unscheduled(full).Event(5, "FailedScheduling", "Failed to schedule pod, "+karpenterPool("arm", "did not tolerate arch=arm64:NoSchedule")+"; "+
				karpenterPool("x86", `no instance type satisfied resources {"cpu":"900"} and requirements `+labels+" (no instance type has enough resources)"))
		}),
		scene.Expect("Karpenter's words are not the scheduler's", "unschedulable-resources", "Insufficient cpu", func(s *scene.Scene) {
			s.Unscheduled("").Event(2, "FailedScheduling", full).Event(5, "FailedScheduling", "Failed to schedule pod, did not tolerate a volume")
		}),
		scene.Expect("Volcano's plugin", "unschedulable-node-affinity", "pool=ml", func(s *scene.Scene) {
			s.Unscheduled("0/1 nodes are unavailable: 1 plugin NodeAffinity predicates failed node(s) didn't match Pod's node affinity/selector.")
			s.Pod.Spec.NodeSelector = map[string]string{"pool": "ml"}
		}),
		scene.Expect("Volcano's gang", "unschedulable-resources", "Insufficient nvidia.com/gpu", func(s *scene.Scene) {
			s.Unscheduled("2/2 tasks in gang unschedulable: pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable. " +
				"Origin reason is train-0: 0/3 nodes are unavailable: 3 Insufficient nvidia.com/gpu.")
		}),
		scene.Expect("KAI", "unschedulable-resources", "enough resources: GPUs", func(s *scene.Scene) {
			s.Unscheduled("no nodes with enough resources were found: 4 node(s) didn't have enough resources: GPUs.")
		}),
		scene.Expect("Volcano's queue", "unschedulable-other", "queue resource quota insufficient", func(s *scene.Scene) {
			s.Unscheduled("pod group is not ready, 1 Pending, 1 minAvailable").Pod.Annotations = map[string]string{"scheduling.k8s.io/group-name": "g"}
			s.AddYAML("{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: g, namespace: shop}}").
				EventAbout(corev1.ObjectReference{Kind: "PodGroup", Namespace: "shop", Name: "g"}, 5, 1, "Unschedulable", "queue resource quota insufficient")
		}),
		scene.Expect("unknown words are not misread", "unschedulable-other", "Insufficient luck for this volume", func(s *scene.Scene) {
			s.Unscheduled("Insufficient luck for this volume")
		}),
		scene.Expect("an unknown check behind a taint", "unschedulable-other", "didn't match Pod's required features", func(s *scene.Scene) {
			s.Unscheduled("0/2 nodes are available: 1 node(s) had untolerated taint(s), 1 node(s) didn't match Pod's required features.")
		}),
		scene.Expect("a gang that is short", "waiting-for-pod-group", "once it has 4 pods", func(s *scene.Scene) { inGroup(s).AddYAML(podGroup("v1beta1")) }),
		scene.Expect("in an API version of before", "waiting-for-pod-group", "once it has 4 pods", func(s *scene.Scene) { inGroup(s).AddYAML(podGroup("v1alpha2")) }),
		scene.Expect("a gang that does not fit", "unschedulable-resources", "cpu", func(s *scene.Scene) { inGroup(s).Unscheduled(full) }),
		scene.Expect("nominated, and nobody leaves", "awaiting-scheduler", "has chosen node n1", func(s *scene.Scene) {
			s.Live(evidence.PodKind).Unscheduled(full).Pod.Status.NominatedNodeName = "n1"
		}),
	})
}

func TestAnotherSchedulerIsNotBlamedAtOnce(t *testing.T) {
	for age, want := range map[float64]diagnosis.Verdict{2: diagnosis.Waiting, 6: diagnosis.Failing} {
		s := scene.New(t).Unscheduled("")
		s.Pod.Spec.SchedulerName, s.Now = "other", age
		if d := s.Diagnose(); d.Verdict != want || scene.CausesOf(d.Findings) != "no-scheduler" {
			t.Errorf("after %v s: %+v", age, d)
		}
	}
}
