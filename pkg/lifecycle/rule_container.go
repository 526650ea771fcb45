package lifecycle

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/logtext"
)

// The causes that the rules in this file find.
var (
	CauseImagePulling = diagnosis.Declare(diagnosis.Declaration{
		ID: "image-pulling", Area: diagnosis.Images, Verdict: diagnosis.Waiting,
		Meaning: "The pull is under way",
		Fix:     "Wait; shrink or pre-pull the image",
	})
	CauseInvalidImageName = diagnosis.Declare(diagnosis.Declaration{
		ID: "invalid-image-name", Area: diagnosis.Images, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The name is not a valid reference",
		Fix:     "Correct it",
	})
	CauseImageNeverPull = diagnosis.Declare(diagnosis.Declaration{
		ID: "image-never-pull", Area: diagnosis.Images, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The image is not on the node and may not be pulled",
		Fix:     "Load it, or change `imagePullPolicy`",
	})
	CauseEnvSourceMissing = diagnosis.Declare(diagnosis.Declaration{
		ID: "env-source-missing", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "A variable's Secret or ConfigMap does not exist",
		Fix:     "Create it, or mark it `optional`",
	})
	CauseEnvKeyMissing = diagnosis.Declare(diagnosis.Declaration{
		ID: "env-key-missing", Area: diagnosis.Containers, Verdict: diagnosis.Failing, Final: true,
		Meaning: "It exists but lacks the key",
		Fix:     "Add the key, or correct its name",
	})
	CauseRunAsNonRoot = diagnosis.Declare(diagnosis.Declaration{
		ID: "run-as-non-root", Area: diagnosis.Containers, Verdict: diagnosis.Failing, Final: true,
		Meaning: "`runAsNonRoot` is set, and the image's user is root or not a number",
		Fix:     "Set `runAsUser`",
	})
	CauseContainerCreateFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "container-create-failed", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "The kubelet or runtime cannot set the container up",
		Fix:     "Read its message in the summary",
	})
	CauseInitContainerRunning = diagnosis.Declare(diagnosis.Declaration{
		ID: "init-container-running", Area: diagnosis.Containers, Verdict: diagnosis.Waiting,
		Meaning: "An init container has not finished",
		Fix:     "Read its log for what it waits for",
	})
	CauseBackendRefused = diagnosis.Declare(diagnosis.Declaration{
		ID: "backend-refused", Area: diagnosis.Providers, Verdict: diagnosis.Failing,
		Meaning: "The backend has no room, driver or quota for it",
		Fix:     "Free or add capacity in the backend",
	})
	CauseBackendFault = diagnosis.Declare(diagnosis.Declaration{
		ID: "backend-fault", Area: diagnosis.Providers, Verdict: diagnosis.Failing,
		Meaning: "The backend failed, and the node is retrying",
		Fix:     "`kubectl vk doctor NODE`",
	})
)

// containers reports each container on its own, since they fail independently.
func containers(p *subject) []diagnosis.Finding {
	var found []diagnosis.Finding
	for _, c := range containersOf(p.Pod) {
		if f, ok := p.examine(c); ok {
			found = append(found, f.In(c.Name))
		}
	}
	// A container that is merely not up yet adds nothing to one that fails.
	if slices.ContainsFunc(found, func(f diagnosis.Finding) bool { return f.Cause != diagnosis.CauseStarting }) {
		found = slices.DeleteFunc(found, func(f diagnosis.Finding) bool { return f.Cause == diagnosis.CauseStarting })
	}
	if found == nil {
		return nil
	}
	return append(found, resize(p)...)
}

func (p *subject) examine(c container) (diagnosis.Finding, bool) {
	switch {
	case c.role == roleSidecar && (podfacts.Ended(p.Pod) || p.workDone()):
		return diagnosis.Finding{}, false // the kubelet kills sidecars before it ends the pod
	case c.State.Terminated != nil:
		run := c.State.Terminated
		if run.ExitCode == 0 && (podfacts.Ended(p.Pod) || !c.restartsOnSuccess(p.Pod)) || p.neverRan(c) {
			return diagnosis.Finding{}, false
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

func (p *subject) examineQueued(c container) (diagnosis.Finding, bool) {
	if podfacts.Ended(p.Pod) {
		return diagnosis.Finding{}, false
	}
	if pull, ok := p.pullUnderWay(c); ok {
		return diagnosis.Found(CauseImagePulling, "node %s has been pulling image %s for %s", p.Spec.NodeName, c.spec.Image, span(pull.last, p.now)).
			Citing(pull.evidence()).Try(p.waitCommand()), true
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
		return diagnosis.Found(diagnosis.CauseStarting, "%s started %s ago and its postStart hook has not returned", c, span(e.last, p.now)).
			Citing(e.evidence()).Try(p.describe()), true
	}
	return diagnosis.Finding{}, false
}

func (p *subject) examineWaiting(c container) (diagnosis.Finding, bool) {
	reason, message := c.State.Waiting.Reason, c.State.Waiting.Message
	last := c.LastTerminationState.Terminated
	var f diagnosis.Finding
	switch reason {
	case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "SignatureValidationFailed", "ImageInspectError":
		return p.explainPull(c, reason, message), true
	case "InvalidImageName":
		f = diagnosis.Found(CauseInvalidImageName, "%q is not a valid image name: %s", c.spec.Image, after(message, `": `)).Try(p.setImageCommand(c))
	case "ErrImageNeverPull":
		f = diagnosis.Found(CauseImageNeverPull, "image %s is not on node %s, and imagePullPolicy is Never", c.spec.Image, p.Spec.NodeName).
			Try(diagnosis.Kubectl("", "get", "node", p.Spec.NodeName, "-o", "jsonpath={.status.images[*].names}"))
	case "CreateContainerConfigError":
		f = p.explainConfig(c, message)
	case "CreateContainerError", "RunContainerError", "PreCreateHookError", "PreStartHookError":
		if last != nil && message == "" {
			return p.explainExit(c, last), true
		}
		f = p.explainStartError(c, message)
		if message != "" && len(p.events.reason("BackendFault").saying(message)) > 0 {
			f = diagnosis.Found(CauseBackendFault, "node %s is retrying %s after a fault in its backend: %s", p.Spec.NodeName, c, message).
				Try(diagnosis.Kubectl("", "vk", "doctor", p.Spec.NodeName))
		}
	case "BackendRefused":
		f = diagnosis.Found(CauseBackendRefused, "the backend of node %s will not take %s: %s", p.Spec.NodeName, c, message).
			Try(diagnosis.Kubectl("", "vk", "doctor", p.Spec.NodeName))
	case "PostStartHookError":
		f = p.postStartFailure(c)
	case "CrashLoopBackOff":
		if last != nil {
			return p.explainExit(c, last), true
		}
		f = diagnosis.Found(diagnosis.CauseUnknown, "%s keeps restarting, and its status has no record of how it ended", c).Try(p.logsCommand(c.Name, true))
	default:
		return diagnosis.Finding{}, false
	}
	return f.Because(diagnosis.SourceStatus, text.Labelled(reason, message)), true
}

var missingKey = regexp.MustCompile(`couldn't find key (\S+) in (Secret|ConfigMap) (?:\S+/)?(\S+)`)

func (p *subject) explainConfig(c container, message string) diagnosis.Finding {
	if m := missingKey.FindStringSubmatch(message); m != nil {
		return diagnosis.Found(CauseEnvKeyMissing, "%s needs key %q, which %s %q lacks", c, m[1], m[2], m[3]).
			Try(p.kubectl("describe", strings.ToLower(m[2]), m[3]))
	}
	if m := missingSource.FindStringSubmatch(message); m != nil {
		return diagnosis.Found(CauseEnvSourceMissing, "%s takes its environment from %s %q, which does not exist", c, sourceKind(m[1]), m[2]).
			Try(p.kubectl("get", strings.ToLower(m[1])+"s"))
	}
	if mentions(message, "runAsNonRoot", "non-root policy") {
		detail, _, _ := strings.Cut(after(message, "runAsNonRoot and "), " (pod:")
		return diagnosis.Found(CauseRunAsNonRoot, "%s has runAsNonRoot and needs a numeric runAsUser above 0: %s", c, detail).
			Try(p.showField("..securityContext"))
	}
	return diagnosis.Found(CauseContainerCreateFailed, "%s cannot be configured: %s", c, message).Try(p.describe())
}

// explainStartError reads the runtime's complaint about a process that never ran.
func (p *subject) explainStartError(c container, message string) diagnosis.Finding {
	detail := strings.TrimSuffix(after(message, "desc = ", "create failed: ", "container process: ", "container init: "), ": unknown")
	switch {
	case mentions(message, "OOM-killed"):
		return p.outOfMemory(c)
	case mentions(message, "exec: ", "executable file", "exec format error", "no command specified", "exec container process"):
		return diagnosis.Found(CauseCommandNotRunnable, "%s cannot run its command: %s", c, detail).Try(p.showField(".spec..command"))
	}
	return diagnosis.Found(CauseContainerCreateFailed, "the runtime cannot start %s: %s", c, detail).Try(p.describe())
}

func (p *subject) examineRunning(c container) (diagnosis.Finding, bool) {
	started := c.State.Running.StartedAt.Time
	switch {
	case podfacts.Ended(p.Pod):
		return diagnosis.Finding{}, false
	case c.role != roleInit && c.Ready:
		return p.examineReady(c)
	case c.betweenFailures(p.now):
		// Its probes fail because of what ended the last run.
		return p.explainExit(c, c.LastTerminationState.Terminated), true
	case c.role == roleInit:
		f := diagnosis.Found(CauseInitContainerRunning, "%s has been running for %s, and the pod waits for it", c, span(started, p.now))
		if lines := p.log(c.Name, false); len(lines) > 0 {
			f = f.Because(diagnosis.SourceLog, logtext.Last(lines))
		}
		return f.Try(p.logsCommand(c.Name, false)), true
	}
	return p.examineProbes(c)
}
