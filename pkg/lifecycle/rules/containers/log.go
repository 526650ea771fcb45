package containers

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/logtext"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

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

// reasonFor reads why a run ended from its log, or from its termination message if that says more.
func reasonFor(lines []string, run *corev1.ContainerStateTerminated) logtext.Reason {
	reason, written := logtext.Explain(lines), logtext.Explain(logtext.Lines(run.Message))
	if written.Line != "" && (reason.Kind == logtext.NoFault || written.Kind > reason.Kind) {
		reason.Line, reason.Kind = written.Line, written.Kind
	}
	return reason
}

func quoting(f diagnosis.Finding, lines []string) diagnosis.Finding {
	for _, line := range lines {
		f = f.Because(diagnosis.SourceLog, line)
	}
	return f
}

// withComplaint adds the log to a finding that does not rest on it, and names in the summary an
// error that the log ends with.
func withComplaint(f diagnosis.Finding, reason logtext.Reason) diagnosis.Finding {
	if reason.Kind == logtext.NoFault {
		return f.Because(diagnosis.SourceLog, reason.Line)
	}
	return quoting(f.Adding("; its log says: ", reason.Line), reason.Excerpt)
}

// endedLogsCommand prints the log of the run that ended last.
func endedLogsCommand(p *evidence.Subject, c evidence.Container) diagnosis.Command {
	if c.State.Running != nil {
		return p.LogsCommand(c.Name, evidence.Previous)
	}
	return p.LogsCommand(c.Name, evidence.Current)
}

// FailureLog returns what the log says for a finding that a program's own trouble can lead to, and
// until when that program ran.
func FailureLog(p *evidence.Subject, f diagnosis.Finding) (reason logtext.Reason, until time.Time, ok bool) {
	all := p.Containers()
	i := slices.IndexFunc(all, func(c evidence.Container) bool { return c.Name == f.Container })
	if i < 0 {
		return logtext.Reason{}, time.Time{}, false
	}
	c := all[i]
	run := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	switch f.Cause {
	case CauseInitContainerRunning, CauseReadinessProbeFailed, CauseStartupProbeFailed:
		if c.State.Running != nil && !c.BetweenFailures(p.Now) {
			return logtext.Explain(p.Log(c.Name, evidence.Current)), p.Now, true
		}
	case CauseContainerCrash, CauseInitContainerFailed, CauseSidecarFailed, CauseContainerExitsZero,
		CauseKilledBySignal, CauseLivenessProbeFailed:
	default:
		return logtext.Reason{}, time.Time{}, false
	}
	if run == nil {
		return logtext.Reason{}, time.Time{}, false
	}
	return reasonFor(runLog(p, c, run), run), evidence.FirstSet(run.FinishedAt.Time, p.Now), true
}
