package containers

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// examineReady finds fault with a ready container only while it is on probation.
func examineReady(p *evidence.Subject, c evidence.Container) (diagnosis.Finding, bool) {
	looping := c.RestartCount >= evidence.CrashLoopRestarts
	if !c.OnProbation(p.Now) || ageUnknown(p, c) && !looping {
		return diagnosis.Finding{}, false
	}
	last, restarts, age := c.LastTerminationState.Terminated, text.Count(c.RestartCount, "restart"), evidence.Span(c.State.Running.StartedAt.Time, p.Now)
	var f diagnosis.Finding
	switch {
	case ageUnknown(p, c):
		f = diagnosis.Found(diagnosis.CauseUnknown, "%s is ready after %s, but the input does not show whether it stayed up; give the time at which it was saved with --at", c, restarts)
	case looping:
		f = explainExit(p, c, last)
		f.Evidence[0].Text += fmt.Sprintf("; ready again, but up for only %s", age)
		return f, true
	default:
		f = diagnosis.Found(diagnosis.CauseStarting, "%s is ready after %s, but has been up for only %s and may end again", c, restarts, age).Try(p.WaitCommand())
	}
	return f.Because(diagnosis.SourceStatus, "last run: "+evidence.DescribeExit(last)).Try(p.LogsCommand(c.Name, true)), true
}

// ageUnknown reports that "now" is only the container's own start, as it is for a file that holds
// nothing newer. The file may have been saved at any later time.
func ageUnknown(p *evidence.Subject, c evidence.Container) bool {
	const lag = 2 * time.Second
	own := podfacts.Latest(c.State.Running.StartedAt.Time, podfacts.Condition(p.Pod, corev1.PodReady).LastTransitionTime.Time)
	return p.Now.Equal(p.Store.NewestStamp) && p.Now.Sub(own) <= lag
}
