package containers

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/logtext"
)

// The causes that the rules in this file find.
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
	f := exitCause(p, c, run)
	status := evidence.DescribeExit(run)
	if c.RestartCount > 0 && run.Reason != evidence.ReasonStatusUnknown {
		status += "; " + text.Count(c.RestartCount, "restart")
	}
	if w := c.State.Waiting; w != nil && w.Reason != "" {
		status += "; now " + w.Reason
	}
	f.Evidence = append([]diagnosis.Evidence{{diagnosis.SourceStatus, text.Clip(status, diagnosis.MaxText)}}, f.Evidence...)
	f.Permanent = f.Permanent || c.RestartCount >= evidence.CrashLoopRestarts && c.State.Running == nil && !evidence.LongRun(run)
	return f
}

func exitCause(p *evidence.Subject, c evidence.Container, run *corev1.ContainerStateTerminated) diagnosis.Finding {
	switch run.Reason {
	case evidence.ReasonStatusUnknown, "Unknown":
		return diagnosis.Found(CauseContainerLost, "node %s lost track of %s, so its exit code is made up", p.Spec.NodeName, c).
			Because(diagnosis.SourceStatus, run.Message).Try(p.DescribeNode())
	case "OOMKilled":
		return withLastWords(p, outOfMemory(p, c), c, run)
	case "StartError", "ContainerCannotRun":
		f := explainStartError(p, c, run.Message)
		if run.Message == "" {
			f = diagnosis.Found(CauseCommandNotRunnable, "the runtime could not start the command of %s", c).Try(p.Describe())
		}
		return f
	}
	if f, ok := killedByKubelet(p, c, run); ok {
		return f
	}
	lines := runLog(p, c, run)
	line := logtext.Telling(lines)
	logs := p.LogsCommand(c.Name, c.State.Running != nil)
	if line == "" {
		line = logtext.Telling(logtext.Lines(run.Message))
	}
	var f diagnosis.Finding
	switch signal := run.ExitCode - evidence.ExitSignalBase; {
	case run.ExitCode != 0 && len(lines) <= 2 && errtext.Mentions(line, "exec format error"):
		f = diagnosis.Found(CauseCommandNotRunnable, "%s is built for another architecture, or is a script without #!", c)
	case run.ExitCode == evidence.ExitNotFound, run.ExitCode == evidence.ExitNotExecutable,
		run.ExitCode != 0 && len(lines) == 1 && strings.HasPrefix(line, "exec ") && errtext.Mentions(line, "no such file", "permission denied"):
		f = diagnosis.Found(CauseCommandNotRunnable, "%s cannot run its command (exit code %d)", c, run.ExitCode)
	case evidence.StoppedPolitely(run) && couldBeKubelet(p, c) && len(p.Events.Of(c.Name)) == 0:
		f = diagnosis.Found(diagnosis.CauseUnknown, "%s ended with exit code %d; a probe or hook may have stopped it, but the events that would tell are not there", c, run.ExitCode)
		return withLastWords(p, f, c, run).Try(p.Describe())
	case signal > 0 && signal <= 64:
		f = diagnosis.Found(CauseKilledBySignal, "%s was killed by %s (exit code %d), and Kubernetes reports no reason", c, signalName(signal), run.ExitCode)
		return withLastWords(p, f, c, run).Try(logs)
	case c.Role == evidence.RoleInit:
		f = diagnosis.Found(CauseInitContainerFailed, "%s exited with code %d", c, run.ExitCode)
	case c.Role == evidence.RoleSidecar:
		f = diagnosis.Found(CauseSidecarFailed, "%s exited with code %d", c, run.ExitCode)
	case run.ExitCode == 0:
		f = diagnosis.Found(CauseContainerExitsZero, "%s exits with code 0, and restartPolicy Always starts it again", c)
		return withLastWords(p, f, c, run).Try(logs)
	default:
		f = diagnosis.Found(CauseContainerCrash, "%s exited with code %d", c, run.ExitCode)
	}
	f.Summary = text.Labelled(f.Summary, text.Clip(line, diagnosis.MaxText/3))
	if run.Message != line {
		f = f.Because(diagnosis.SourceStatus, logtext.Last(logtext.Lines(run.Message)))
	}
	for _, line := range logtext.Excerpt(lines) {
		f = f.Because(diagnosis.SourceLog, line)
	}
	return f.Try(logs)
}

// runLog returns the log of the run that ended. During a back-off both logs are that run's.
func runLog(p *evidence.Subject, c evidence.Container, run *corev1.ContainerStateTerminated) []string {
	switch {
	case c.State.Running != nil:
		return p.Log(c.Name, evidence.Previous)
	case run == c.State.Terminated && c.RestartCount == 0:
		return p.Log(c.Name, evidence.Current)
	case run == c.State.Terminated:
		return p.Log(c.Name, evidence.Current, evidence.Previous)
	}
	return p.Log(c.Name, evidence.Previous, evidence.Current)
}

func withLastWords(p *evidence.Subject, f diagnosis.Finding, c evidence.Container, run *corev1.ContainerStateTerminated) diagnosis.Finding {
	return f.Because(diagnosis.SourceLog, logtext.Last(runLog(p, c, run)))
}

func outOfMemory(p *evidence.Subject, c evidence.Container) diagnosis.Finding {
	limits := c.Spec.Resources.Limits
	if c.Resources != nil && len(c.Resources.Limits) > 0 {
		limits = c.Resources.Limits // what is in force while a resize is outstanding
	}
	logs := p.LogsCommand(c.Name, c.State.Running != nil)
	if limit, ok := limits[corev1.ResourceMemory]; ok {
		f := diagnosis.Found(CauseOOMKilled, "%s ran out of memory at its limit of %s", c, &limit).Try(logs)
		if kind, name, _ := strings.Cut(p.Store.OwnerName(p.Pod), "/"); editable(kind) && c.Role == evidence.RoleMain {
			doubled := limit.DeepCopy()
			doubled.Add(limit)
			f = f.Try(p.Kubectl("set", "resources", strings.ToLower(kind)+"/"+name, "-c", c.Name, "--limits", "memory="+doubled.String()).Changing())
		}
		return f
	}
	if p.Spec.Resources != nil {
		if limit, ok := p.Spec.Resources.Limits[corev1.ResourceMemory]; ok {
			return diagnosis.Found(CauseOOMKilled, "%s ran out of memory at the pod's limit of %s", c, &limit).Try(logs)
		}
	}
	return diagnosis.Found(CauseOOMKilled, "%s has no memory limit, and was killed when node %s ran out of memory", c, p.Spec.NodeName).Try(p.DescribeNode())
}

// editable reports whether "kubectl set" can change the pods of this kind of owner.
func editable(kind string) bool {
	return kind == "Deployment" || kind == "StatefulSet" || kind == "DaemonSet"
}

// signalName uses Linux's numbers, whatever this program runs on.
func signalName(n int32) string {
	names := map[int32]string{1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS",
		8: "SIGFPE", 9: "SIGKILL", 11: "SIGSEGV", 13: "SIGPIPE", 15: "SIGTERM", 31: "SIGSYS"}
	return cmp.Or(names[n], fmt.Sprintf("signal %d", n))
}
