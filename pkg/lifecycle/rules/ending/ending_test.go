package ending_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

var cases = []scene.Case{
	scene.Expect("a drain", "evicted-by-api", "as in a drain", func(s *scene.Scene) {
		s.Ready(2).Deleted(110, 30).Condition(corev1.DisruptionTarget, "True", 110, "EvictionByEvictionAPI", "Eviction API: evicting")
	}),
	scene.Expect("evicted for a scale-down, and exited 0", "evicted-by-api", "node scale down", func(s *scene.Scene) {
		s.Succeeded().Deleted(110, 30).Condition(corev1.DisruptionTarget, "True", 110, "EvictionByEvictionAPI", "").
			Event(110, "ScaleDown", "deleting pod for node scale down")
	}),
	scene.Expect("a workload's server exited 0, and its events have expired", "unknown", "only its node", func(s *scene.Scene) {
		s.OwnedBy(evidence.ReplicaSetKind, "web-7d9c5b").Succeeded().Pod.Spec.RestartPolicy = corev1.RestartPolicyAlways
	}),
	scene.Expect("a container's own policy lets it finish", "succeeded", "Completed", func(s *scene.Scene) {
		s.Succeeded().Pod.Spec.RestartPolicy = corev1.RestartPolicyAlways
		s.Pod.Spec.Containers[0].RestartPolicy = new(corev1.ContainerRestartPolicyNever)
	}),
	scene.Expect("an eviction that did not go through", "healthy", "ready", func(s *scene.Scene) {
		s.Ready(2).Condition(corev1.DisruptionTarget, "True", 110, "EvictionByEvictionAPI", "")
	}),
	scene.Expect("evicted, and then held for an hour", "terminating-finalizer", "example.com/x", func(s *scene.Scene) {
		s.Succeeded().Deleted(10, 0).Condition(corev1.DisruptionTarget, "True", 10, "EvictionByEvictionAPI", "").Now = 3600
		s.Pod.Finalizers = []string{"example.com/x"}
	}),
	scene.Expect("a failed kill beats a guess about volumes", "terminating-stuck-on-node", "context deadline exceeded", func(s *scene.Scene) {
		s.Claim("data").Succeeded().Deleted(10, 30).Event(100, "FailedKillPod",
			`error killing pod: failed to "KillPodSandbox" for "1" with KillPodSandboxError: "rpc error: code = DeadlineExceeded desc = context deadline exceeded"`)
	}),
	scene.Expect("a status of an earlier spec", "starting", "changed spec", func(s *scene.Scene) {
		s.Ready(2).Pod.Generation = 2
		for i := range s.Pod.Status.Conditions {
			s.Pod.Status.Conditions[i].ObservedGeneration = 1
		}
	}),
	scene.Expect("a warning that no rule knows is quoted", "unknown", "FailedSomething: the new thing broke", func(s *scene.Scene) {
		s.Creating().Event(100, "FailedSomething", "the new thing broke")
	}),
	scene.Expect("so is a reason to wait", "unknown", "NewReason: not today", func(s *scene.Scene) { s.Waiting("main", "NewReason", "not today").Now = 3600 }),
	scene.Expect("node affinity at admission", "admission-node-affinity", "disk=ssd", func(s *scene.Scene) {
		s.Failed("NodeAffinity", "Pod was rejected: Predicate NodeAffinity failed").Pod.Spec.NodeSelector = map[string]string{"disk": "ssd"}
	}),
	scene.Expect("other admission", "admission-other", "TopologyAffinityError", func(s *scene.Scene) {
		s.Failed("TopologyAffinityError", "Pod was rejected: Resources cannot be allocated with Topology locality")
	}),
	scene.Expect("evicted but exited 0", "evicted-storage-limit", `"cache"`, func(s *scene.Scene) {
		s.Succeeded().Event(8, "Evicted", `Usage of EmptyDir volume "cache" exceeds the limit "1Mi". `)
	}),
	scene.Expect("evicted for a condition", "evicted-node-pressure", "DiskPressure", func(s *scene.Scene) {
		s.Failed("Evicted", "The node had condition: [DiskPressure]. ").Condition(corev1.DisruptionTarget, "True", 9, "TerminationByKubelet", "")
	}),
	scene.Expect("shutdown", "node-shutdown", "n1", func(s *scene.Scene) {
		s.Failed("Terminated", "Pod was terminated in response to imminent node shutdown.").Ended("main", scene.Run("Error", 137, 5, 9))
	}),
	scene.Expect("exited 0 at a shutdown", "node-shutdown", "imminent node shutdown", func(s *scene.Scene) {
		s.Succeeded().Condition(corev1.DisruptionTarget, "True", 9, "TerminationByKubelet", "Pod was terminated in response to imminent node shutdown.")
	}),
	scene.Expect("kubelet preemption", "preempted", "critical", func(s *scene.Scene) { s.Failed("Preempting", "Preempted in order to admit critical pod") }),
	scene.Expect("newly bound to a dead node", "node-not-ready", "node n1 is not ready", func(s *scene.Scene) { s.Node.Status.Conditions[0].Status = corev1.ConditionFalse }),
	scene.Expect("a pod that ended before its node died", "succeeded", "Completed", func(s *scene.Scene) { s.Succeeded().Node.Status.Conditions[0].Status = corev1.ConditionUnknown }),
	scene.Expect("node gone", "node-gone", "n9", func(s *scene.Scene) {
		s.Pod.Spec.NodeName = "n9"
		s.Snapshot.SetAbsent(evidence.NodeKey("n9"), true)
	}),
	scene.Expect("a ready pod whose node was removed", "node-gone", "n9", func(s *scene.Scene) {
		s.Ready(2).Pod.Spec.NodeName = "n9"
		s.Snapshot.SetAbsent(evidence.NodeKey("n9"), true)
	}),
	scene.Expect("failed by the garbage collector", "node-gone", "n1 was removed", func(s *scene.Scene) {
		s.Ready(2).Failed("", "").Condition(corev1.DisruptionTarget, "True", 100, "DeletionByPodGC", "PodGC: node no longer exists")
	}),
	scene.Expect("never picked up", "not-started-by-node", "n1", func(*scene.Scene) {}),
	scene.Expect("just bound", "starting", "n1", func(s *scene.Scene) { s.Now = 2 }),
	scene.Expect("unmount hangs", "terminating-volume", "claim data", func(s *scene.Scene) { s.Claim("data").Succeeded().Deleted(10, 30) }),
	scene.Expect("a pull blocks the deletion", "terminating-stuck-on-node", "image pull that hangs", func(s *scene.Scene) {
		s.Creating().Event(2, "Pulling/main", `Pulling image "x"`).Deleted(10, 30)
	}),
	scene.Expect("a finalizer does not matter while the grace period runs", "terminating-grace-period", "300s", func(s *scene.Scene) {
		s.Ready(2).Deleted(100, 300).Pod.Finalizers = []string{"example.com/x"}
	}),
	scene.Expect("preempted and then stuck", "preempted,terminating-node-unreachable", "overdue", func(s *scene.Scene) {
		s.Ready(2).Deleted(10, 30).Condition(corev1.DisruptionTarget, "True", 10, "PreemptionByScheduler", "").Node.Status.Conditions[0].Status = corev1.ConditionUnknown
	}),
	scene.Expect("static pod that will not stop", "static-pod-predecessor", "stopping for 60s", func(s *scene.Scene) {
		s.Mirror("old").Ready(2).Event(60, "Killing/main", "Stopping container main")
	}),
	scene.Expect("static pod behind its predecessor", "static-pod-predecessor", "cannot start", func(s *scene.Scene) {
		s.Mirror("old").Event(60, "Killing/main", "Stopping container main").Mirror("new")
	}),
	scene.Expect("static pod whose predecessor is gone", "healthy", "evidence: mirror", func(s *scene.Scene) {
		s.Mirror("old").Event(60, "Killing/main", "Stopping container main").Mirror("new").Ready(50)
	}),
	scene.Expect("a static pod's events carry its hash", "hostpath-type-mismatch", "/etc/x", func(s *scene.Scene) {
		s.Mirror("h").Creating().Event(60, "FailedMount", `MountVolume.SetUp failed for volume "x" : hostPath type check failed: /etc/x is not a directory`)
	}),
	scene.Expect("provider failed", "provider-failed", "quota reached", func(s *scene.Scene) { s.Virtual().Failed("ProviderFailed", "quota reached") }),
	scene.Expect("provider lost it", "provider-lost-pod", "no longer has the pod", func(s *scene.Scene) {
		s.Virtual().Failed("NotFound", "The pod status was not found and may have been deleted from the provider")
	}),
	scene.Expect("provider refused it", "provider-refused", "spec.volumes", func(s *scene.Scene) {
		s.Virtual().Failed("ProviderRefused", "Pod was rejected: provider nomad cannot run spec.volumes: no volumes")
	}),
	scene.Expect("backend full", "backend-refused", "memory exhausted", func(s *scene.Scene) { s.Virtual().Waiting("main", "BackendRefused", "memory exhausted") }),
	scene.Expect("backend fault", "backend-fault", "502", func(s *scene.Scene) {
		s.Virtual().Waiting("main", "CreateContainerError", "HTTP 502").Event(9, "BackendFault/main", "HTTP 502")
	}),
	scene.Expect("pod IP on a virtual node", "provider-unsupported-field", "status.podIP", func(s *scene.Scene) {
		s.Virtual().Main().Env = []corev1.EnvVar{{Name: "IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}}}
	}),
	scene.Expect("missing Secret on a virtual node", "env-source-missing", `"db"`, func(s *scene.Scene) { s.Virtual().Event(2, "MandatorySecretNotFound", `secret "db" not found`) }),
}

func TestCauses(t *testing.T) { scene.RunCases(t, cases) }
