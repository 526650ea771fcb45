package containers_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

var httpProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz"}}}

var cases = []scene.Case{
	scene.Expect("an abort with its reason", "killed-by-signal", "SIGABRT (exit code 134), and Kubernetes reports no reason; its log says: FATAL ERROR", func(s *scene.Scene) {
		s.Looping("Error", 134).Log("main", true, "FATAL ERROR: JavaScript heap out of memory\n")
	}),
	scene.Expect("127 as a program's own code", "container-crash", "code 127: ERROR the licence", func(s *scene.Scene) {
		s.Looping("Error", 127).Log("main", true, "ERROR the licence has expired\n")
	}),
	scene.Expect("a program that the node lacks", "container-create-failed", `"crun"`, func(s *scene.Scene) {
		s.Waiting("main", "RunContainerError", `unable to retrieve OCI runtime error (no log): exec: "crun": executable file not found in $PATH`)
	}),
	scene.Expect("an old runc's missing loader", "command-not-runnable", "no such file", func(s *scene.Scene) {
		s.Looping("Error", 1).Log("main", true, "standard_init_linux.go:228: exec user process caused: no such file or directory\n")
	}),
	scene.Expect("kubectl's error is no log", "container-crash", "code 1: disk full", func(s *scene.Scene) {
		s.Looping("Error", 1).Log("main", true, `Error from server (BadRequest): previous terminated container "main" in pod "web" not found`).
			Log("main", false, "10%\r20%\r\ndisk full\n")
	}),
	scene.Expect("not ready, and the log says why", "readiness-probe-failed", "its log says: ERROR the cache is corrupt", func(s *scene.Scene) {
		s.Running("main", 20).Event(30, "Unhealthy/main", "Readiness probe failed: 503").Log("main", false, "ERROR the cache is corrupt\n")
	}),
	scene.Expect("what it was stopped for, not what followed", "liveness-probe-failed", "statuscode: 500", func(s *scene.Scene) {
		s.Looping("Error", 137).RepeatedEvent(95, 3, "Unhealthy/main", "Liveness probe failed: HTTP probe failed with statuscode: 500").
			Event(96, "Killing/main", "Container main failed liveness probe, will be restarted").
			Event(99, "Unhealthy/main", "Liveness probe failed: connection refused")
	}),
	scene.Expect("an exit that is about to restart all", "restarting-by-rule", "NotIn [0]", func(s *scene.Scene) {
		s.Running("main", 2).Ended("main", scene.Run("Error", 42, 2, 119)).Main().RestartPolicyRules = []corev1.ContainerRestartRule{{
			Action: "RestartAllContainers", ExitCodes: &corev1.ContainerRestartRuleOnExitCodes{Operator: "NotIn", Values: []int32{0}}}}
	}),
	scene.Expect("a GPU that fell off", "device-unhealthy", "GPU-1 (nvidia.com/gpu)", func(s *scene.Scene) {
		s.Ready(2).Status("main").AllocatedResourcesStatus = []corev1.ResourceStatus{{
			Name: "nvidia.com/gpu", Resources: []corev1.ResourceHealth{{ResourceID: "GPU-1", Health: "Unhealthy"}}}}
	}),
	scene.Expect("a key that a file lacks", "env-key-missing", `"MODE"`, func(s *scene.Scene) {
		s.Waiting("main", "CreateContainerConfigError", `environment variable key "MODE" not found in file "/config/env"`)
	}),
	scene.Expect("a resize of the whole pod", "resize-in-progress", "the pod's cpu limit from 1 to 2", func(s *scene.Scene) {
		s.Ready(2).Condition(corev1.PodResizeInProgress, "True", 100, "", "").Pod.Spec.Resources = &corev1.ResourceRequirements{Limits: scene.Cpus("2")}
		s.Pod.Status.Resources = &corev1.ResourceRequirements{Limits: scene.Cpus("1")}
	}),
	scene.Expect("slow init container", "init-container-running", "waiting for db", func(s *scene.Scene) {
		s.InitContainer("wait", false).Running("wait", 3).Log("wait", false, "waiting for db\n")
	}),
	scene.Expect("an init container's OOM keeps its id and its own limit", "oom-killed", "init container load ran out of memory at its limit of 8Mi", func(s *scene.Scene) {
		s.InitContainer("load", false).Ended("load", scene.Run("OOMKilled", 137, 3, 5))
		s.Pod.Spec.InitContainers[0].Resources.Limits = corev1.ResourceList{"memory": resource.MustParse("8Mi")}
	}),
	scene.Expect("containers behind a failed init container were not lost", "init-container-failed", "code 2", func(s *scene.Scene) {
		s.InitContainer("load", false).Ended("load", scene.Run("Error", 2, 3, 5)).Failed("", "").Ended("main", &corev1.ContainerStateTerminated{Reason: evidence.ReasonStatusUnknown, ExitCode: 137})
	}),
	scene.Expect("a sidecar's startup probe holds the pod", "startup-probe-failed", "sidecar proxy", func(s *scene.Scene) {
		s.InitContainer("proxy", true).Running("proxy", 3).Event(9, "Unhealthy/proxy", "Startup probe failed: refused").Pod.Spec.InitContainers[0].StartupProbe = httpProbe
	}),
	scene.Expect("a sidecar that is killed at the end is no cause", "container-crash", "code 4", func(s *scene.Scene) {
		s.InitContainer("proxy", true).Ended("proxy", scene.Run("Error", 137, 3, 40)).Ended("main", scene.Run("Error", 4, 5, 9)).Failed("", "")
	}),
	scene.Expect("nor before the pod's phase says so", "container-crash", "code 4", func(s *scene.Scene) {
		s.InitContainer("proxy", true).Ready(5).Ended("proxy", scene.Run("Error", 137, 3, 40)).Ended("main", scene.Run("Error", 4, 5, 9))
		s.Condition(corev1.PodReady, "False", 9, "", "").Pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	}),
	scene.Expect("a proxy outlives the job", "partly-completed", "container main completed 111s ago, and the pod waits for proxy", func(s *scene.Scene) {
		s.Pod.Spec.Containers = append(s.Pod.Spec.Containers, corev1.Container{Name: "proxy"})
		s.Succeeded().Running("proxy", 3).Status("proxy").Ready = true
		s.Pod.Status.Phase = corev1.PodRunning
	}),
	scene.Expect("exits 0", "container-exits-zero", "Always", func(s *scene.Scene) { s.Looping("Completed", 0) }),
	scene.Expect("137 under a memory limit is no OOM", "killed-by-signal", "SIGKILL", func(s *scene.Scene) {
		s.Looping("Error", 137).Main().Resources.Limits = corev1.ResourceList{"memory": resource.MustParse("8Mi")}
	}),
	scene.Expect("segfault", "killed-by-signal", "SIGSEGV", func(s *scene.Scene) { s.Looping("Error", 139) }),
	scene.Expect("255 is no signal", "container-crash", "255", func(s *scene.Scene) { s.Looping("Error", 255) }),
	scene.Expect("shell's 127", "command-not-runnable", "serve: not found", func(s *scene.Scene) { s.Looping("Error", 127).Log("main", true, "sh: serve: not found\n") }),
	scene.Expect("wrong architecture", "command-not-runnable", "exec format error", func(s *scene.Scene) { s.Looping("Error", 1).Log("main", false, "exec /app: exec format error\n") }),
	scene.Expect("the termination message stands in for the log", "container-crash", "disk full", func(s *scene.Scene) {
		s.Looping("Error", 1).Status("main").LastTerminationState.Terminated.Message = "disk full"
	}),
	scene.Expect("a liveness kill, whatever the exit code", "liveness-probe-failed", "liveness", func(s *scene.Scene) {
		s.Looping("Error", 2).Event(99, "Killing/main", "Container main failed liveness probe, will be restarted")
	}),
	scene.Expect("an earlier run's liveness kill", "container-crash", "code 1", func(s *scene.Scene) {
		s.Looping("Error", 1).Event(20, "Killing/main", "Container main failed liveness probe, will be restarted")
	}),
	scene.Expect("a liveness kill whose event the rate limit froze", "liveness-probe-failed", "evidence: x25", func(s *scene.Scene) {
		s.Looping("Error", 137).RepeatedEvent(20, 25, "Killing/main", "Container main failed liveness probe, will be restarted")
	}),
	scene.Expect("a liveness probe and no events", "unknown", "137", func(s *scene.Scene) { s.Looping("Error", 137).Main().LivenessProbe = httpProbe }),
	scene.Expect("not ready between two crashes", "container-crash", "boom", func(s *scene.Scene) {
		s.Running("main", 118).Restarted("main", 4, scene.Run("Error", 1, 70, 75)).Log("main", true, "boom\n").Log("main", false, "starting\n").
			Event(119, "Unhealthy/main", "Readiness probe failed: refused").Main().ReadinessProbe = httpProbe
	}),
	scene.Expect("not ready long after a crash", "readiness-probe-failed", "503", func(s *scene.Scene) {
		s.Running("main", 20).Restarted("main", 1, scene.Run("Error", 1, 5, 9)).Event(30, "Unhealthy/main", "Readiness probe failed: 503").Main().ReadinessProbe = httpProbe
	}),
	scene.Expect("before the first probe", "starting", "readiness", func(s *scene.Scene) { s.Running("main", 115).Main().ReadinessProbe = httpProbe }),
	scene.Expect("recovered", "healthy", "recovered after 3 restarts", func(s *scene.Scene) { s.Ready(60).Restarted("main", 3, scene.Run("OOMKilled", 137, 5, 9)) }),
	scene.Expect("resize under way", "resize-in-progress", "cpu request from 1 to 2", func(s *scene.Scene) {
		s.Ready(2).Condition(corev1.PodResizeInProgress, "True", 100, "", "").Main().Resources.Requests = scene.Cpus("2")
		s.Status("main").Resources = &corev1.ResourceRequirements{Requests: scene.Cpus("1")}
	}),
	scene.Expect("resize error", "resize-failed", "below usage", func(s *scene.Scene) {
		s.Ready(2).Condition(corev1.PodResizeInProgress, "True", 100, "Error", "limit below usage")
	}),
	scene.Expect("resize before 1.33", "resize-infeasible", "Infeasible", func(s *scene.Scene) { s.Ready(2).Pod.Status.Resize = "Infeasible" }),
	scene.Expect("a manifest", "unknown", "manifest", func(s *scene.Scene) { s.Pod.UID, s.Pod.Status = "", corev1.PodStatus{} }),
}

func TestCauses(t *testing.T) { scene.RunCases(t, cases) }
