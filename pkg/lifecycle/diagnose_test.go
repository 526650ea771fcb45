package lifecycle

import (
	"os/exec"
	"runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

type podCase struct {
	name, causes, fact string
	build              func(*scene)
}

const preemptionTail = ". preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling."

var (
	controlPlane = taint("node-role.kubernetes.io/control-plane", "")
	httpProbe    = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz"}}}
)

var schedulingCases = []podCase{
	{"just created", "awaiting-scheduler", "default-scheduler", func(s *scene) { s.unscheduled("").now = 2 }},
	{"default scheduler down", "no-scheduler", "default-scheduler", func(s *scene) { s.unscheduled("") }},
	{"cordon", "unschedulable-cordon", "n1", func(s *scene) {
		s.unscheduled("0/1 nodes are available: 1 node(s) were unschedulable" + preemptionTail)
		s.node.Spec.Unschedulable, s.node.Spec.Taints = true, []corev1.Taint{taint(corev1.TaintNodeUnschedulable, "")}
	}},
	{"the control plane's taint is not why full workers are full", "unschedulable-resources", "other pods have reserved it", func(s *scene) {
		s.unscheduled("0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s)"+preemptionTail).addNode("cp", "64", controlPlane)
		s.main().Resources.Requests = cpus("3")
	}},
	{"nor why they are too small", "unschedulable-resources", "the largest has 4", func(s *scene) {
		s.unscheduled("0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s).").addNode("cp", "64", controlPlane)
		s.main().Resources.Requests = cpus("8")
	}},
	{"only tainted nodes have the device", "unschedulable-taint", "gpu=yes:NoSchedule", func(s *scene) {
		s.unscheduled("0/2 nodes are available: 1 Insufficient example.com/gpu, 1 node(s) had untolerated taint(s).")
		s.addNode("g1", "4", taint("gpu", "yes")).Status.Allocatable["example.com/gpu"] = resource.MustParse("1")
		s.main().Resources.Requests = corev1.ResourceList{"example.com/gpu": resource.MustParse("1")}
	}},
	{"the selected node is tainted", "unschedulable-taint", "team=ml:NoSchedule is on m1", func(s *scene) {
		s.unscheduled("0/3 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 2 node(s) had untolerated taint(s).")
		s.addNode("cp", "4", controlPlane)
		s.addNode("m1", "4", taint("team", "ml")).Labels["pool"] = "ml"
		s.pod.Spec.NodeSelector = map[string]string{"pool": "ml"}
	}},
	{"no node is selected, tainted or not", "unschedulable-node-affinity", "zone In (a, b)", func(s *scene) {
		s.unscheduled("0/2 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 1 node(s) had untolerated taint(s).").addNode("cp", "4", controlPlane)
		s.node.Labels = map[string]string{"os": "linux", "zone": "c"}
		s.pod.Spec.NodeSelector = map[string]string{"os": "linux"}
		s.pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "zone", Operator: "In", Values: []string{"a", "b"}}}}}}}}
	}},
	{"a taint named by 1.29, with no nodes at hand", "unschedulable-taint", "taint dedicated=db", func(s *scene) {
		s.unscheduled("0/1 nodes are available: 1 node(s) had untolerated taint {dedicated: db}" + preemptionTail).evidence = Snapshot{}
	}},
	{"pod slots", "unschedulable-resources", "pod slot", func(s *scene) { s.unscheduled("0/1 nodes are available: 1 Too many pods.") }},
	{"spread", "unschedulable-topology-spread", "maxSkew 1 over zone", func(s *scene) {
		s.unscheduled("0/1 nodes are available: 1 node(s) didn't match pod topology spread constraints (missing required label).")
		s.pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: "zone", WhenUnsatisfiable: corev1.DoNotSchedule}}
	}},
	{"affinity to a pod that is not there", "unschedulable-pod-affinity", "matching app=db", func(s *scene) {
		s.unscheduled("0/1 nodes are available: 1 node(s) didn't match pod affinity rules.")
		s.pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{TopologyKey: "zone", LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}}}}}
	}},
	{"volume in another zone", "unschedulable-volume", "claim data", func(s *scene) {
		s.claim("data").unscheduled("0/1 nodes are available: 1 node(s) didn't match PersistentVolume's node affinity.")
	}},
	{"device claim", "unschedulable-device-claim", "cannot allocate", func(s *scene) {
		s.unscheduled("0/1 nodes are available: 1 cannot allocate all claims. still not schedulable" + preemptionTail)
	}},
	{"no nodes", "unschedulable-no-nodes", "no nodes", func(s *scene) { s.unscheduled("no nodes available to schedule pods") }},
	{"another scheduler's words", "unschedulable-other", "pod group is not ready", func(s *scene) { s.unscheduled("pod group is not ready, 3 minAvailable") }},
	{"preemption", "waiting-for-preemption", "batch/low is terminating", func(s *scene) {
		victim := newScene(s.t).ready(2).deleted(100, 300).pod
		victim.Namespace, victim.Name = "batch", "low"
		s.add(victim).unscheduled("0/1 nodes are available: 1 Insufficient memory.").pod.Status.NominatedNodeName = "n1"
	}},
	{"a claim that waits for its provisioner in silence", "pvc-unbound", "ebs.example.com", func(s *scene) {
		s.claim("data").unscheduled("").addYAML(pendingClaim).eventAbout(corev1.ObjectReference{Kind: "PersistentVolumeClaim", Namespace: "shop", Name: "data"},
			5, 1, "ExternalProvisioning", "Waiting for a volume to be created by the external provisioner 'ebs.example.com'")
	}},
	{"a claim that waits because the pod does not fit", "unschedulable-resources", "Insufficient cpu", func(s *scene) {
		s.claim("data").unscheduled("0/1 nodes are available: 1 Insufficient cpu.").addYAML(pendingClaim)
	}},
}

const pendingClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, status: {phase: Pending}}`

var nodeCases = []podCase{
	{"node affinity at admission", "admission-node-affinity", "disk=ssd", func(s *scene) {
		s.failed("NodeAffinity", "Pod was rejected: Predicate NodeAffinity failed").pod.Spec.NodeSelector = map[string]string{"disk": "ssd"}
	}},
	{"other admission", "admission-other", "TopologyAffinityError", func(s *scene) {
		s.failed("TopologyAffinityError", "Pod was rejected: Resources cannot be allocated with Topology locality")
	}},
	{"evicted but exited 0", "evicted-storage-limit", `"cache"`, func(s *scene) {
		s.succeeded().event(8, "Evicted", `Usage of EmptyDir volume "cache" exceeds the limit "1Mi". `)
	}},
	{"evicted for a condition", "evicted-node-pressure", "DiskPressure", func(s *scene) {
		s.failed("Evicted", "The node had condition: [DiskPressure]. ").condition(corev1.DisruptionTarget, "True", 9, "TerminationByKubelet", "")
	}},
	{"shutdown", "node-shutdown", "n1", func(s *scene) {
		s.failed("Terminated", "Pod was terminated in response to imminent node shutdown.").ended("main", run("Error", 137, 5, 9))
	}},
	{"exited 0 at a shutdown", "node-shutdown", "TerminationByKubelet: Pod was terminated", func(s *scene) {
		s.succeeded().condition(corev1.DisruptionTarget, "True", 9, "TerminationByKubelet", "Pod was terminated in response to imminent node shutdown.")
	}},
	{"kubelet preemption", "preempted", "critical", func(s *scene) { s.failed("Preempting", "Preempted in order to admit critical pod") }},
	{"newly bound to a dead node", "node-not-ready", "Ready=False", func(s *scene) { s.node.Status.Conditions[0].Status = corev1.ConditionFalse }},
	{"a pod that ended before its node died", "succeeded", "Completed", func(s *scene) { s.succeeded().node.Status.Conditions[0].Status = corev1.ConditionUnknown }},
	{"node gone", "node-gone", "n9", func(s *scene) {
		s.pod.Spec.NodeName = "n9"
		set(&s.evidence.absent, objectKey{kind: "Node", name: "n9"}, true)
	}},
	{"a ready pod whose node was removed", "node-gone", "n9", func(s *scene) {
		s.ready(2).pod.Spec.NodeName = "n9"
		set(&s.evidence.absent, objectKey{kind: "Node", name: "n9"}, true)
	}},
	{"failed by the garbage collector", "node-gone", "node no longer exists", func(s *scene) {
		s.ready(2).failed("", "").condition(corev1.DisruptionTarget, "True", 100, "DeletionByPodGC", "PodGC: node no longer exists")
	}},
	{"never picked up", "not-started-by-node", "n1", func(*scene) {}},
	{"just bound", "starting", "n1", func(s *scene) { s.now = 2 }},
	{"unmount hangs", "terminating-volume", "claim data", func(s *scene) { s.claim("data").succeeded().deleted(10, 30) }},
	{"a pull blocks the deletion", "terminating-stuck-on-node", "image pull that hangs", func(s *scene) {
		s.creating().event(2, "Pulling/main", `Pulling image "x"`).deleted(10, 30)
	}},
	{"a finalizer does not matter while the grace period runs", "terminating-grace-period", "300s", func(s *scene) {
		s.ready(2).deleted(100, 300).pod.Finalizers = []string{"example.com/x"}
	}},
	{"preempted and then stuck", "preempted,terminating-node-unreachable", "overdue", func(s *scene) {
		s.ready(2).deleted(10, 30).condition(corev1.DisruptionTarget, "True", 10, "PreemptionByScheduler", "").node.Status.Conditions[0].Status = corev1.ConditionUnknown
	}},
	{"static pod that will not stop", "static-pod-predecessor", "stopping for 60s", func(s *scene) {
		s.mirror("old").ready(2).event(60, "Killing/main", "Stopping container main")
	}},
	{"static pod behind its predecessor", "static-pod-predecessor", "cannot start", func(s *scene) {
		s.mirror("old").event(60, "Killing/main", "Stopping container main").mirror("new")
	}},
	{"static pod whose predecessor is gone", "healthy", "mirror", func(s *scene) {
		s.mirror("old").event(60, "Killing/main", "Stopping container main").mirror("new").ready(50)
	}},
	{"a static pod's events carry its hash", "hostpath-type-mismatch", "/etc/x", func(s *scene) {
		s.mirror("h").creating().event(60, "FailedMount", `MountVolume.SetUp failed for volume "x" : hostPath type check failed: /etc/x is not a directory`)
	}},
	{"provider failed", "provider-failed", "quota reached", func(s *scene) { s.virtual().failed("ProviderFailed", "quota reached") }},
	{"provider lost it", "provider-lost-pod", "not found", func(s *scene) {
		s.virtual().failed("NotFound", "The pod status was not found and may have been deleted from the provider")
	}},
	{"provider refused it", "provider-refused", "spec.volumes", func(s *scene) {
		s.virtual().failed("ProviderRefused", "Pod was rejected: provider nomad cannot run spec.volumes: no volumes")
	}},
	{"backend full", "backend-refused", "memory exhausted", func(s *scene) { s.virtual().waiting("main", "BackendRefused", "memory exhausted") }},
	{"backend fault", "backend-fault", "502", func(s *scene) {
		s.virtual().waiting("main", "CreateContainerError", "HTTP 502").event(9, "BackendFault/main", "HTTP 502")
	}},
	{"pod IP on a virtual node", "provider-unsupported-field", "status.podIP", func(s *scene) {
		s.virtual().main().Env = []corev1.EnvVar{{Name: "IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}}}
	}},
	{"missing Secret on a virtual node", "env-source-missing", `"db"`, func(s *scene) { s.virtual().event(2, "MandatorySecretNotFound", `secret "db" not found`) }},
}

func (s *scene) mirror(hash string) *scene {
	s.pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: hash, configHashAnnotation: hash}
	return s
}

const missingTLS = `MountVolume.SetUp failed for volume "tls" : secret "tls" not found`

var startCases = []podCase{
	{"no runtime", "sandbox-create-failed", `no runtime for "kata"`, func(s *scene) {
		s.creating().event(9, "FailedCreatePodSandBox", `Failed to create pod sandbox: rpc error: code = Unknown desc = failed to get sandbox runtime: no runtime for "kata" is configured`)
	}},
	{"CRI-O's network failure, after a mount that mended", "sandbox-network-failed", "no CNI", func(s *scene) {
		s.creating().event(3, "FailedMount", missingTLS).event(9, "FailedCreatePodSandBox", "Failed to create pod sandbox: rpc error: code = Unknown desc = failed to create pod network sandbox k8s_web: no CNI configuration file")
	}},
	{"pulling after a mount that mended", "image-pulling", "web:1 for 110s", func(s *scene) {
		s.creating().event(3, "FailedMount", missingTLS).event(10, "Pulling/main", "Pulling image").condition(corev1.PodReadyToStartContainers, "False", 1, "", "")
	}},
	{"two volumes, and the timeout that they cause", "volume-source-missing,volume-source-missing", `key "app.conf"`, func(s *scene) {
		s.creating().event(100, "FailedMount", missingTLS).
			event(101, "FailedMount", `MountVolume.SetUp failed for volume "conf" : configmap references non-existent config key: app.conf`).
			event(110, "FailedMount", "Unable to attach or mount volumes: unmounted volumes=[tls conf]: timed out waiting for the condition")
	}},
	{"attached late, then not mounted", "volume-mount-failed", "wrong fs type", func(s *scene) {
		s.creating().event(10, "FailedAttachVolume", `Multi-Attach error for volume "pv1" Volume is already used by pod(s) old`).
			event(50, "SuccessfulAttachVolume", `AttachVolume.Attach succeeded for volume "pv1"`).
			event(60, "FailedMount", `MountVolume.MountDevice failed for volume "pv1" : wrong fs type`)
	}},
	{"an attach that has no event yet", "volume-attach-failed", "csi.example.com", func(s *scene) {
		s.claim("data").creating().addYAML(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {volumeName: pv1}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: a, creationTimestamp: "2026-03-01T12:00:02Z"},
 spec: {attacher: csi.example.com, nodeName: n1, source: {persistentVolumeName: pv1}}}`)
	}},
	{"a large volume changes hands", "starting", "OnRootMismatch", func(s *scene) {
		s.creating().event(90, "VolumePermissionChangeInProgress", "Setting volume ownership for /x is taking longer than expected")
	}},
	{"a mount failure in other words", "volume-mount-failed", "share is offline", func(s *scene) {
		s.creating().event(90, "FailedMount", "the file share is offline")
	}},
	{"events expired", "unknown", "no events", func(s *scene) { s.creating().now = 7200 }},
	{"an old back-off takes its error from the event", "image-not-found", "manifest unknown", func(s *scene) {
		s.waiting("main", "ImagePullBackOff", `Back-off pulling image "x"`).event(5, "Failed/main", `Failed to pull image "x": reading manifest 1 in x: manifest unknown`)
	}},
	{"an old back-off without the event", "image-pull-failed", "no longer", func(s *scene) { s.waiting("main", "ImagePullBackOff", `Back-off pulling image "x"`) }},
	{"RegistryUnavailable", "registry-unavailable", "web:1", func(s *scene) { s.waiting("main", "RegistryUnavailable", "image pull failed for x") }},
	{"SignatureValidationFailed", "image-signature-invalid", "web:1", func(s *scene) { s.waiting("main", "SignatureValidationFailed", "image pull failed for x") }},
	{"platform", "image-wrong-platform", "n1", func(s *scene) {
		s.waiting("main", "ErrImagePull", "rpc error: code = NotFound desc = no match for platform in manifest: not found")
	}},
	{"a pull secret that is missing", "image-pull-unauthorized", "regcred", func(s *scene) {
		s.waiting("main", "ErrImagePull", "pull access denied, repository does not exist or may require authorization").
			event(3, "FailedToRetrieveImagePullSecret", "Unable to retrieve some image pull secrets (regcred)")
	}},
	{"an init container's pull keeps its id", "image-not-found", "setup:1", func(s *scene) { s.initContainer("setup", false).waiting("setup", "ErrImagePull", "x: not found") }},
	{"CRI-O's missing command", "command-not-runnable", "`serve`", func(s *scene) {
		s.waiting("main", "CreateContainerError", "container create failed: executable file `serve` not found in $PATH: No such file or directory")
	}},
	{"a mount that the runtime refuses", "container-create-failed", "not a directory", func(s *scene) {
		s.looping("StartError", 128).status("main").LastTerminationState.Terminated.Message = `error during container init: error mounting "/x": not a directory: unknown`
	}},
}

var runCases = []podCase{
	{"slow init container", "init-container-running", "waiting for db", func(s *scene) {
		s.initContainer("wait", false).running("wait", 3).log("wait", false, "waiting for db\n")
	}},
	{"an init container's OOM keeps its id and its own limit", "oom-killed", "init container load ran out of memory at its limit of 8Mi", func(s *scene) {
		s.initContainer("load", false).ended("load", run("OOMKilled", 137, 3, 5))
		s.pod.Spec.InitContainers[0].Resources.Limits = corev1.ResourceList{"memory": resource.MustParse("8Mi")}
	}},
	{"containers behind a failed init container were not lost", "init-container-failed", "code 2", func(s *scene) {
		s.initContainer("load", false).ended("load", run("Error", 2, 3, 5)).failed("", "").ended("main", &corev1.ContainerStateTerminated{Reason: reasonStatusUnknown, ExitCode: 137})
	}},
	{"a sidecar's startup probe holds the pod", "startup-probe-failed", "sidecar proxy", func(s *scene) {
		s.initContainer("proxy", true).running("proxy", 3).event(9, "Unhealthy/proxy", "Startup probe failed: refused").pod.Spec.InitContainers[0].StartupProbe = httpProbe
	}},
	{"a sidecar that is killed at the end is no cause", "container-crash", "code 4", func(s *scene) {
		s.initContainer("proxy", true).ended("proxy", run("Error", 137, 3, 40)).ended("main", run("Error", 4, 5, 9)).failed("", "")
	}},
	{"nor before the pod's phase says so", "container-crash", "code 4", func(s *scene) {
		s.initContainer("proxy", true).ready(5).ended("proxy", run("Error", 137, 3, 40)).ended("main", run("Error", 4, 5, 9))
		s.condition(corev1.PodReady, "False", 9, "", "").pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	}},
	{"a proxy outlives the job", "partly-completed", "container main completed 111s ago, and the pod waits for proxy", func(s *scene) {
		s.pod.Spec.Containers = append(s.pod.Spec.Containers, corev1.Container{Name: "proxy"})
		s.succeeded().running("proxy", 3).status("proxy").Ready = true
		s.pod.Status.Phase = corev1.PodRunning
	}},
	{"exits 0", "container-exits-zero", "Always", func(s *scene) { s.looping("Completed", 0) }},
	{"137 under a memory limit is no OOM", "killed-by-signal", "SIGKILL", func(s *scene) {
		s.looping("Error", 137).main().Resources.Limits = corev1.ResourceList{"memory": resource.MustParse("8Mi")}
	}},
	{"segfault", "killed-by-signal", "SIGSEGV", func(s *scene) { s.looping("Error", 139) }},
	{"255 is no signal", "container-crash", "255", func(s *scene) { s.looping("Error", 255) }},
	{"shell's 127", "command-not-runnable", "serve: not found", func(s *scene) { s.looping("Error", 127).log("main", true, "sh: serve: not found\n") }},
	{"wrong architecture", "command-not-runnable", "exec format error", func(s *scene) { s.looping("Error", 1).log("main", false, "exec /app: exec format error\n") }},
	{"the termination message stands in for the log", "container-crash", "disk full", func(s *scene) {
		s.looping("Error", 1).status("main").LastTerminationState.Terminated.Message = "disk full"
	}},
	{"a liveness kill, whatever the exit code", "liveness-probe-failed", "liveness", func(s *scene) {
		s.looping("Error", 2).event(99, "Killing/main", "Container main failed liveness probe, will be restarted")
	}},
	{"an earlier run's liveness kill", "container-crash", "code 1", func(s *scene) {
		s.looping("Error", 1).event(20, "Killing/main", "Container main failed liveness probe, will be restarted")
	}},
	{"a liveness kill whose event the rate limit froze", "liveness-probe-failed", "x25", func(s *scene) {
		s.looping("Error", 137).repeatedEvent(20, 25, "Killing/main", "Container main failed liveness probe, will be restarted")
	}},
	{"a liveness probe and no events", "unknown", "137", func(s *scene) { s.looping("Error", 137).main().LivenessProbe = httpProbe }},
	{"not ready between two crashes", "container-crash", "boom", func(s *scene) {
		s.running("main", 118).restarted("main", 4, run("Error", 1, 70, 75)).log("main", true, "boom\n").log("main", false, "starting\n").
			event(119, "Unhealthy/main", "Readiness probe failed: refused").main().ReadinessProbe = httpProbe
	}},
	{"not ready long after a crash", "readiness-probe-failed", "503", func(s *scene) {
		s.running("main", 20).restarted("main", 1, run("Error", 1, 5, 9)).event(30, "Unhealthy/main", "Readiness probe failed: 503").main().ReadinessProbe = httpProbe
	}},
	{"before the first probe", "starting", "readiness", func(s *scene) { s.running("main", 115).main().ReadinessProbe = httpProbe }},
	{"recovered", "healthy", "recovered after 3 restarts", func(s *scene) { s.ready(60).restarted("main", 3, run("OOMKilled", 137, 5, 9)) }},
	{"resize under way", "resize-in-progress", "cpu request from 1 to 2", func(s *scene) {
		s.ready(2).condition(corev1.PodResizeInProgress, "True", 100, "", "").main().Resources.Requests = cpus("2")
		s.status("main").Resources = &corev1.ResourceRequirements{Requests: cpus("1")}
	}},
	{"resize error", "resize-failed", "below usage", func(s *scene) {
		s.ready(2).condition(corev1.PodResizeInProgress, "True", 100, "Error", "limit below usage")
	}},
	{"resize before 1.33", "resize-infeasible", "Infeasible", func(s *scene) { s.ready(2).pod.Status.Resize = "Infeasible" }},
	{"a manifest", "unknown", "manifest", func(s *scene) { s.pod.UID, s.pod.Status = "", corev1.PodStatus{} }},
}

var podCases = [][]podCase{schedulingCases, nodeCases, startCases, runCases, reservationCases}

func TestDiagnose(t *testing.T) {
	for _, group := range podCases {
		for _, c := range group {
			t.Run(c.name, func(t *testing.T) {
				s := newScene(t)
				c.build(s)
				expectFindings(t, s.diagnose().Findings, c.causes, c.fact)
			})
		}
	}
}

func TestClassifyPull(t *testing.T) {
	for _, c := range []struct {
		image, message string
		want           diagnosis.Cause
	}{
		{"r.example:429/a:503", `failed to resolve reference "r.example:429/a:503": r.example:429/a:503: not found`, CauseImageNotFound},
		{"unauthorized", `failed to resolve reference "docker.io/library/unauthorized:latest": docker.io/library/unauthorized:latest: not found`, CauseImageNotFound},
		{"a", "initializing source docker://a:1: reading manifest 1 in r.example/a: manifest unknown", CauseImageNotFound},
		{"a", "reading manifest 1 in docker.io/library/a: requested access to the resource is denied", CauseImagePullUnauthorized},
		{"a", `[rpc error: code = NotFound desc = failed to resolve reference "r.example/a:1": r.example/a:1: not found, failed to authorize: 401 Unauthorized]`, CauseImageNotFound},
		{"a", "unable to retrieve auth token: invalid username/password", CauseImagePullUnauthorized},
		{"a", "failed to authorize: failed to fetch anonymous token: unexpected status: 403 Forbidden", CauseImagePullUnauthorized},
		{"a", "failed to authorize: failed to fetch oauth token: unexpected status: 503 Service Unavailable", CauseRegistryUnavailable},
		{"a", "toomanyrequests: You have reached your unauthenticated pull rate limit", CauseImagePullRateLimited},
		{"a", `pinging container registry r.example: Get "https://r.example/v2/": dial tcp: lookup r.example: no such host`, CauseRegistryUnavailable},
		{"a", "Source image rejected: A signature was required, but no signature exists", CauseImageSignatureInvalid},
		{"a", "tls: failed to verify certificate: x509: certificate signed by unknown authority", CauseImagePullFailed},
		{"a", "write /var/lib/containerd/x: no space left on device", CauseImagePullFailed},
	} {
		if got := classifyPull(c.image, c.message); got != c.want {
			t.Errorf("%s: got %s, want %s", c.message, got, c.want)
		}
	}
}

func TestPermanence(t *testing.T) {
	for name, c := range map[string]struct {
		build func(*scene)
		want  bool
	}{
		"second restart":        {func(s *scene) { s.looping("Error", 1) }, false},
		"third restart":         {func(s *scene) { s.looping("Error", 1).status("main").RestartCount = 3 }, true},
		"a first crash in days": {func(s *scene) { s.looping("Error", 1).restarted("main", 5, run("Error", 1, -86400, 100)) }, false},
		"failed pod":            {func(s *scene) { s.failed("", "") }, true},
		"no such image":         {func(s *scene) { s.waiting("main", "ErrImagePull", "x: not found") }, true},
		"registry down":         {func(s *scene) { s.waiting("main", "ErrImagePull", "503 Service Unavailable") }, false},
		"no Secret yet":         {func(s *scene) { s.creating().event(9, "FailedMount", missingTLS) }, false},
		"no room yet":           {func(s *scene) { s.unscheduled("0/1 nodes are available: 1 Insufficient cpu.") }, false},
	} {
		s := newScene(t)
		c.build(s)
		d := s.diagnose()
		if _, got := d.Permanent(); got != c.want || d.Verdict != diagnosis.Failing {
			t.Errorf("%s: permanent is %t and the verdict %s", name, got, d.Verdict)
		}
	}
}

func TestSuggestedCommandsKeepNamesAsOneWord(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are quoted for a POSIX shell")
	}
	s := newScene(t).looping("Error", 1)
	s.pod.Name = "a b'; echo $(echo x) `echo y` \"*"
	command := s.diagnose().Findings[0].Next[0].String()
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `kubectl() { printf %s "$2"; }; `+command).Output()
	if err != nil || string(out) != s.pod.Name {
		t.Errorf("%s passes %q: %v", command, out, err)
	}
}
