package lifecycle

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// This file tells a container that has recovered from one that is between two crashes.

const (
	// crashLoopRestarts is how many restarts turn "may mend itself" into "will not".
	crashLoopRestarts = 3
	// backOffReset is how long a run must last for the kubelet to forget the failures before it.
	backOffReset = 10 * time.Minute
	// runMargin is by how much the runs of a crash loop may differ in length.
	runMargin = 10 * time.Second
	// firstProbation is the longest that a single restart is held against a ready container.
	firstProbation = 15 * time.Second
)

// longRun reports whether a run's end is a new failure, and not one more round of a loop.
func longRun(run *corev1.ContainerStateTerminated) bool {
	return run.StartedAt.Unix() > 0 && run.FinishedAt.Sub(run.StartedAt.Time) >= backOffReset
}

// betweenFailures reports whether a running container has yet to outlive its last, short run.
func (c container) betweenFailures(now time.Time) bool {
	last := c.LastTerminationState.Terminated
	if c.State.Running == nil || last == nil || last.Reason == "Unknown" || last.StartedAt.Unix() <= 0 || longRun(last) {
		return false
	}
	return now.Sub(c.State.Running.StartedAt.Time) <= last.FinishedAt.Sub(last.StartedAt.Time)+runMargin
}

// onProbation reports whether a container's readiness is too new to believe: one in a crash loop
// is ready for a while in each round.
func (c container) onProbation(now time.Time) bool {
	return c.betweenFailures(now) && (c.RestartCount > 1 || now.Sub(c.State.Running.StartedAt.Time) < firstProbation)
}

// examineReady finds fault with a ready container only while it is on probation.
func (p *subject) examineReady(c container) (diagnosis.Finding, bool) {
	looping := c.RestartCount >= crashLoopRestarts
	if !c.onProbation(p.now) || p.ageUnknown(c) && !looping {
		return diagnosis.Finding{}, false
	}
	last, restarts, age := c.LastTerminationState.Terminated, text.Count(c.RestartCount, "restart"), span(c.State.Running.StartedAt.Time, p.now)
	var f diagnosis.Finding
	switch {
	case p.ageUnknown(c):
		f = diagnosis.Found(diagnosis.CauseUnknown, "%s is ready after %s, but the input does not show whether it stayed up; give the time at which it was saved with --at", c, restarts)
	case looping:
		f = p.explainExit(c, last)
		f.Evidence[0].Text += fmt.Sprintf("; ready again, but up for only %s", age)
		return f, true
	default:
		f = diagnosis.Found(diagnosis.CauseStarting, "%s is ready after %s, but has been up for only %s and may end again", c, restarts, age).Try(p.waitCommand())
	}
	return f.Because(diagnosis.SourceStatus, "last run: "+describeExit(last)).Try(p.logsCommand(c.Name, true)), true
}

// ageUnknown reports that "now" is only the container's own start, as it is for a file that holds
// nothing newer. The file may have been saved at any later time.
func (p *subject) ageUnknown(c container) bool {
	const lag = 2 * time.Second
	own := podfacts.Latest(c.State.Running.StartedAt.Time, podfacts.Condition(p.Pod, corev1.PodReady).LastTransitionTime.Time)
	return p.now.Equal(p.snapshot.newestStamp) && p.now.Sub(own) <= lag
}
