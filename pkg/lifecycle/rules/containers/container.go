// Package containers explains a pod by its containers: images, exits, probes, restarts and resizes.
package containers

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/logtext"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/setup"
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

// Explain reports each container on its own, since they fail independently.
func Explain(p *evidence.Subject) []diagnosis.Finding {
	var found []diagnosis.Finding
	for _, c := range evidence.ContainersOf(p.Pod) {
		if f, ok := examine(p, c); ok {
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
	return append(found, Resize(p)...)
}

func examine(p *evidence.Subject, c evidence.Container) (diagnosis.Finding, bool) {
	switch {
	case c.Role == evidence.RoleSidecar && (podfacts.Ended(p.Pod) || p.WorkDone()):
		return diagnosis.Finding{}, false // the kubelet kills sidecars before it ends the pod
	case c.State.Terminated != nil:
		run := c.State.Terminated
		if run.ExitCode == 0 && (podfacts.Ended(p.Pod) || !c.RestartsOnSuccess(p.Pod)) || neverRan(p, c) {
			return diagnosis.Finding{}, false
		}
		return explainExit(p, c, run), true
	case c.State.Running != nil:
		return examineRunning(p, c)
	case c.Queued():
		return examineQueued(p, c)
	}
	return examineWaiting(p, c)
}

// neverRan spots the made-up exit that the kubelet gives to containers behind a failed init container.
func neverRan(p *evidence.Subject, c evidence.Container) bool {
	return c.State.Terminated.Reason == evidence.ReasonStatusUnknown && slices.ContainsFunc(evidence.ContainersOf(p.Pod), func(other evidence.Container) bool {
		run := other.State.Terminated
		return other.Role == evidence.RoleInit && run != nil && run.ExitCode != 0 && run.Reason != evidence.ReasonStatusUnknown
	})
}

func examineQueued(p *evidence.Subject, c evidence.Container) (diagnosis.Finding, bool) {
	if podfacts.Ended(p.Pod) {
		return diagnosis.Finding{}, false
	}
	if pull, ok := p.PullUnderWay(c); ok {
		return diagnosis.Found(CauseImagePulling, "node %s has been pulling image %s for %s", p.Spec.NodeName, c.Spec.Image, evidence.Span(pull.Last, p.Now)).
			Citing(pull.Evidence()).Try(p.WaitCommand()), true
	}
	events := p.Events.Of(c.Name)
	if last := c.LastTerminationState.Terminated; last != nil && (last.Reason == evidence.ReasonStatusUnknown || last.ExitCode != 0 && last.Reason != "Unknown") {
		return explainExit(p, c, last), true
	}
	// The status lags behind these events.
	if e, ok := events.Newest(); ok && e.Reason == "Failed" {
		if failure, ok := events.WithReason("Failed").Saying("Failed to pull image").Newest(); ok {
			return explainPull(p, c, "", failure.Message), true
		}
	}
	if e, ok := events.WithReason("Started").Newest(); ok && c.Spec.Lifecycle != nil && c.Spec.Lifecycle.PostStart != nil {
		return diagnosis.Found(diagnosis.CauseStarting, "%s started %s ago and its postStart hook has not returned", c, evidence.Span(e.Last, p.Now)).
			Citing(e.Evidence()).Try(p.Describe()), true
	}
	return diagnosis.Finding{}, false
}

func examineWaiting(p *evidence.Subject, c evidence.Container) (diagnosis.Finding, bool) {
	reason, message := c.State.Waiting.Reason, c.State.Waiting.Message
	last := c.LastTerminationState.Terminated
	var f diagnosis.Finding
	switch reason {
	case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "SignatureValidationFailed", "ImageInspectError":
		return explainPull(p, c, reason, message), true
	case "InvalidImageName":
		f = diagnosis.Found(CauseInvalidImageName, "%q is not a valid image name: %s", c.Spec.Image, errtext.After(message, `": `)).Try(setImageCommand(p, c))
	case "ErrImageNeverPull":
		f = diagnosis.Found(CauseImageNeverPull, "image %s is not on node %s, and imagePullPolicy is Never", c.Spec.Image, p.Spec.NodeName).
			Try(diagnosis.Kubectl("", "get", "node", p.Spec.NodeName, "-o", "jsonpath={.status.images[*].names}"))
	case "CreateContainerConfigError":
		f = explainConfig(p, c, message)
	case "CreateContainerError", "RunContainerError", "PreCreateHookError", "PreStartHookError":
		if last != nil && message == "" {
			return explainExit(p, c, last), true
		}
		f = explainStartError(p, c, message)
		if message != "" && len(p.Events.WithReason("BackendFault").Saying(message)) > 0 {
			f = diagnosis.Found(CauseBackendFault, "node %s is retrying %s after a fault in its backend: %s", p.Spec.NodeName, c, message).
				Try(diagnosis.Kubectl("", "vk", "doctor", p.Spec.NodeName))
		}
	case "BackendRefused":
		f = diagnosis.Found(CauseBackendRefused, "the backend of node %s will not take %s: %s", p.Spec.NodeName, c, message).
			Try(diagnosis.Kubectl("", "vk", "doctor", p.Spec.NodeName))
	case "PostStartHookError":
		f = postStartFailure(p, c)
	case "CrashLoopBackOff":
		if last != nil {
			return explainExit(p, c, last), true
		}
		f = diagnosis.Found(diagnosis.CauseUnknown, "%s keeps restarting, and its status has no record of how it ended", c).Try(p.LogsCommand(c.Name, true))
	default:
		return diagnosis.Finding{}, false
	}
	return f.Because(diagnosis.SourceStatus, text.Labelled(reason, message)), true
}

var missingKey = regexp.MustCompile(`couldn't find key (\S+) in (Secret|ConfigMap) (?:\S+/)?(\S+)`)

func explainConfig(p *evidence.Subject, c evidence.Container, message string) diagnosis.Finding {
	if m := missingKey.FindStringSubmatch(message); m != nil {
		return diagnosis.Found(setup.CauseEnvKeyMissing, "%s needs key %q, which %s %q lacks", c, m[1], m[2], m[3]).
			Try(p.Kubectl("describe", strings.ToLower(m[2]), m[3]))
	}
	if m := setup.MissingSource.FindStringSubmatch(message); m != nil {
		return diagnosis.Found(setup.CauseEnvSourceMissing, "%s takes its environment from %s %q, which does not exist", c, setup.SourceKind(m[1]), m[2]).
			Try(p.Kubectl("get", strings.ToLower(m[1])+"s"))
	}
	if errtext.Mentions(message, "runAsNonRoot", "non-root policy") {
		detail, _, _ := strings.Cut(errtext.After(message, "runAsNonRoot and "), " (pod:")
		return diagnosis.Found(CauseRunAsNonRoot, "%s has runAsNonRoot and needs a numeric runAsUser above 0: %s", c, detail).
			Try(p.ShowField("..securityContext"))
	}
	return diagnosis.Found(CauseContainerCreateFailed, "%s cannot be configured: %s", c, message).Try(p.Describe())
}

// explainStartError reads the runtime's complaint about a process that never ran.
func explainStartError(p *evidence.Subject, c evidence.Container, message string) diagnosis.Finding {
	detail := strings.TrimSuffix(errtext.After(message, "desc = ", "create failed: ", "container process: ", "container init: "), ": unknown")
	switch {
	case errtext.Mentions(message, "OOM-killed"):
		return outOfMemory(p, c)
	case errtext.Mentions(message, "exec: ", "executable file", "exec format error", "no command specified", "exec container process"):
		return diagnosis.Found(CauseCommandNotRunnable, "%s cannot run its command: %s", c, detail).Try(p.ShowField(".spec..command"))
	}
	return diagnosis.Found(CauseContainerCreateFailed, "the runtime cannot start %s: %s", c, detail).Try(p.Describe())
}

func examineRunning(p *evidence.Subject, c evidence.Container) (diagnosis.Finding, bool) {
	started := c.State.Running.StartedAt.Time
	switch {
	case podfacts.Ended(p.Pod):
		return diagnosis.Finding{}, false
	case c.Role != evidence.RoleInit && c.Ready:
		return examineReady(p, c)
	case c.BetweenFailures(p.Now):
		// Its probes fail because of what ended the last run.
		return explainExit(p, c, c.LastTerminationState.Terminated), true
	case c.Role == evidence.RoleInit:
		f := diagnosis.Found(CauseInitContainerRunning, "%s has been running for %s, and the pod waits for it", c, evidence.Span(started, p.Now))
		if lines := p.Log(c.Name, evidence.Current); len(lines) > 0 {
			f = f.Because(diagnosis.SourceLog, logtext.Last(lines))
		}
		return f.Try(p.LogsCommand(c.Name, false)), true
	}
	return examineProbes(p, c)
}
