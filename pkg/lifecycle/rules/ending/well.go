// Package ending explains where a pod has ended up: well, finished, deleted, stopped by its node or
// stranded on it.
package ending

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The causes that the rules in this file find.
var (
	CauseNotStartedByNode = diagnosis.Declare(diagnosis.Declaration{
		ID: "not-started-by-node", Area: diagnosis.Setup, Verdict: diagnosis.Failing,
		Meaning: "Bound for a minute, and the node has not reported on it",
		Fix:     "Check the kubelet or the virtual node's process",
	})
	CauseReadinessGate = diagnosis.Declare(diagnosis.Declaration{
		ID: "readiness-gate", Area: diagnosis.Containers, Verdict: diagnosis.Waiting,
		Meaning: "Its containers are ready, and a readiness gate is not",
		Fix:     "Check the controller that sets the condition",
	})
	CausePartlyCompleted = diagnosis.Declare(diagnosis.Declaration{
		ID: "partly-completed", Area: diagnosis.Containers, Verdict: diagnosis.Waiting,
		Meaning: "A container has finished, and another keeps the pod running",
		Fix:     "Wait; make a helper that never exits a sidecar",
	})
)

func Succeeded(p *evidence.Subject) []diagnosis.Finding {
	if p.Status.Phase != corev1.PodSucceeded {
		return nil
	}
	f := diagnosis.Found(diagnosis.CauseSucceeded, "Completed: its containers exited with code 0")
	for _, c := range evidence.ContainersOf(p.Pod) {
		if run := c.State.Terminated; run != nil && c.Role == evidence.RoleMain {
			f = f.Becausef(diagnosis.SourceStatus, "%s: %s", c, evidence.DescribeExit(run))
		}
	}
	return f.Alone()
}

// PartlyCompleted explains a pod that is not ready because some of its work is done, such as a
// Job's pod whose proxy outlives the job.
func PartlyCompleted(p *evidence.Subject) []diagnosis.Finding {
	if p.Status.Phase != corev1.PodRunning || podfacts.Ready(p.Pod) {
		return nil
	}
	var done, running []string
	var since time.Time
	for _, c := range evidence.ContainersOf(p.Pod) {
		if c.Role == evidence.RoleMain && c.EndedForGood(p.Pod) {
			done, since = append(done, c.String()), podfacts.Latest(since, c.State.Terminated.FinishedAt.Time)
		} else if c.State.Running != nil && (c.Role == evidence.RoleMain || p.WorkDone()) {
			running = append(running, c.Name)
		}
	}
	if done == nil || running == nil {
		return nil
	}
	f := diagnosis.Found(CausePartlyCompleted, "%s completed %s ago, and the pod waits for %s to exit", text.Few(done), evidence.Span(since, p.Now), text.Few(running))
	if !p.WorkDone() {
		f = f.Because(diagnosis.SourceSpec, "a helper that never exits belongs in initContainers, with restartPolicy Always")
	}
	return f.Try(p.LogsCommand(running[0], false)).Alone()
}

func Healthy(p *evidence.Subject) []diagnosis.Finding {
	if p.Status.Phase != corev1.PodRunning || !podfacts.Ready(p.Pod) || p.NodeAbsent() {
		return nil
	}
	f := diagnosis.Found(diagnosis.CauseHealthy, "Running and ready")
	if since := podfacts.Condition(p.Pod, corev1.PodReady).LastTransitionTime; !since.IsZero() {
		f.Summary += " for " + evidence.Span(since.Time, p.Now)
	}
	for _, c := range evidence.ContainersOf(p.Pod) {
		if last := c.LastTerminationState.Terminated; last != nil && c.RestartCount > 0 {
			state := "has recovered"
			if c.BetweenFailures(p.Now) {
				state = "is back"
			}
			f = f.Becausef(diagnosis.SourceStatus, "%s %s after %s; the last run ended %s ago (%s)",
				c, state, text.Count(c.RestartCount, "restart"), evidence.Span(last.FinishedAt.Time, p.Now), evidence.DescribeExit(last))
		}
	}
	if podfacts.IsMirror(p.Pod) {
		f = f.Becausef(diagnosis.SourceSpec, "mirror of a static pod: its manifest is on node %s", p.Spec.NodeName)
	}
	return f.Alone()
}

func ReadinessGates(p *evidence.Subject) []diagnosis.Finding {
	gates := evidence.UnmetGates(p.Pod)
	if len(gates) == 0 || podfacts.Ready(p.Pod) || !podfacts.Holds(p.Pod, corev1.ContainersReady) {
		return nil
	}
	f := diagnosis.Found(CauseReadinessGate, "its containers are ready, but readiness gate %s is not met", strings.Join(gates, ", "))
	for _, gate := range gates {
		if c := podfacts.Condition(p.Pod, corev1.PodConditionType(gate)); c.Status != "" {
			f = f.Because(diagnosis.SourceStatus, text.Labelled(fmt.Sprintf("%s=%s", gate, c.Status), text.Labelled(c.Reason, c.Message)))
		} else {
			f = f.Becausef(diagnosis.SourceStatus, "no controller has set the condition %s", gate)
		}
	}
	return f.Try(p.ShowField(".status.conditions")).Alone()
}

// NotStarted covers a bound pod of which no rule found anything to say.
func NotStarted(p *evidence.Subject) []diagnosis.Finding {
	if podfacts.Ended(p.Pod) {
		return nil
	}
	if p.NodeAbsent() {
		return diagnosis.Found(diagnosis.CauseNodeGone, "bound to node %s, which does not exist", p.Spec.NodeName).Try(diagnosis.Kubectl("", "get", "nodes")).Alone()
	}
	untouched := p.Status.StartTime == nil && len(p.Status.ContainerStatuses) == 0 && len(p.Events.WithReason("ProviderCreateSuccess")) == 0
	if untouched && p.Now.Sub(p.BoundAt()) >= 2*evidence.PickupAllowance {
		f := diagnosis.Found(CauseNotStartedByNode, "bound to node %s for %s, but the node has not reported on it", p.Spec.NodeName, evidence.Span(p.BoundAt(), p.Now))
		return p.WithNodeState(f).Try(p.NodeCommand()).Alone()
	}
	lastSign := podfacts.Latest(p.BoundAt(), p.Events.LastTime())
	for _, c := range evidence.ContainersOf(p.Pod) {
		if c.State.Running != nil {
			lastSign = podfacts.Latest(lastSign, c.State.Running.StartedAt.Time)
		} else if c.State.Terminated != nil {
			lastSign = podfacts.Latest(lastSign, c.State.Terminated.FinishedAt.Time)
		}
	}
	warnings := p.Events.Where(func(e evidence.Event) bool {
		return e.Warning && e.Reason != "FailedScheduling" && e.Last.Equal(lastSign)
	})
	if p.Now.Sub(lastSign) >= evidence.SilenceAllowance || len(warnings) > 0 {
		return nil
	}
	return diagnosis.Found(diagnosis.CauseStarting, "under way on node %s for %s, with no sign of trouble", p.Spec.NodeName, evidence.Span(p.BoundAt(), p.Now)).
		Citing(p.Events.NewestEvidence()).Try(p.WaitCommand()).Alone()
}

func Unexplained(p *evidence.Subject) diagnosis.Finding {
	f := diagnosis.Found(diagnosis.CauseUnknown, "the pod is %s and nothing in its status or events says why", describePhase(p.Pod))
	if len(p.Events) == 0 {
		f = diagnosis.Found(diagnosis.CauseUnknown, "the pod is %s; its status does not say why, and it has no events (they expire, by default after an hour)", describePhase(p.Pod))
	}
	f = f.Because(diagnosis.SourceStatus, text.Labelled(p.Status.Reason, p.Status.Message))
	for _, c := range evidence.ContainersOf(p.Pod) {
		if w := c.State.Waiting; w != nil {
			f = f.Becausef(diagnosis.SourceStatus, "%s is waiting: %s", c, text.Labelled(w.Reason, w.Message))
			break
		}
	}
	return f.Citing(p.Events.Where(func(e evidence.Event) bool { return e.Warning }).NewestEvidence()).Try(p.Describe(), p.NodeLogCommand())
}

func describePhase(pod *corev1.Pod) string {
	switch pod.Status.Phase {
	case corev1.PodRunning:
		return "Running but not ready"
	case "":
		return "without a phase"
	default:
		return string(pod.Status.Phase)
	}
}
