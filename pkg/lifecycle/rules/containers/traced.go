package containers

import (
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// FailedUnderTrace explains the failures that a trace saw, where the pod's last state no longer
// shows them. A trace is about a stretch of time, so a container that came back has still failed.
func FailedUnderTrace(p *evidence.Subject) []diagnosis.Finding {
	history := p.Store.History(client.RefOf(p.Pod))
	if history == nil {
		return nil
	}
	var found []diagnosis.Finding
	for _, c := range evidence.ContainersOf(p.Pod) {
		if last, runs := c.LastTerminationState.Terminated, history.Failures(c.Name); last != nil && runs > 0 {
			found = append(found, explainExit(p, c, last).In(c.Name).As(diagnosis.Failing).
				Becausef(diagnosis.SourceStatus, "the trace saw %s fail; it was started again", text.Count(runs, "run")))
		}
	}
	if found == nil || diagnosis.VerdictOf(Explain(p)) == diagnosis.Failing {
		return nil
	}
	return found
}
