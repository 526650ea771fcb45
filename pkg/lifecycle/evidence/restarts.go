package evidence

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// ReasonStatusUnknown marks a container that the kubelet lost. The others are exit codes of a shell.
const (
	ReasonStatusUnknown = "ContainerStatusUnknown"

	ExitNotExecutable = 126
	ExitNotFound      = 127
	ExitSignalBase    = 128
	exitKilled        = ExitSignalBase + 9
	exitTerminated    = ExitSignalBase + 15
)

// StoppedPolitely reports an exit code that the kubelet's SIGTERM, or its SIGKILL after it, leaves.
func StoppedPolitely(run *corev1.ContainerStateTerminated) bool {
	return run.ExitCode == 0 || run.ExitCode == exitKilled || run.ExitCode == exitTerminated
}

// These tell a container that has recovered from one that is between two crashes.
const (
	// CrashLoopRestarts is how many restarts turn "may mend itself" into "will not".
	CrashLoopRestarts = 3
	// backOffReset is how long a run must last for the kubelet to forget the failures before it.
	backOffReset = 10 * time.Minute
	// runMargin is by how much the runs of a crash loop may differ in length.
	runMargin = 10 * time.Second
	// firstProbation is the longest that a single restart is held against a ready container.
	firstProbation = 15 * time.Second
)

// LongRun reports whether a run's end is a new failure, and not one more round of a loop.
func LongRun(run *corev1.ContainerStateTerminated) bool {
	return run.StartedAt.Unix() > 0 && run.FinishedAt.Sub(run.StartedAt.Time) >= backOffReset
}

// BetweenFailures reports whether a running container has yet to outlive its last, short run.
func (c Container) BetweenFailures(now time.Time) bool {
	last := c.LastTerminationState.Terminated
	if c.State.Running == nil || last == nil || last.Reason == "Unknown" || last.StartedAt.Unix() <= 0 || LongRun(last) {
		return false
	}
	return now.Sub(c.State.Running.StartedAt.Time) <= last.FinishedAt.Sub(last.StartedAt.Time)+runMargin
}

// OnProbation reports whether a container's readiness is too new to believe: one in a crash loop
// is ready for a while in each round.
func (c Container) OnProbation(now time.Time) bool {
	return c.BetweenFailures(now) && (c.RestartCount > 1 || now.Sub(c.State.Running.StartedAt.Time) < firstProbation)
}
