package lifecycle

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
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

const (
	// pickupAllowance is how long a scheduler or node may take to react to a new pod.
	pickupAllowance = 30 * time.Second
	// silenceAllowance is how long a start may show no progress before it stops looking normal.
	silenceAllowance = 5 * time.Minute
)

func succeeded(p *subject) []diagnosis.Finding {
	if p.Status.Phase != corev1.PodSucceeded {
		return nil
	}
	f := diagnosis.Found(diagnosis.CauseSucceeded, "Completed: its containers exited with code 0")
	for _, c := range containersOf(p.Pod) {
		if run := c.State.Terminated; run != nil && c.role == roleMain {
			f = f.Becausef(diagnosis.SourceStatus, "%s: %s", c, describeExit(run))
		}
	}
	return f.Alone()
}

// partlyCompleted explains a pod that is not ready because some of its work is done, such as a
// Job's pod whose proxy outlives the job.
func partlyCompleted(p *subject) []diagnosis.Finding {
	if p.Status.Phase != corev1.PodRunning || podfacts.Ready(p.Pod) {
		return nil
	}
	var done, running []string
	var since time.Time
	for _, c := range containersOf(p.Pod) {
		if c.role == roleMain && c.endedForGood(p.Pod) {
			done, since = append(done, c.String()), podfacts.Latest(since, c.State.Terminated.FinishedAt.Time)
		} else if c.State.Running != nil && (c.role == roleMain || p.workDone()) {
			running = append(running, c.Name)
		}
	}
	if done == nil || running == nil {
		return nil
	}
	f := diagnosis.Found(CausePartlyCompleted, "%s completed %s ago, and the pod waits for %s to exit", text.Few(done), span(since, p.now), text.Few(running))
	if !p.workDone() {
		f = f.Because(diagnosis.SourceSpec, "a helper that never exits belongs in initContainers, with restartPolicy Always")
	}
	return f.Try(p.logsCommand(running[0], false)).Alone()
}

func healthy(p *subject) []diagnosis.Finding {
	if p.Status.Phase != corev1.PodRunning || !podfacts.Ready(p.Pod) || p.nodeAbsent() {
		return nil
	}
	f := diagnosis.Found(diagnosis.CauseHealthy, "Running and ready")
	if since := podfacts.Condition(p.Pod, corev1.PodReady).LastTransitionTime; !since.IsZero() {
		f.Summary += " for " + span(since.Time, p.now)
	}
	for _, c := range containersOf(p.Pod) {
		if last := c.LastTerminationState.Terminated; last != nil && c.RestartCount > 0 {
			state := "has recovered"
			if c.betweenFailures(p.now) {
				state = "is back"
			}
			f = f.Becausef(diagnosis.SourceStatus, "%s %s after %s; the last run ended %s ago (%s)",
				c, state, text.Count(c.RestartCount, "restart"), span(last.FinishedAt.Time, p.now), describeExit(last))
		}
	}
	if podfacts.IsMirror(p.Pod) {
		f = f.Becausef(diagnosis.SourceSpec, "mirror of a static pod: its manifest is on node %s", p.Spec.NodeName)
	}
	return f.Alone()
}

func unmetGates(pod *corev1.Pod) []string {
	var gates []string
	for _, gate := range pod.Spec.ReadinessGates {
		if !podfacts.Holds(pod, gate.ConditionType) {
			gates = append(gates, string(gate.ConditionType))
		}
	}
	return gates
}

func readinessGates(p *subject) []diagnosis.Finding {
	gates := unmetGates(p.Pod)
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
	return f.Try(p.showField(".status.conditions")).Alone()
}

func (p *subject) boundAt() time.Time {
	return firstSet(podfacts.Condition(p.Pod, corev1.PodScheduled).LastTransitionTime.Time, p.CreationTimestamp.Time)
}

// notStarted covers a bound pod of which no rule found anything to say.
func notStarted(p *subject) []diagnosis.Finding {
	if podfacts.Ended(p.Pod) {
		return nil
	}
	if p.nodeAbsent() {
		return diagnosis.Found(diagnosis.CauseNodeGone, "bound to node %s, which does not exist", p.Spec.NodeName).Try(diagnosis.Kubectl("", "get", "nodes")).Alone()
	}
	untouched := p.Status.StartTime == nil && len(p.Status.ContainerStatuses) == 0 && len(p.events.reason("ProviderCreateSuccess")) == 0
	if untouched && p.now.Sub(p.boundAt()) >= 2*pickupAllowance {
		f := diagnosis.Found(CauseNotStartedByNode, "bound to node %s for %s, but the node has not reported on it", p.Spec.NodeName, span(p.boundAt(), p.now))
		return p.withNodeState(f).Try(p.nodeCommand()).Alone()
	}
	lastSign := podfacts.Latest(p.boundAt(), p.events.lastTime())
	for _, c := range containersOf(p.Pod) {
		if c.State.Running != nil {
			lastSign = podfacts.Latest(lastSign, c.State.Running.StartedAt.Time)
		} else if c.State.Terminated != nil {
			lastSign = podfacts.Latest(lastSign, c.State.Terminated.FinishedAt.Time)
		}
	}
	warnings := p.events.where(func(e event) bool { return e.warning && e.reason != "FailedScheduling" && e.last.Equal(lastSign) })
	if p.now.Sub(lastSign) >= silenceAllowance || len(warnings) > 0 {
		return nil
	}
	return diagnosis.Found(diagnosis.CauseStarting, "under way on node %s for %s, with no sign of trouble", p.Spec.NodeName, span(p.boundAt(), p.now)).
		Citing(p.events.newestEvidence()).Try(p.waitCommand()).Alone()
}

func unexplained(p *subject) diagnosis.Finding {
	f := diagnosis.Found(diagnosis.CauseUnknown, "the pod is %s and nothing in its status or events says why", describePhase(p.Pod))
	if len(p.events) == 0 {
		f = diagnosis.Found(diagnosis.CauseUnknown, "the pod is %s; its status does not say why, and it has no events (they expire, by default after an hour)", describePhase(p.Pod))
	}
	f = f.Because(diagnosis.SourceStatus, text.Labelled(p.Status.Reason, p.Status.Message))
	for _, c := range containersOf(p.Pod) {
		if w := c.State.Waiting; w != nil {
			f = f.Becausef(diagnosis.SourceStatus, "%s is waiting: %s", c, text.Labelled(w.Reason, w.Message))
			break
		}
	}
	return f.Citing(p.events.where(func(e event) bool { return e.warning }).newestEvidence()).Try(p.describe(), p.nodeLogCommand())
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
