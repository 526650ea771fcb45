package mock

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Failures that the backend has to treat in a way of their own.
const (
	failNone           = "none"
	failResize         = "resize-failed"
	failPulling        = "image-pulling"
	failNotRunnable    = "command-not-runnable"
	failLost           = "container-lost"
	failReadiness      = "readiness-probe-failed"
	failInitRunning    = "init-container-running"
	failBackendRefused = "backend-refused"
	failBackendFault   = "backend-fault"
)

const unresolved = `failed to pull and unpack image "IMAGE": failed to resolve reference "IMAGE": `

// failure is how the mock brings about one cause.
type failure struct {
	exits    bool
	exitCode int32
	reason   string
	// pullError and sandboxError are worded as containerd words them.
	pullError    string
	sandboxError string
	probe        provider.ProbeKind
	// only picks the containers that can fail so; needs says which in words.
	only  func(*corev1.Container, containerKind) bool
	needs string
}

// failures is keyed by the cause ids that `kubectl vk pod why` reports. The comments become the manual's.
var failures = map[string]failure{
	// The registry has no such image.
	"image-not-found": {pullError: "rpc error: code = NotFound desc = " + unresolved + "IMAGE: not found"},
	// The registry answers 401.
	"image-pull-unauthorized": {pullError: unresolved + `unexpected status code: 401 Unauthorized`},
	// The registry answers 429.
	"image-pull-rate-limited": {pullError: unresolved + `unexpected status code: 429 Too Many Requests`},
	// The registry answers 503.
	"registry-unavailable": {pullError: unresolved + `unexpected status code: 503 Service Unavailable`},
	// Undoes a rule's failure.
	failNone: {},
	// A resize fails.
	failResize: {},
	// The pull does not end.
	failPulling: {},
	// The sandbox cannot be created.
	"sandbox-create-failed": {sandboxError: "failed to create the sandbox, as the pod's script asks"},
	// The sandbox gets no address.
	"sandbox-network-failed": {sandboxError: "failed to setup network for sandbox: no IP addresses available in range"},
	// The backend has no room for it.
	failBackendRefused: {},
	// Three calls to the backend fail, and then it runs.
	failBackendFault: {},
	// The command cannot be started.
	failNotRunnable: {},
	// The container vanishes, after run-for.
	failLost: {exits: true},
	// Exits 1, after run-for.
	"container-crash": {exits: true, exitCode: 1},
	// Exits 0, after run-for.
	"container-exits-zero": {exits: true},
	// Exits 137 as OOMKilled, after run-for.
	"oom-killed": {exits: true, exitCode: 137, reason: provider.ReasonOOMKilled},
	// Exits 137, after run-for.
	"killed-by-signal": {exits: true, exitCode: 137},
	// Is not ready, with or without a readinessProbe.
	failReadiness: {probe: provider.Readiness},
	// Its livenessProbe, which it must have, fails.
	"liveness-probe-failed": {probe: provider.Liveness, needs: "a container with a livenessProbe",
		only: func(c *corev1.Container, _ containerKind) bool { return c.LivenessProbe != nil }},
	// Its startupProbe, which it must have, fails.
	"startup-probe-failed": {probe: provider.Startup, needs: "a container with a startupProbe",
		only: func(c *corev1.Container, _ containerKind) bool { return c.StartupProbe != nil }},
	// Its postStart hook, which it must have, fails.
	"post-start-hook-failed": {probe: provider.PostStart, needs: "a container with a postStart hook",
		only: func(c *corev1.Container, _ containerKind) bool {
			return c.Lifecycle != nil && c.Lifecycle.PostStart != nil
		}},
	// An init container exits 1.
	"init-container-failed": {exits: true, exitCode: 1, needs: "an init container", only: isPlainInit},
	// An init container does not end.
	failInitRunning: {needs: "an init container", only: isPlainInit},
	// A sidecar exits 1.
	"sidecar-failed": {exits: true, exitCode: 1, needs: "an init container with restartPolicy: Always",
		only: func(_ *corev1.Container, kind containerKind) bool { return kind == sidecarContainer }},
}

func isPlainInit(_ *corev1.Container, kind containerKind) bool { return kind == initContainer }

// possible reports whether the named container can fail so, or with no name, any.
func (f failure) possible(pod *corev1.Pod, name string) bool {
	can := func(c corev1.Container) bool {
		return (name == "" || name == c.Name) && f.only(findContainer(pod, c.Name))
	}
	return f.only == nil || slices.ContainsFunc(pod.Spec.Containers, can) || slices.ContainsFunc(pod.Spec.InitContainers, can)
}
