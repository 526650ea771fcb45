package containers

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// CauseRestartingByRule is found in a pod with a RestartAllContainers rule.
var CauseRestartingByRule = diagnosis.Declare(diagnosis.Declaration{
	ID: "restarting-by-rule", Area: diagnosis.Containers, Verdict: diagnosis.Waiting,
	Meaning: "A container's exit matched a restart rule, and the kubelet restarts all of the pod's containers in place",
	Fix:     "Wait; if it keeps happening, read that container's log",
})

// reasonRestartingAll comes with a made-up exit code of 137, and with no times.
const reasonRestartingAll = "RestartingAllContainers"

// restartsAll reports a restart in place that is about to begin, or is removing the containers.
func restartsAll(p *evidence.Subject) bool {
	if podfacts.Ended(p.Pod) {
		return false
	}
	return podfacts.Holds(p.Pod, corev1.AllContainersRestarting) ||
		slices.ContainsFunc(p.Containers(), func(c evidence.Container) bool {
			if w := c.State.Waiting; w != nil {
				return w.Reason == reasonRestartingAll
			}
			run := c.State.Terminated
			return run != nil && c.ActionOn(run.ExitCode) == corev1.ContainerRestartRuleActionRestartAllContainers
		})
}

func restartingByRule(p *evidence.Subject) diagnosis.Finding {
	var ruled []string
	var restarts int32
	for _, c := range p.Containers() {
		restarts = max(restarts, c.RestartCount)
		for _, rule := range c.Spec.RestartPolicyRules {
			if rule.Action == corev1.ContainerRestartRuleActionRestartAllContainers && rule.ExitCodes != nil {
				ruled = append(ruled, fmt.Sprintf("%s, exit code %s %v", c, rule.ExitCodes.Operator,
					rule.ExitCodes.Values))
			}
		}
	}
	c := podfacts.Condition(p.Pod, corev1.AllContainersRestarting)
	return diagnosis.Found(CauseRestartingByRule, "it restarts in place because of a restart rule (RestartAllContainers)").
		Saying(strings.Join(ruled, "; ")).Because(diagnosis.SourceStatus, text.Labelled(c.Reason, c.Message)).
		Because(diagnosis.SourceStatus, text.Count(restarts, "restart")+" so far").Try(p.WaitCommand())
}

// examineReady finds fault with a ready container only while it is on probation.
func examineReady(p *evidence.Subject, c evidence.Container) (diagnosis.Finding, bool) {
	if !c.OnProbation(p.Now) {
		return diagnosis.Finding{}, false
	}
	last := c.LastTerminationState.Terminated
	restarts, age := text.Count(c.RestartCount, "restart"), evidence.Span(c.State.Running.StartedAt.Time, p.Now)
	var f diagnosis.Finding
	switch {
	case ageUnknown(p, c):
		const summary = "%s is ready after %s, but the input does not show whether it stayed up; " +
			"give the time at which it was saved with --at"
		f = diagnosis.Found(diagnosis.CauseUnknown, summary, c, restarts)
	case c.RestartCount >= evidence.CrashLoopRestarts:
		f = explainExit(p, c, last)
		f.Evidence[0].Text += "; ready again, but up for only " + age
		return f, true
	default:
		const summary = "%s is ready after %s, but has been up for only %s and may end again"
		f = diagnosis.Found(diagnosis.CauseStarting, summary, c, restarts, age).Try(p.WaitCommand())
	}
	return f.Because(diagnosis.SourceStatus, "last run: "+evidence.DescribeExit(last)).Try(endedLogsCommand(p, c)), true
}

// ageUnknown reports that "now" is only the container's own start, as it is for a file that holds
// nothing newer. The file may have been saved at any later time.
func ageUnknown(p *evidence.Subject, c evidence.Container) bool {
	const lag = 2 * time.Second
	ready := podfacts.Condition(p.Pod, corev1.PodReady)
	own := podfacts.Latest(c.State.Running.StartedAt.Time, ready.LastTransitionTime.Time)
	return p.Now.Equal(p.Store.NewestStamp) && p.Now.Sub(own) <= lag
}

// FailedUnderTrace explains the failures that a trace saw, where the pod's last state no longer
// shows them. A trace is about a stretch of time, so a container that came back has still failed.
func FailedUnderTrace(p *evidence.Subject) []diagnosis.Finding {
	history := p.Store.History(client.RefOf(p.Pod))
	if history == nil {
		return nil
	}
	var found []diagnosis.Finding
	for _, c := range p.Containers() {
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
