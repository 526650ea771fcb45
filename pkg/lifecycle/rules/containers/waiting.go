package containers

import (
	"regexp"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/setup"
)

// The causes of a container that the node cannot create or start.
var (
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

// examineWaiting explains a container that waits with a complaint.
func examineWaiting(p *evidence.Subject, c evidence.Container) (diagnosis.Finding, bool) {
	reason, message := c.State.Waiting.Reason, c.State.Waiting.Message
	last, node := c.LastTerminationState.Terminated, p.Spec.NodeName
	var f diagnosis.Finding
	switch reason {
	case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "SignatureValidationFailed", "ImageInspectError":
		return explainPull(p, c, reason, message), true
	case "InvalidImageName":
		f = invalidImage(p, c, message)
	case "ErrImageNeverPull":
		f = imageNotOnNode(p, c)
	case "CreateContainerConfigError":
		f = explainConfig(p, c, message)
	case "CreateContainerError", "RunContainerError", "PreCreateHookError", "PreStartHookError":
		if last != nil && message == "" {
			return explainExit(p, c, last), true
		}
		f = explainStartError(p, c, message)
		if message != "" && len(p.Events.WithReason("BackendFault").Saying(message)) > 0 {
			f = diagnosis.Found(CauseBackendFault, "node %s is retrying %s after a fault in its backend", node, c).
				Saying(message).Try(p.VKCommand("doctor"))
			f = roots.InNode(p, f)
		}
	case "BackendRefused":
		f = diagnosis.Found(CauseBackendRefused, "the backend of node %s will not take %s", node, c).Saying(message).
			Try(p.VKCommand("doctor"))
	case "PostStartHookError":
		f = postStartFailure(p, c)
	case "CrashLoopBackOff":
		if last != nil {
			return explainExit(p, c, last), true
		}
		f = diagnosis.Found(diagnosis.CauseUnknown, "%s keeps restarting, and its status has no record of how it ended", c).
			Try(p.LogsCommand(c.Name, evidence.Previous))
	default:
		return diagnosis.Finding{}, false
	}
	return f.Because(diagnosis.SourceStatus, errtext.Fit(text.Labelled(reason, message), diagnosis.MaxText)), true
}

// failureOf returns the message, or else that of the container's last failure in the events.
func failureOf(p *evidence.Subject, c evidence.Container, message string) string {
	if message != "" {
		return message
	}
	e, _ := p.Events.Of(c.Name).WithReason("Failed").Saying("Error: ").Newest()
	return strings.TrimPrefix(e.Message, "Error: ")
}

func explainConfig(p *evidence.Subject, c evidence.Container, message string) diagnosis.Finding {
	message = failureOf(p, c, message)
	if f, ok := setup.MissingVariable(p, c, message); ok {
		return f
	}
	if errtext.Mentions(message, "runAsNonRoot", "non-root policy") {
		detail, _, _ := strings.Cut(errtext.After(message, "runAsNonRoot and "), " (pod:")
		return diagnosis.Found(CauseRunAsNonRoot, "%s has runAsNonRoot and needs a numeric runAsUser above 0", c).
			Saying(detail).
			Try(p.ShowField("..securityContext"))
	}
	return diagnosis.Found(CauseContainerCreateFailed, "%s cannot be configured", c).Saying(message).Try(p.Describe())
}

// startWrapper is what the runtime's layers each put before the error.
var startWrapper = regexp.MustCompile(`^(?:rpc error: code = \w+ desc = |` +
	`(?:failed to (?:create|start) (?:containerd|shim)(?: task)?(?: "[^"]*")?|` +
	`OCI runtime \w+ failed|(?:runc|container) create failed|unable to start container process|error during container init): )+`)

// runtimeSteps come before the container's command is looked at. A program that is missing there is the node's.
var runtimeSteps = []string{
	"failed to create containerd container", "failed to start shim", "unable to retrieve OCI runtime error",
	"error mounting", "hook #",
}

// explainStartError reads the runtime's complaint about a process that never ran.
func explainStartError(p *evidence.Subject, c evidence.Container, message string) diagnosis.Finding {
	message = failureOf(p, c, message)
	detail := startWrapper.ReplaceAllString(message, "")
	switch {
	case errtext.Mentions(message, "OOM-killed"):
		return outOfMemory(p, c).Adding(", before it could start: ", detail)
	case errtext.Mentions(message, runtimeSteps...):
	case errtext.Mentions(message, "exec: ", "executable file", "exec format error", "no command specified",
		"exec container process"):
		return diagnosis.Found(CauseCommandNotRunnable, "%s cannot run its command", c).Saying(detail).
			Try(p.ShowField(".spec..command"))
	}
	return diagnosis.Found(CauseContainerCreateFailed, "the runtime cannot start %s", c).Saying(detail).Try(p.Describe())
}
