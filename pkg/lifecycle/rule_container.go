package lifecycle

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/logtext"
)

// containers reports each container on its own, since they fail independently.
func containers(p *subject) []Finding {
	var found []Finding
	for _, c := range containersOf(p.Pod) {
		if f, ok := p.examine(c); ok {
			found = append(found, f.in(c.Name))
		}
	}
	// A container that is merely not up yet adds nothing to one that fails.
	if slices.ContainsFunc(found, func(f Finding) bool { return f.Cause != CauseStarting }) {
		found = slices.DeleteFunc(found, func(f Finding) bool { return f.Cause == CauseStarting })
	}
	if found == nil {
		return nil
	}
	return append(found, resize(p)...)
}

func (p *subject) examine(c container) (Finding, bool) {
	switch {
	case c.role == roleSidecar && (podfacts.Ended(p.Pod) || p.workDone()):
		return Finding{}, false // the kubelet kills sidecars before it ends the pod
	case c.State.Terminated != nil:
		run := c.State.Terminated
		if run.ExitCode == 0 && (podfacts.Ended(p.Pod) || !c.restartsOnSuccess(p.Pod)) || p.neverRan(c) {
			return Finding{}, false
		}
		return p.explainExit(c, run), true
	case c.State.Running != nil:
		return p.examineRunning(c)
	case c.queued():
		return p.examineQueued(c)
	}
	return p.examineWaiting(c)
}

// workDone reports whether all but the init containers and sidecars have ended for good.
func (p *subject) workDone() bool {
	return !slices.ContainsFunc(containersOf(p.Pod), func(c container) bool { return c.role == roleMain && !c.endedForGood(p.Pod) })
}

// neverRan spots the made-up exit that the kubelet gives to containers behind a failed init container.
func (p *subject) neverRan(c container) bool {
	return c.State.Terminated.Reason == reasonStatusUnknown && slices.ContainsFunc(containersOf(p.Pod), func(other container) bool {
		run := other.State.Terminated
		return other.role == roleInit && run != nil && run.ExitCode != 0 && run.Reason != reasonStatusUnknown
	})
}

func (p *subject) examineQueued(c container) (Finding, bool) {
	if podfacts.Ended(p.Pod) {
		return Finding{}, false
	}
	if pull, ok := p.pullUnderWay(c); ok {
		return newFinding(CauseImagePulling, "node %s has been pulling image %s for %s", p.Spec.NodeName, c.spec.Image, span(pull.last, p.now)).
			citing(pull).try(p.waitCommand()), true
	}
	events := p.events.of(c.Name)
	if last := c.LastTerminationState.Terminated; last != nil && (last.Reason == reasonStatusUnknown || last.ExitCode != 0 && last.Reason != "Unknown") {
		return p.explainExit(c, last), true
	}
	// The status lags behind these events.
	if e, ok := events.newest(); ok && e.reason == "Failed" {
		if failure, ok := events.reason("Failed").saying("Failed to pull image").newest(); ok {
			return p.explainPull(c, "", failure.message), true
		}
	}
	if e, ok := events.reason("Started").newest(); ok && c.spec.Lifecycle != nil && c.spec.Lifecycle.PostStart != nil {
		return newFinding(CauseStarting, "%s started %s ago and its postStart hook has not returned", c, span(e.last, p.now)).
			citing(e).try(p.describe()), true
	}
	return Finding{}, false
}

func (p *subject) examineWaiting(c container) (Finding, bool) {
	reason, message := c.State.Waiting.Reason, c.State.Waiting.Message
	last := c.LastTerminationState.Terminated
	var f Finding
	switch reason {
	case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "SignatureValidationFailed", "ImageInspectError":
		return p.explainPull(c, reason, message), true
	case "InvalidImageName":
		f = newFinding(CauseInvalidImageName, "%q is not a valid image name: %s", c.spec.Image, after(message, `": `)).try(p.setImageCommand(c))
	case "ErrImageNeverPull":
		f = newFinding(CauseImageNeverPull, "image %s is not on node %s, and imagePullPolicy is Never", c.spec.Image, p.Spec.NodeName).
			try(kubectl("", "get", "node", p.Spec.NodeName, "-o", "jsonpath={.status.images[*].names}"))
	case "CreateContainerConfigError":
		f = p.explainConfig(c, message)
	case "CreateContainerError", "RunContainerError", "PreCreateHookError", "PreStartHookError":
		if last != nil && message == "" {
			return p.explainExit(c, last), true
		}
		f = p.explainStartError(c, message)
		if message != "" && len(p.events.reason("BackendFault").saying(message)) > 0 {
			f = newFinding(CauseBackendFault, "node %s is retrying %s after a fault in its backend: %s", p.Spec.NodeName, c, message).
				try(kubectl("", "vk", "doctor", p.Spec.NodeName))
		}
	case "BackendRefused":
		f = newFinding(CauseBackendRefused, "the backend of node %s will not take %s: %s", p.Spec.NodeName, c, message).
			try(kubectl("", "vk", "doctor", p.Spec.NodeName))
	case "PostStartHookError":
		f = p.postStartFailure(c)
	case "CrashLoopBackOff":
		if last != nil {
			return p.explainExit(c, last), true
		}
		f = newFinding(CauseUnknown, "%s keeps restarting, and its status has no record of how it ended", c).try(p.logsCommand(c.Name, true))
	default:
		return Finding{}, false
	}
	return f.because(SourceStatus, labelled(reason, message)), true
}

var missingKey = regexp.MustCompile(`couldn't find key (\S+) in (Secret|ConfigMap) (?:\S+/)?(\S+)`)

func (p *subject) explainConfig(c container, message string) Finding {
	if m := missingKey.FindStringSubmatch(message); m != nil {
		return newFinding(CauseEnvKeyMissing, "%s needs key %q, which %s %q lacks", c, m[1], m[2], m[3]).
			try(p.kubectl("describe", strings.ToLower(m[2]), m[3]))
	}
	if m := missingSource.FindStringSubmatch(message); m != nil {
		return newFinding(CauseEnvSourceMissing, "%s takes its environment from %s %q, which does not exist", c, sourceKind(m[1]), m[2]).
			try(p.kubectl("get", strings.ToLower(m[1])+"s"))
	}
	if mentions(message, "runAsNonRoot", "non-root policy") {
		detail, _, _ := strings.Cut(after(message, "runAsNonRoot and "), " (pod:")
		return newFinding(CauseRunAsNonRoot, "%s has runAsNonRoot and needs a numeric runAsUser above 0: %s", c, detail).
			try(p.showField("..securityContext"))
	}
	return newFinding(CauseContainerCreateFailed, "%s cannot be configured: %s", c, message).try(p.describe())
}

// explainStartError reads the runtime's complaint about a process that never ran.
func (p *subject) explainStartError(c container, message string) Finding {
	detail := strings.TrimSuffix(after(message, "desc = ", "create failed: ", "container process: ", "container init: "), ": unknown")
	switch {
	case mentions(message, "OOM-killed"):
		return p.outOfMemory(c)
	case mentions(message, "exec: ", "executable file", "exec format error", "no command specified", "exec container process"):
		return newFinding(CauseCommandNotRunnable, "%s cannot run its command: %s", c, detail).try(p.showField(".spec..command"))
	}
	return newFinding(CauseContainerCreateFailed, "the runtime cannot start %s: %s", c, detail).try(p.describe())
}

func (p *subject) examineRunning(c container) (Finding, bool) {
	started := c.State.Running.StartedAt.Time
	switch {
	case podfacts.Ended(p.Pod):
		return Finding{}, false
	case c.role != roleInit && c.Ready:
		return p.examineReady(c)
	case c.betweenFailures(p.now):
		// Its probes fail because of what ended the last run.
		return p.explainExit(c, c.LastTerminationState.Terminated), true
	case c.role == roleInit:
		f := newFinding(CauseInitContainerRunning, "%s has been running for %s, and the pod waits for it", c, span(started, p.now))
		if lines := p.log(c.Name, false); len(lines) > 0 {
			f = f.because(SourceLog, logtext.Last(lines))
		}
		return f.try(p.logsCommand(c.Name, false)), true
	}
	return p.examineProbes(c)
}
