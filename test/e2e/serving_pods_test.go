package e2e

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const servedRunning = "Running ready main=Running"

func TestServingPods(t *testing.T) {
	t.Parallel()
	node := serveMockNode(newTerminal(t), "--cpu=4", "--max-backoff=2s")
	for name, run := range map[string]func(*servedNode){
		"init order": servedInitOrder, "restarts": servedRestarts, "deadline": servedDeadline, "admission": servedAdmission,
		"readiness": servedReadiness, "env": servedEnv, "volumes": servedVolumes, "passing fault": servedPassingFault,
		"deletion": servedDeletion, "namesake": servedNamesake, "new image": servedNewImage, "logs": servedLogs,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(node.in(t))
		})
	}
}

func servedInitOrder(n *servedNode) {
	n.createPod("init", "run-for.first: 1s, run-for: 1s", `restartPolicy: Never, containers: [{name: main, image: a}],
		initContainers: [{name: first, image: a}, {name: proxy, image: a, restartPolicy: Always}, {name: last, image: a}]`)
	s := n.awaitPod("init", "Succeeded unready first=Completed:0 proxy=Error:143 last=Completed:0 main=Completed:0").Status
	if s.InitContainerStatuses[1].State.Terminated.StartedAt.Before(&s.InitContainerStatuses[0].State.Terminated.FinishedAt) {
		n.t.Errorf("the second init container did not wait for the first: %+v", s.InitContainerStatuses)
	}
	n.awaitEvents("init", `(?s)Started container first.*Started container proxy.*Started container last.*Started container main.*Stopping container proxy`)

	n.createPod("init-fails", "fail: init-container-failed", "restartPolicy: Never, initContainers: [{name: setup, image: a}]")
	n.awaitPod("init-fails", "Failed unready setup=Error:1 main=PodInitializing")
}

func servedRestarts(n *servedNode) {
	n.createPod("loop", "fail: container-crash, log: boom", "")
	n.createPod("mends", `fail: oom-killed, fail-attempts: "2", run-for: 0s`, "restartPolicy: OnFailure")
	n.createPod("hung", `fail: liveness-probe-failed, fail-attempts: "1"`,
		"containers: [{name: main, image: a, livenessProbe: {tcpSocket: {port: 80}, failureThreshold: 1}}]")
	n.awaitPod("loop", `Running unready main=CrashLoopBackOff\(last Error:1\)x([2-9]|\d\d+)`)
	n.awaitEvents("loop", "^BackOff: Back-off restarting failed container main in pod loop_")
	n.Eventually(`\Aboom\n\z`, "logs", "loop", "--previous")
	n.deletePod("loop", 30)
	n.awaitPod("mends", `Succeeded unready main=Completed:0\(last OOMKilled:137\)x2`)
	n.awaitPod("hung", `Running ready main=Running\(last Error:143\)x1`)
	n.awaitEvents("hung", "^Killing: Container main failed liveness probe, will be restarted$")
}

func servedDeadline(n *servedNode) {
	n.createPod("late", "", "")
	n.awaitPod("late", servedRunning)
	n.patchPod("late", `{"spec":{"activeDeadlineSeconds":1}}`)
	n.awaitPod("late", "Failed/DeadlineExceeded unready main=Error:143")
}

func servedAdmission(n *servedNode) {
	const threeCPUs = "containers: [{name: main, image: a, resources: {requests: {cpu: 3}}}]"
	n.createPod("fits", "", threeCPUs)
	n.awaitPod("fits", servedRunning)
	n.createPod("too-big", "", threeCPUs)
	message := n.awaitPod("too-big", "Failed/OutOfcpu unready").Status.Message
	if !matches(`^Pod was rejected: Node didn't have enough resource: cpu, requested: 3000, used: 3\d00, capacity: 4000$`, message) {
		n.t.Errorf("the rejection says %q", message)
	}
	n.deletePod("fits", 0)
	n.createPod("fits-now", "", threeCPUs)
	n.awaitPod("fits-now", servedRunning)

	n.createPod("astray", "", "nodeSelector: {disk: ssd}")
	n.awaitPod("astray", "Failed/NodeAffinity unready")
	n.createPod("typo", "runfor: 1s", "")
	n.awaitPod("typo", "Failed/ProviderRefused unready")
	n.awaitEvents("typo", regexp.QuoteMeta("metadata.annotations[mock.kubectl-trio.io/runfor]: the mock knows only"))
}

func servedReadiness(n *servedNode) {
	const probed = "containers: [{name: main, image: a, readinessProbe: {httpGet: {port: 80}, periodSeconds: 1}}]"
	n.createPod("sick", "fail: readiness-probe-failed", probed)
	n.createPod("gated", "", probed+", readinessGates: [{conditionType: example.com/open}]")
	n.awaitEvents("sick", "^Unhealthy: Readiness probe failed")
	n.awaitPod("sick", "Running unready main=Running")
	n.deletePod("sick", 30)

	n.Eventually("ReadinessGatesNotReady", "get", "pod", "gated", "-o=jsonpath={.status.conditions[*].reason}")
	n.patchPod("gated", `{"status":{"conditions":[{"type":"example.com/open","status":"True"}]}}`, "status")
	n.awaitPod("gated", servedRunning)
}

func servedEnv(n *servedNode) {
	n.Kubectl("create", "configmap", "env", "--from-literal=COLOR=blue").Exits(0)
	n.createPod("env", "", `containers: [{name: main, image: a, command: [serve], args: ["--at=$(URL)", "$$(URL)", "$(NONE)"],
		resources: {requests: {cpu: 100m}}, envFrom: [{prefix: MY_, configMapRef: {name: env}}], env: [
		{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}},
		{name: PASSWORD, valueFrom: {secretKeyRef: {name: late, key: password}}},
		{name: MAYBE, valueFrom: {secretKeyRef: {name: absent, key: k, optional: true}}},
		{name: MILLIS, valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: 1m}}},
		{name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}},
		{name: URL, value: "$(MY_COLOR)://$(IP)"}]}]`)
	waiting := n.awaitPod("env", "Pending unready main=CreateContainerConfigError").Status.ContainerStatuses[0].State.Waiting
	servedEqual(n.t, "the message", waiting.Message, `secret "late" not found`)
	n.createSecret("late", map[string]string{"password": "$(IP) stays"})
	ip := n.awaitPod("env", servedRunning).Status.PodIP
	n.Kubectl("exec", "env", "--", "env").Exits(0).Prints("^KUBERNETES_SERVICE_HOST=.").
		Prints(regexp.QuoteMeta("MY_COLOR=blue\nIP=" + ip + "\nPASSWORD=$(IP) stays\nMILLIS=100\nCPUS=4\nURL=blue://" + ip + "\n"))
	servedEqual(n.t, "the command", n.Kubectl("exec", "env", "--", "ps").Stdout, "serve --at=blue://"+ip+" $(URL) $(NONE)\n")
}

func servedVolumes(n *servedNode) {
	n.createPod("files", "", `containers: [{name: main, image: a, volumeMounts: [{name: all, mountPath: /in}]}],
		volumes: [{name: all, projected: {sources: [{secret: {name: files, items: [{key: k, path: deep/k}]}},
		{downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}]}}]`)
	n.awaitEvents("files", `^FailedMount: MountVolume.SetUp failed for volume "all" : secret "files" not found$`)
	n.createSecret("files", map[string]string{"k": "content;"})
	n.awaitPod("files", servedRunning)
	n.patchPod("files", `{"metadata":{"labels":{"team":"ml"}}}`)
	n.Eventually(`\Acontent;team="ml"\z`, "exec", "files", "--", "cat", "/in/deep/k", "/in/labels")
}

func servedPassingFault(n *servedNode) {
	n.createPod("flaky", "fail: backend-fault, run-for: 0s", "restartPolicy: Never")
	n.awaitPod("flaky", "Succeeded unready main=Completed:0")
	n.awaitEvents("flaky", "^BackendFault: .* dropped the request")
}

func servedDeletion(n *servedNode) {
	n.createPod("slow", "stop-delay: 1h", "")
	n.awaitPod("slow", servedRunning)
	n.patchPod("slow", `{"metadata":{"finalizers":["example.com/hold"]}}`)
	n.deletePod("slow", 3600)
	n.awaitEvents("slow", "^Killing: Stopping container main$")
	n.awaitPod("slow", servedRunning)
	// A second deletion shortens the grace period, and the pod does not end as a success.
	n.deletePod("slow", 1)
	n.awaitPod("slow", "Failed unready main=Error:137")
	n.patchPod("slow", `{"metadata":{"finalizers":null}}`)
	n.awaitPod("slow", "gone")

	n.createPod("pulling", "fail: image-pulling", "")
	n.awaitEvents("pulling", "^Pulling: ")
	n.deletePod("pulling", 3600)
	n.awaitPod("pulling", "gone")
}

func servedNamesake(n *servedNode) {
	n.createPod("twin", "log: old, stop-delay: 1h", "")
	old := n.awaitPod("twin", servedRunning)
	n.deletePod("twin", 0)
	n.createPod("twin", "log: new", "")
	if fresh := n.awaitPod("twin", servedRunning); fresh.Status.PodIP == old.Status.PodIP {
		n.t.Errorf("both pods have the address %s", old.Status.PodIP)
	}
	n.Kubectl("logs", "twin").Exits(0).Prints(`\Anew\n\z`)
}

func servedNewImage(n *servedNode) {
	n.createPod("update", "", "")
	n.awaitPod("update", servedRunning)
	n.patchPod("update", `{"spec":{"containers":[{"name":"main","image":"app:2"}]}}`)
	pod := n.awaitPod("update", `Running ready main=Running\(last Error:143\)x1`)
	servedEqual(n.t, "the image", pod.Status.ContainerStatuses[0].Image, "app:2")
}

func servedLogs(n *servedNode) {
	n.createPod("chatty", `log: "one\ntwo\nthree", log-interval: 1s, run-for: 3s`, "restartPolicy: Never")
	n.createPod("queued", "fail: backend-refused", "")
	n.awaitPod("chatty", "(Running|Succeeded) .*")
	n.Kubectl("logs", "-f", "chatty").Exits(0).Prints(`\Aone\ntwo\nthree\n\z`)
	for want, opts := range map[string]corev1.PodLogOptions{
		`\Atwo\nthree\n\z`: {TailLines: new(int64(2))}, `\A\z`: {TailLines: new(int64(0))}, `\Aone\nt\z`: {LimitBytes: new(int64(5))},
		`\A\d{4}-\S+Z three\n\z`: {TailLines: new(int64(1)), Timestamps: true},
	} {
		got, err := n.core().Pods(n.Namespace).GetLogs("chatty", &opts).DoRaw(n.t.Context())
		if err != nil || !matches(want, string(got)) {
			n.t.Errorf("the log is %q, %v; want %s", got, err, want)
		}
	}
	n.Kubectl("logs", "chatty", "--previous").Exits(1).Says(`previous terminated container "main" in pod "chatty" not found`)
	n.awaitPod("queued", "Pending unready main=BackendRefused")
	n.Kubectl("logs", "queued").Exits(1).Says("is waiting to start: BackendRefused: the mock backend has no room")
}

// Each failure of the mock is named after the cause that it is to be diagnosed as.
func TestServingFailuresAreDiagnosed(t *testing.T) {
	t.Parallel()
	n := serveMockNode(newTerminal(t))
	probed := func(field string) string { return "containers: [{name: main, image: a, " + field + "}]" }
	specs := map[string]string{
		"liveness-probe-failed":  probed("livenessProbe: {tcpSocket: {port: 1}, failureThreshold: 1}"),
		"startup-probe-failed":   probed("startupProbe: {tcpSocket: {port: 1}, failureThreshold: 1}"),
		"post-start-hook-failed": probed("lifecycle: {postStart: {exec: {command: [x]}}}"),
		"init-container-failed":  "initContainers: [{name: setup, image: a}]",
		"init-container-running": "initContainers: [{name: setup, image: a}]",
		"sidecar-failed":         "initContainers: [{name: proxy, image: a, restartPolicy: Always}]",
		"container-lost":         "restartPolicy: Never",
	}
	for cause := range strings.FieldsSeq(`image-not-found image-pull-unauthorized image-pull-rate-limited registry-unavailable
		image-pulling sandbox-create-failed sandbox-network-failed backend-refused command-not-runnable container-crash
		container-exits-zero oom-killed killed-by-signal readiness-probe-failed`) {
		specs[cause] = ""
	}
	for cause, spec := range specs {
		n.createPod(cause, "fail: "+cause, spec)
	}
	var last result
	if poll(func() bool {
		last = n.Kubectl("vk", "pod", "why", "--all", "-o=json")
		var list struct {
			Items []struct {
				Metadata metav1.ObjectMeta
				Findings []struct{ Cause string }
			}
		}
		must(t, json.Unmarshal([]byte(last.Stdout), &list))
		for _, pod := range list.Items {
			if len(pod.Findings) == 1 && pod.Findings[0].Cause == pod.Metadata.Name {
				delete(specs, pod.Metadata.Name)
			}
		}
		return len(specs) == 0
	}) != nil {
		t.Fatalf("never diagnosed: %v\n%s", specs, n.Kubectl("vk", "pod", "why", "--all"))
	}
}

func TestServingRefusesByField(t *testing.T) {
	t.Parallel()
	n := serveMockNode(newTerminal(t), "--mock-bare")
	n.createPod("plain", "", "")
	n.createPod("volume", "", "volumes: [{name: data, emptyDir: {}}]")
	n.Apply(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {
  metadata: {labels: {app: web}}, spec: {nodeName: ` + n.name + `, containers: [{name: main, image: a, workingDir: /srv}]}}}}`)

	n.awaitPod("plain", servedRunning)
	n.awaitEvents("plain", `^ServiceAccountTokenSkipped: Provider mock has no volumes, .* spec.volumes\[kube-api-access-`)
	n.Kubectl("exec", "plain", "--", "true").Exits(1).Says("provider mock has no exec")
	n.awaitPod("volume", "Failed/ProviderRefused unready")
	n.awaitEvents("volume", `^ProviderRefused: provider mock cannot run spec.volumes\[data\]: it does not support volumes$`)
	// One pod that waits, and not a stream of failed ones.
	n.Eventually(`\APending .*spec.containers\[main\].workingDir: [^;]*;\z`,
		"get", "pods", "-l=app=web", "-o=jsonpath={range .items[*]}{.status.phase} {.status.message};{end}")
}
