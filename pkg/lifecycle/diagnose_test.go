package lifecycle_test

import (
	"os/exec"
	"runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

type podCase struct {
	name, causes, fact string
	build              func(*scene.Scene)
}

const preemptionTail = ". preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling."

var (
	controlPlane = scene.Taint("node-role.kubernetes.io/control-plane", "")
	httpProbe    = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz"}}}
)

var schedulingCases = []podCase{
	{"just created", "awaiting-scheduler", "default-scheduler", func(s *scene.Scene) { s.Unscheduled("").Now = 2 }},
	{"default scheduler down", "no-scheduler", "default-scheduler", func(s *scene.Scene) { s.Unscheduled("") }},
	{"cordon", "unschedulable-cordon", "n1", func(s *scene.Scene) {
		s.Unscheduled("0/1 nodes are available: 1 node(s) were unschedulable" + preemptionTail)
		s.Node.Spec.Unschedulable, s.Node.Spec.Taints = true, []corev1.Taint{scene.Taint(corev1.TaintNodeUnschedulable, "")}
	}},
	{"the control plane's taint is not why full workers are full", "unschedulable-resources", "other pods have reserved it", func(s *scene.Scene) {
		s.Unscheduled("0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s)"+preemptionTail).AddNode("cp", "64", controlPlane)
		s.Main().Resources.Requests = scene.Cpus("3")
	}},
	{"nor why they are too small", "unschedulable-resources", "the largest has 4", func(s *scene.Scene) {
		s.Unscheduled("0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s).").AddNode("cp", "64", controlPlane)
		s.Main().Resources.Requests = scene.Cpus("8")
	}},
	{"only tainted nodes have the device", "unschedulable-taint", "gpu=yes:NoSchedule", func(s *scene.Scene) {
		s.Unscheduled("0/2 nodes are available: 1 Insufficient example.com/gpu, 1 node(s) had untolerated taint(s).")
		s.AddNode("g1", "4", scene.Taint("gpu", "yes")).Status.Allocatable["example.com/gpu"] = resource.MustParse("1")
		s.Main().Resources.Requests = corev1.ResourceList{"example.com/gpu": resource.MustParse("1")}
	}},
	{"the selected node is tainted", "unschedulable-taint", "team=ml:NoSchedule is on m1", func(s *scene.Scene) {
		s.Unscheduled("0/3 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 2 node(s) had untolerated taint(s).")
		s.AddNode("cp", "4", controlPlane)
		s.AddNode("m1", "4", scene.Taint("team", "ml")).Labels["pool"] = "ml"
		s.Pod.Spec.NodeSelector = map[string]string{"pool": "ml"}
	}},
	{"no node is selected, tainted or not", "unschedulable-node-affinity", "zone In (a, b)", func(s *scene.Scene) {
		s.Unscheduled("0/2 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 1 node(s) had untolerated taint(s).").AddNode("cp", "4", controlPlane)
		s.Node.Labels = map[string]string{"os": "linux", "zone": "c"}
		s.Pod.Spec.NodeSelector = map[string]string{"os": "linux"}
		s.Pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "zone", Operator: "In", Values: []string{"a", "b"}}}}}}}}
	}},
	{"a taint named by 1.29, with no nodes at hand", "unschedulable-taint", "taint dedicated=db", func(s *scene.Scene) {
		s.Unscheduled("0/1 nodes are available: 1 node(s) had untolerated taint {dedicated: db}" + preemptionTail).Snapshot = lifecycle.Snapshot{}
	}},
	{"pod slots", "unschedulable-resources", "pod slot", func(s *scene.Scene) { s.Unscheduled("0/1 nodes are available: 1 Too many pods.") }},
	{"spread", "unschedulable-topology-spread", "maxSkew 1 over zone", func(s *scene.Scene) {
		s.Unscheduled("0/1 nodes are available: 1 node(s) didn't match pod topology spread constraints (missing required label).")
		s.Pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: "zone", WhenUnsatisfiable: corev1.DoNotSchedule}}
	}},
	{"affinity to a pod that is not there", "unschedulable-pod-affinity", "matching app=db", func(s *scene.Scene) {
		s.Unscheduled("0/1 nodes are available: 1 node(s) didn't match pod affinity rules.")
		s.Pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{TopologyKey: "zone", LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}}}}}
	}},
	{"volume in another zone", "unschedulable-volume", "claim data", func(s *scene.Scene) {
		s.Claim("data").Unscheduled("0/1 nodes are available: 1 node(s) didn't match PersistentVolume's node affinity.")
	}},
	{"device claim", "unschedulable-device-claim", "cannot allocate", func(s *scene.Scene) {
		s.Unscheduled("0/1 nodes are available: 1 cannot allocate all claims. still not schedulable" + preemptionTail)
	}},
	{"no nodes", "unschedulable-no-nodes", "no nodes", func(s *scene.Scene) { s.Unscheduled("no nodes available to schedule pods") }},
	{"another scheduler's words", "unschedulable-other", "pod group is not ready", func(s *scene.Scene) { s.Unscheduled("pod group is not ready, 3 minAvailable") }},
	{"preemption", "waiting-for-preemption", "batch/low is terminating", func(s *scene.Scene) {
		victim := scene.New(s.T).Ready(2).Deleted(100, 300).Pod
		victim.Namespace, victim.Name = "batch", "low"
		s.Add(victim).Unscheduled("0/1 nodes are available: 1 Insufficient memory.").Pod.Status.NominatedNodeName = "n1"
	}},
	{"a claim that waits for its provisioner in silence", "pvc-unbound", "ebs.example.com", func(s *scene.Scene) {
		s.Claim("data").Unscheduled("").AddYAML(pendingClaim).EventAbout(corev1.ObjectReference{Kind: "PersistentVolumeClaim", Namespace: "shop", Name: "data"},
			5, 1, "ExternalProvisioning", "Waiting for a volume to be created by the external provisioner 'ebs.example.com'")
	}},
	{"a claim that waits because the pod does not fit", "unschedulable-resources", "Insufficient cpu", func(s *scene.Scene) {
		s.Claim("data").Unscheduled("0/1 nodes are available: 1 Insufficient cpu.").AddYAML(pendingClaim)
	}},
}

const pendingClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, status: {phase: Pending}}`

var nodeCases = []podCase{
	{"node affinity at admission", "admission-node-affinity", "disk=ssd", func(s *scene.Scene) {
		s.Failed("NodeAffinity", "Pod was rejected: Predicate NodeAffinity failed").Pod.Spec.NodeSelector = map[string]string{"disk": "ssd"}
	}},
	{"other admission", "admission-other", "TopologyAffinityError", func(s *scene.Scene) {
		s.Failed("TopologyAffinityError", "Pod was rejected: Resources cannot be allocated with Topology locality")
	}},
	{"evicted but exited 0", "evicted-storage-limit", `"cache"`, func(s *scene.Scene) {
		s.Succeeded().Event(8, "Evicted", `Usage of EmptyDir volume "cache" exceeds the limit "1Mi". `)
	}},
	{"evicted for a condition", "evicted-node-pressure", "DiskPressure", func(s *scene.Scene) {
		s.Failed("Evicted", "The node had condition: [DiskPressure]. ").Condition(corev1.DisruptionTarget, "True", 9, "TerminationByKubelet", "")
	}},
	{"shutdown", "node-shutdown", "n1", func(s *scene.Scene) {
		s.Failed("Terminated", "Pod was terminated in response to imminent node shutdown.").Ended("main", scene.Run("Error", 137, 5, 9))
	}},
	{"exited 0 at a shutdown", "node-shutdown", "TerminationByKubelet: Pod was terminated", func(s *scene.Scene) {
		s.Succeeded().Condition(corev1.DisruptionTarget, "True", 9, "TerminationByKubelet", "Pod was terminated in response to imminent node shutdown.")
	}},
	{"kubelet preemption", "preempted", "critical", func(s *scene.Scene) { s.Failed("Preempting", "Preempted in order to admit critical pod") }},
	{"newly bound to a dead node", "node-not-ready", "Ready=False", func(s *scene.Scene) { s.Node.Status.Conditions[0].Status = corev1.ConditionFalse }},
	{"a pod that ended before its node died", "succeeded", "Completed", func(s *scene.Scene) { s.Succeeded().Node.Status.Conditions[0].Status = corev1.ConditionUnknown }},
	{"node gone", "node-gone", "n9", func(s *scene.Scene) {
		s.Pod.Spec.NodeName = "n9"
		s.Snapshot.SetAbsent(evidence.NodeKey("n9"), true)
	}},
	{"a ready pod whose node was removed", "node-gone", "n9", func(s *scene.Scene) {
		s.Ready(2).Pod.Spec.NodeName = "n9"
		s.Snapshot.SetAbsent(evidence.NodeKey("n9"), true)
	}},
	{"failed by the garbage collector", "node-gone", "node no longer exists", func(s *scene.Scene) {
		s.Ready(2).Failed("", "").Condition(corev1.DisruptionTarget, "True", 100, "DeletionByPodGC", "PodGC: node no longer exists")
	}},
	{"never picked up", "not-started-by-node", "n1", func(*scene.Scene) {}},
	{"just bound", "starting", "n1", func(s *scene.Scene) { s.Now = 2 }},
	{"unmount hangs", "terminating-volume", "claim data", func(s *scene.Scene) { s.Claim("data").Succeeded().Deleted(10, 30) }},
	{"a pull blocks the deletion", "terminating-stuck-on-node", "image pull that hangs", func(s *scene.Scene) {
		s.Creating().Event(2, "Pulling/main", `Pulling image "x"`).Deleted(10, 30)
	}},
	{"a finalizer does not matter while the grace period runs", "terminating-grace-period", "300s", func(s *scene.Scene) {
		s.Ready(2).Deleted(100, 300).Pod.Finalizers = []string{"example.com/x"}
	}},
	{"preempted and then stuck", "preempted,terminating-node-unreachable", "overdue", func(s *scene.Scene) {
		s.Ready(2).Deleted(10, 30).Condition(corev1.DisruptionTarget, "True", 10, "PreemptionByScheduler", "").Node.Status.Conditions[0].Status = corev1.ConditionUnknown
	}},
	{"static pod that will not stop", "static-pod-predecessor", "stopping for 60s", func(s *scene.Scene) {
		s.Mirror("old").Ready(2).Event(60, "Killing/main", "Stopping container main")
	}},
	{"static pod behind its predecessor", "static-pod-predecessor", "cannot start", func(s *scene.Scene) {
		s.Mirror("old").Event(60, "Killing/main", "Stopping container main").Mirror("new")
	}},
	{"static pod whose predecessor is gone", "healthy", "mirror", func(s *scene.Scene) {
		s.Mirror("old").Event(60, "Killing/main", "Stopping container main").Mirror("new").Ready(50)
	}},
	{"a static pod's events carry its hash", "hostpath-type-mismatch", "/etc/x", func(s *scene.Scene) {
		s.Mirror("h").Creating().Event(60, "FailedMount", `MountVolume.SetUp failed for volume "x" : hostPath type check failed: /etc/x is not a directory`)
	}},
	{"provider failed", "provider-failed", "quota reached", func(s *scene.Scene) { s.Virtual().Failed("ProviderFailed", "quota reached") }},
	{"provider lost it", "provider-lost-pod", "not found", func(s *scene.Scene) {
		s.Virtual().Failed("NotFound", "The pod status was not found and may have been deleted from the provider")
	}},
	{"provider refused it", "provider-refused", "spec.volumes", func(s *scene.Scene) {
		s.Virtual().Failed("ProviderRefused", "Pod was rejected: provider nomad cannot run spec.volumes: no volumes")
	}},
	{"backend full", "backend-refused", "memory exhausted", func(s *scene.Scene) { s.Virtual().Waiting("main", "BackendRefused", "memory exhausted") }},
	{"backend fault", "backend-fault", "502", func(s *scene.Scene) {
		s.Virtual().Waiting("main", "CreateContainerError", "HTTP 502").Event(9, "BackendFault/main", "HTTP 502")
	}},
	{"pod IP on a virtual node", "provider-unsupported-field", "status.podIP", func(s *scene.Scene) {
		s.Virtual().Main().Env = []corev1.EnvVar{{Name: "IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}}}
	}},
	{"missing Secret on a virtual node", "env-source-missing", `"db"`, func(s *scene.Scene) { s.Virtual().Event(2, "MandatorySecretNotFound", `secret "db" not found`) }},
}

const missingTLS = `MountVolume.SetUp failed for volume "tls" : secret "tls" not found`

var startCases = []podCase{
	{"no runtime", "sandbox-create-failed", `no runtime for "kata"`, func(s *scene.Scene) {
		s.Creating().Event(9, "FailedCreatePodSandBox", `Failed to create pod sandbox: rpc error: code = Unknown desc = failed to get sandbox runtime: no runtime for "kata" is configured`)
	}},
	{"CRI-O's network failure, after a mount that mended", "sandbox-network-failed", "no CNI", func(s *scene.Scene) {
		s.Creating().Event(3, "FailedMount", missingTLS).Event(9, "FailedCreatePodSandBox", "Failed to create pod sandbox: rpc error: code = Unknown desc = failed to create pod network sandbox k8s_web: no CNI configuration file")
	}},
	{"pulling after a mount that mended", "image-pulling", "web:1 for 110s", func(s *scene.Scene) {
		s.Creating().Event(3, "FailedMount", missingTLS).Event(10, "Pulling/main", "Pulling image").Condition(corev1.PodReadyToStartContainers, "False", 1, "", "")
	}},
	{"two volumes, and the timeout that they cause", "volume-source-missing,volume-source-missing", `key "app.conf"`, func(s *scene.Scene) {
		s.Creating().Event(100, "FailedMount", missingTLS).
			Event(101, "FailedMount", `MountVolume.SetUp failed for volume "conf" : configmap references non-existent config key: app.conf`).
			Event(110, "FailedMount", "Unable to attach or mount volumes: unmounted volumes=[tls conf]: timed out waiting for the condition")
	}},
	{"attached late, then not mounted", "volume-mount-failed", "wrong fs type", func(s *scene.Scene) {
		s.Creating().Event(10, "FailedAttachVolume", `Multi-Attach error for volume "pv1" Volume is already used by pod(s) old`).
			Event(50, "SuccessfulAttachVolume", `AttachVolume.Attach succeeded for volume "pv1"`).
			Event(60, "FailedMount", `MountVolume.MountDevice failed for volume "pv1" : wrong fs type`)
	}},
	{"an attach that has no event yet", "volume-attach-failed", "csi.example.com", func(s *scene.Scene) {
		s.Claim("data").Creating().AddYAML(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {volumeName: pv1}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: a, creationTimestamp: "2026-03-01T12:00:02Z"},
 spec: {attacher: csi.example.com, nodeName: n1, source: {persistentVolumeName: pv1}}}`)
	}},
	{"a large volume changes hands", "starting", "OnRootMismatch", func(s *scene.Scene) {
		s.Creating().Event(90, "VolumePermissionChangeInProgress", "Setting volume ownership for /x is taking longer than expected")
	}},
	{"a mount failure in other words", "volume-mount-failed", "share is offline", func(s *scene.Scene) {
		s.Creating().Event(90, "FailedMount", "the file share is offline")
	}},
	{"events expired", "unknown", "no events", func(s *scene.Scene) { s.Creating().Now = 7200 }},
	{"an old back-off takes its error from the event", "image-not-found", "manifest unknown", func(s *scene.Scene) {
		s.Waiting("main", "ImagePullBackOff", `Back-off pulling image "x"`).Event(5, "Failed/main", `Failed to pull image "x": reading manifest 1 in x: manifest unknown`)
	}},
	{"an old back-off without the event", "image-pull-failed", "no longer", func(s *scene.Scene) { s.Waiting("main", "ImagePullBackOff", `Back-off pulling image "x"`) }},
	{"RegistryUnavailable", "registry-unavailable", "web:1", func(s *scene.Scene) { s.Waiting("main", "RegistryUnavailable", "image pull failed for x") }},
	{"SignatureValidationFailed", "image-signature-invalid", "web:1", func(s *scene.Scene) { s.Waiting("main", "SignatureValidationFailed", "image pull failed for x") }},
	{"platform", "image-wrong-platform", "n1", func(s *scene.Scene) {
		s.Waiting("main", "ErrImagePull", "rpc error: code = NotFound desc = no match for platform in manifest: not found")
	}},
	{"a pull secret that is missing", "image-pull-unauthorized", "regcred", func(s *scene.Scene) {
		s.Waiting("main", "ErrImagePull", "pull access denied, repository does not exist or may require authorization").
			Event(3, "FailedToRetrieveImagePullSecret", "Unable to retrieve some image pull secrets (regcred)")
	}},
	{"an init container's pull keeps its id", "image-not-found", "setup:1", func(s *scene.Scene) { s.InitContainer("setup", false).Waiting("setup", "ErrImagePull", "x: not found") }},
	{"CRI-O's missing command", "command-not-runnable", "`serve`", func(s *scene.Scene) {
		s.Waiting("main", "CreateContainerError", "container create failed: executable file `serve` not found in $PATH: No such file or directory")
	}},
	{"a mount that the runtime refuses", "container-create-failed", "not a directory", func(s *scene.Scene) {
		s.Looping("StartError", 128).Status("main").LastTerminationState.Terminated.Message = `error during container init: error mounting "/x": not a directory: unknown`
	}},
}

var runCases = []podCase{
	{"slow init container", "init-container-running", "waiting for db", func(s *scene.Scene) {
		s.InitContainer("wait", false).Running("wait", 3).Log("wait", false, "waiting for db\n")
	}},
	{"an init container's OOM keeps its id and its own limit", "oom-killed", "init container load ran out of memory at its limit of 8Mi", func(s *scene.Scene) {
		s.InitContainer("load", false).Ended("load", scene.Run("OOMKilled", 137, 3, 5))
		s.Pod.Spec.InitContainers[0].Resources.Limits = corev1.ResourceList{"memory": resource.MustParse("8Mi")}
	}},
	{"containers behind a failed init container were not lost", "init-container-failed", "code 2", func(s *scene.Scene) {
		s.InitContainer("load", false).Ended("load", scene.Run("Error", 2, 3, 5)).Failed("", "").Ended("main", &corev1.ContainerStateTerminated{Reason: evidence.ReasonStatusUnknown, ExitCode: 137})
	}},
	{"a sidecar's startup probe holds the pod", "startup-probe-failed", "sidecar proxy", func(s *scene.Scene) {
		s.InitContainer("proxy", true).Running("proxy", 3).Event(9, "Unhealthy/proxy", "Startup probe failed: refused").Pod.Spec.InitContainers[0].StartupProbe = httpProbe
	}},
	{"a sidecar that is killed at the end is no cause", "container-crash", "code 4", func(s *scene.Scene) {
		s.InitContainer("proxy", true).Ended("proxy", scene.Run("Error", 137, 3, 40)).Ended("main", scene.Run("Error", 4, 5, 9)).Failed("", "")
	}},
	{"nor before the pod's phase says so", "container-crash", "code 4", func(s *scene.Scene) {
		s.InitContainer("proxy", true).Ready(5).Ended("proxy", scene.Run("Error", 137, 3, 40)).Ended("main", scene.Run("Error", 4, 5, 9))
		s.Condition(corev1.PodReady, "False", 9, "", "").Pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	}},
	{"a proxy outlives the job", "partly-completed", "container main completed 111s ago, and the pod waits for proxy", func(s *scene.Scene) {
		s.Pod.Spec.Containers = append(s.Pod.Spec.Containers, corev1.Container{Name: "proxy"})
		s.Succeeded().Running("proxy", 3).Status("proxy").Ready = true
		s.Pod.Status.Phase = corev1.PodRunning
	}},
	{"exits 0", "container-exits-zero", "Always", func(s *scene.Scene) { s.Looping("Completed", 0) }},
	{"137 under a memory limit is no OOM", "killed-by-signal", "SIGKILL", func(s *scene.Scene) {
		s.Looping("Error", 137).Main().Resources.Limits = corev1.ResourceList{"memory": resource.MustParse("8Mi")}
	}},
	{"segfault", "killed-by-signal", "SIGSEGV", func(s *scene.Scene) { s.Looping("Error", 139) }},
	{"255 is no signal", "container-crash", "255", func(s *scene.Scene) { s.Looping("Error", 255) }},
	{"shell's 127", "command-not-runnable", "serve: not found", func(s *scene.Scene) { s.Looping("Error", 127).Log("main", true, "sh: serve: not found\n") }},
	{"wrong architecture", "command-not-runnable", "exec format error", func(s *scene.Scene) { s.Looping("Error", 1).Log("main", false, "exec /app: exec format error\n") }},
	{"the termination message stands in for the log", "container-crash", "disk full", func(s *scene.Scene) {
		s.Looping("Error", 1).Status("main").LastTerminationState.Terminated.Message = "disk full"
	}},
	{"a liveness kill, whatever the exit code", "liveness-probe-failed", "liveness", func(s *scene.Scene) {
		s.Looping("Error", 2).Event(99, "Killing/main", "Container main failed liveness probe, will be restarted")
	}},
	{"an earlier run's liveness kill", "container-crash", "code 1", func(s *scene.Scene) {
		s.Looping("Error", 1).Event(20, "Killing/main", "Container main failed liveness probe, will be restarted")
	}},
	{"a liveness kill whose event the rate limit froze", "liveness-probe-failed", "x25", func(s *scene.Scene) {
		s.Looping("Error", 137).RepeatedEvent(20, 25, "Killing/main", "Container main failed liveness probe, will be restarted")
	}},
	{"a liveness probe and no events", "unknown", "137", func(s *scene.Scene) { s.Looping("Error", 137).Main().LivenessProbe = httpProbe }},
	{"not ready between two crashes", "container-crash", "boom", func(s *scene.Scene) {
		s.Running("main", 118).Restarted("main", 4, scene.Run("Error", 1, 70, 75)).Log("main", true, "boom\n").Log("main", false, "starting\n").
			Event(119, "Unhealthy/main", "Readiness probe failed: refused").Main().ReadinessProbe = httpProbe
	}},
	{"not ready long after a crash", "readiness-probe-failed", "503", func(s *scene.Scene) {
		s.Running("main", 20).Restarted("main", 1, scene.Run("Error", 1, 5, 9)).Event(30, "Unhealthy/main", "Readiness probe failed: 503").Main().ReadinessProbe = httpProbe
	}},
	{"before the first probe", "starting", "readiness", func(s *scene.Scene) { s.Running("main", 115).Main().ReadinessProbe = httpProbe }},
	{"recovered", "healthy", "recovered after 3 restarts", func(s *scene.Scene) { s.Ready(60).Restarted("main", 3, scene.Run("OOMKilled", 137, 5, 9)) }},
	{"resize under way", "resize-in-progress", "cpu request from 1 to 2", func(s *scene.Scene) {
		s.Ready(2).Condition(corev1.PodResizeInProgress, "True", 100, "", "").Main().Resources.Requests = scene.Cpus("2")
		s.Status("main").Resources = &corev1.ResourceRequirements{Requests: scene.Cpus("1")}
	}},
	{"resize error", "resize-failed", "below usage", func(s *scene.Scene) {
		s.Ready(2).Condition(corev1.PodResizeInProgress, "True", 100, "Error", "limit below usage")
	}},
	{"resize before 1.33", "resize-infeasible", "Infeasible", func(s *scene.Scene) { s.Ready(2).Pod.Status.Resize = "Infeasible" }},
	{"a manifest", "unknown", "manifest", func(s *scene.Scene) { s.Pod.UID, s.Pod.Status = "", corev1.PodStatus{} }},
}

var podCases = [][]podCase{schedulingCases, nodeCases, startCases, runCases, reservationCases}

func TestDiagnose(t *testing.T) {
	for _, group := range podCases {
		for _, c := range group {
			t.Run(c.name, func(t *testing.T) {
				s := scene.New(t)
				c.build(s)
				scene.ExpectFindings(t, s.Diagnose().Findings, c.causes, c.fact)
			})
		}
	}
}

func TestPermanence(t *testing.T) {
	for name, c := range map[string]struct {
		build func(*scene.Scene)
		want  bool
	}{
		"second restart":        {func(s *scene.Scene) { s.Looping("Error", 1) }, false},
		"third restart":         {func(s *scene.Scene) { s.Looping("Error", 1).Status("main").RestartCount = 3 }, true},
		"a first crash in days": {func(s *scene.Scene) { s.Looping("Error", 1).Restarted("main", 5, scene.Run("Error", 1, -86400, 100)) }, false},
		"failed pod":            {func(s *scene.Scene) { s.Failed("", "") }, true},
		"no such image":         {func(s *scene.Scene) { s.Waiting("main", "ErrImagePull", "x: not found") }, true},
		"registry down":         {func(s *scene.Scene) { s.Waiting("main", "ErrImagePull", "503 Service Unavailable") }, false},
		"no Secret yet":         {func(s *scene.Scene) { s.Creating().Event(9, "FailedMount", missingTLS) }, false},
		"no room yet":           {func(s *scene.Scene) { s.Unscheduled("0/1 nodes are available: 1 Insufficient cpu.") }, false},
	} {
		s := scene.New(t)
		c.build(s)
		d := s.Diagnose()
		if _, got := d.Permanent(); got != c.want || d.Verdict != diagnosis.Failing {
			t.Errorf("%s: permanent is %t and the verdict %s", name, got, d.Verdict)
		}
	}
}

func TestSuggestedCommandsKeepNamesAsOneWord(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are quoted for a POSIX shell")
	}
	s := scene.New(t).Looping("Error", 1)
	s.Pod.Name = "a b'; echo $(echo x) `echo y` \"*"
	command := s.Diagnose().Findings[0].Next[0].String()
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `kubectl() { printf %s "$2"; }; `+command).Output()
	if err != nil || string(out) != s.Pod.Name {
		t.Errorf("%s passes %q: %v", command, out, err)
	}
}

func TestPeersFollowTheSnapshot(t *testing.T) {
	withPort := func(s *scene.Scene) *scene.Scene {
		s.Main().Ports = []corev1.ContainerPort{{HostPort: 80}}
		return s
	}
	s := withPort(scene.New(t)).Unscheduled("0/1 nodes are available: 1 node(s) didn't have free ports for the requested pod ports.")
	for _, holder := range []string{"b", "a"} {
		s.Add(withPort(scene.New(t)).Named(holder).Ready(2).Pod)
		scene.ExpectFindings(t, s.Diagnose().Findings, "unschedulable-host-port", "held by shop/"+holder)
	}
}

func TestPodsThatWaitForDifferentThingsAreNotMixedUp(t *testing.T) {
	s := scene.New(t).Unscheduled("0/1 nodes are available: 1 Insufficient cpu.")
	for _, c := range []struct{ cpu, largest string }{{"8", "4"}, {"9", "4"}, {"9", "6"}} {
		if c.largest != "4" {
			s.AddNode("n2", c.largest)
		}
		s.Main().Resources.Requests = scene.Cpus(c.cpu)
		scene.ExpectFindings(t, s.Diagnose().Findings, "unschedulable-resources", c.cpu+" cpu (the largest has "+c.largest)
	}
}

// A cluster that scales down at the end of a run must not take the blame for pods that had left.
func TestGonePodIsJudgedWithItsNodeAsItWas(t *testing.T) {
	for name, c := range map[string]struct {
		nodeFails float64
		want      string
	}{"after the pod left": {90, "healthy"}, "before": {30, "node-not-ready"}} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t).Ready(2)
			s.Node.Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: scene.StampAt(c.nodeFails)}
			s.Snapshot.StartHistory(client.RefOf(s.Pod)).Observe(nil, s.Pod, evidence.ActionDeleted, scene.At(60))
			s.Snapshot.SetAbsent(evidence.NodeKey("n1"), true)
			scene.ExpectFindings(t, s.Diagnose().Findings, c.want, "ready")
		})
	}
}
