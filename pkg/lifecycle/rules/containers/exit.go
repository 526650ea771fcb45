package containers

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/logtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The causes of a container that has ended.
var (
	CauseCommandNotRunnable = diagnosis.Declare(diagnosis.Declaration{
		ID: "command-not-runnable", Area: diagnosis.Containers, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The command is missing, not executable or for another architecture",
		Fix:     "Correct `command`, or the image",
	})
	CauseInitContainerFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "init-container-failed", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "An init container exited with an error",
		Fix:     "Read its log",
	})
	CauseSidecarFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "sidecar-failed", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "A sidecar keeps exiting",
		Fix:     "Read its log",
	})
	CauseContainerCrash = diagnosis.Declare(diagnosis.Declaration{
		ID: "container-crash", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "A container exited with an error",
		Fix:     "Read the log line in the summary",
	})
	CauseContainerExitsZero = diagnosis.Declare(diagnosis.Declaration{
		ID: "container-exits-zero", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "It finishes, and `restartPolicy: Always` starts it again",
		Fix:     "Keep it in the foreground, or make it a Job",
	})
	CauseOOMKilled = diagnosis.Declare(diagnosis.Declaration{
		ID: "oom-killed", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "It ran out of memory",
		Fix:     "Raise its limit, or use less",
	})
	CauseKilledBySignal = diagnosis.Declare(diagnosis.Declaration{
		ID: "killed-by-signal", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "A signal ended it, and Kubernetes did not send it",
		Fix:     "Read its log and the node's kernel log",
	})
	CauseContainerLost = diagnosis.Declare(diagnosis.Declaration{
		ID: "container-lost", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "The node lost track of it, as in a reboot",
		Fix:     "Check the node, and replace the pod",
	})
)

// explainExit names the cause of a run's end, which is the container's current or last state.
func explainExit(p *evidence.Subject, c evidence.Container, run *corev1.ContainerStateTerminated) diagnosis.Finding {
	if run.Reason == reasonRestartingAll {
		return restartingByRule(p)
	}
	f := exitCause(p, c, run)
	status := evidence.DescribeExit(run)
	if c.RestartCount > 0 && run.Reason != evidence.ReasonStatusUnknown {
		status += "; " + text.Count(c.RestartCount, "restart")
	}
	if w := c.State.Waiting; w != nil && w.Reason != "" {
		status += "; now " + w.Reason
	}
	looping := c.RestartCount >= evidence.CrashLoopRestarts && c.State.Running == nil && !evidence.LongRun(run)
	f.Permanent = f.Permanent || looping
	return citingFirst(f, diagnosis.SourceStatus, status)
}

func citingFirst(f diagnosis.Finding, source diagnosis.Source, fact string) diagnosis.Finding {
	later := f.Evidence
	f.Evidence = nil
	f = f.Because(source, errtext.Fit(fact, diagnosis.MaxText))
	f.Evidence = append(f.Evidence, later...)
	return f
}

func exitCause(p *evidence.Subject, c evidence.Container, run *corev1.ContainerStateTerminated) diagnosis.Finding {
	switch run.Reason {
	case evidence.ReasonStatusUnknown, "Unknown":
		return diagnosis.Found(CauseContainerLost, "node %s lost track of %s (%s), so its exit code is made up",
			p.Spec.NodeName, c, run.Reason).
			Because(diagnosis.SourceStatus, run.Message).Try(p.DescribeNode())
	case "OOMKilled":
		return outOfMemory(p, c).Because(diagnosis.SourceLog, errtext.Gist(logtext.Last(runLog(p, c, run))))
	case "StartError", "ContainerCannotRun":
		if failureOf(p, c, run.Message) == "" {
			return diagnosis.Found(CauseCommandNotRunnable, "the runtime could not start the command of %s", c).
				Try(p.Describe())
		}
		return explainStartError(p, c, run.Message)
	}
	if f, ok := killedByKubelet(p, c, run); ok {
		return f
	}
	return ownExit(p, c, run)
}

// ownExit explains a run that Kubernetes is not known to have ended.
func ownExit(p *evidence.Subject, c evidence.Container, run *corev1.ContainerStateTerminated) diagnosis.Finding {
	lines := runLog(p, c, run)
	reason := reasonFor(lines, run)
	code, logs := run.ExitCode, endedLogsCommand(p, c)
	neverBegan := code != 0 && len(lines) <= 2
	var f diagnosis.Finding
	switch signal := code - evidence.ExitSignalBase; {
	case neverBegan && errtext.Mentions(reason.Line, "exec format error"):
		f = diagnosis.Found(CauseCommandNotRunnable, "%s is built for another architecture, or is a script without #!", c)
	case shellCannotRun(code, reason), neverBegan && execFailure.MatchString(reason.Line):
		f = diagnosis.Found(CauseCommandNotRunnable, "%s cannot run its command (exit code %d)", c, code)
	case evidence.StoppedPolitely(run) && kubeletMayStop(c) && len(p.Events.Of(c.Name)) == 0:
		const summary = "%s ended with exit code %d; a probe or hook may have stopped it, " +
			"but the events that would tell are not there"
		return withComplaint(diagnosis.Found(diagnosis.CauseUnknown, summary, c, code), reason).Try(p.Describe())
	case signal > 0 && signal <= 64:
		const summary = "%s was killed by %s (exit code %d), and Kubernetes reports no reason"
		name := cmp.Or(signalNames[signal], fmt.Sprintf("signal %d", signal))
		return withComplaint(diagnosis.Found(CauseKilledBySignal, summary, c, name, code), reason).Try(logs)
	case c.Role == evidence.RoleInit:
		f = diagnosis.Found(CauseInitContainerFailed, "%s exited with code %d", c, code)
	case c.Role == evidence.RoleSidecar:
		f = diagnosis.Found(CauseSidecarFailed, "%s exited with code %d", c, code)
	case code == 0:
		const summary = "%s exits with code 0, and restartPolicy Always starts it again"
		return withComplaint(diagnosis.Found(CauseContainerExitsZero, summary, c), reason).Try(logs)
	default:
		f = diagnosis.Found(CauseContainerCrash, "%s exited with code %d", c, code)
	}
	f = f.Saying(reason.Line).Adding("; an earlier error in its log: ", reason.Earlier)
	if written := logtext.Last(logtext.Lines(run.Message)); !strings.Contains(reason.Line, written) {
		f = f.Because(diagnosis.SourceStatus, written)
	}
	return quoting(f, reason.Excerpt).Try(logs)
}

// shellCannotRun reports an exit code that shells and loaders reserve for a command that does not start.
// Any program may use it too, so it does not count against a log that ends with another error.
func shellCannotRun(code int32, reason logtext.Reason) bool {
	if code != evidence.ExitNotFound && code != evidence.ExitNotExecutable {
		return false
	}
	return reason.Kind != logtext.Fault || errtext.Mentions(reason.Line, "not found", "no such file", "permission denied",
		"not permitted", "exec", "is a directory", "can't open", "interpreter", "shared librar", "symbol", "argument list")
}

// execFailure is how runc reports, in the container's log, a command that the kernel refused.
var execFailure = regexp.MustCompile(`^(?:exec \S+|standard_init_linux.go:\d+: exec user process caused):? "?` +
	`(?i:no such file|permission denied|operation not permitted|argument list)`)

func outOfMemory(p *evidence.Subject, c evidence.Container) diagnosis.Finding {
	limits := c.Spec.Resources.Limits
	if c.Resources != nil && len(c.Resources.Limits) > 0 {
		limits = c.Resources.Limits // what is in force while a resize is outstanding
	}
	logs := endedLogsCommand(p, c)
	if limit, ok := limits[corev1.ResourceMemory]; ok {
		f := diagnosis.Found(CauseOOMKilled, "%s ran out of memory at its limit of %s", c, &limit).Try(logs)
		if owner, ok := editableOwner(p); ok && c.Role == evidence.RoleMain {
			doubled := limit.DeepCopy()
			doubled.Add(limit)
			f = f.Try(p.Kubectl("set", "resources", owner, "-c", c.Name, "--limits", "memory="+doubled.String()).
				Changing())
		}
		return f
	}
	if limit, ok := ptr.Deref(p.Spec.Resources, corev1.ResourceRequirements{}).Limits[corev1.ResourceMemory]; ok {
		return diagnosis.Found(CauseOOMKilled, "%s ran out of memory at the pod's limit of %s", c, &limit).Try(logs)
	}
	return diagnosis.Found(CauseOOMKilled, "%s has no memory limit, and was killed when node %s ran out of memory", c,
		p.Spec.NodeName).
		Try(p.DescribeNode())
}

// editableOwner names the pod's workload, if "kubectl set" can change its pods.
func editableOwner(p *evidence.Subject) (string, bool) {
	kind, name, _ := strings.Cut(p.Store.OwnerName(p.Pod), "/")
	return strings.ToLower(kind) + "/" + name, kind == "Deployment" || kind == "StatefulSet" || kind == "DaemonSet"
}

// signalNames has Linux's numbers, whatever this program runs on.
var signalNames = map[int32]string{
	1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS",
	8: "SIGFPE", 9: "SIGKILL", 11: "SIGSEGV", 13: "SIGPIPE", 15: "SIGTERM", 31: "SIGSYS",
}
