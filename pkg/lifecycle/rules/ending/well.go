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

// The causes of a pod whose containers are well, and that is not ready.
var (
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

// Succeeded is the rule for a pod that has completed.
func Succeeded(p *evidence.Subject) []diagnosis.Finding {
	if p.Status.Phase != corev1.PodSucceeded {
		return nil
	}
	f := diagnosis.Found(diagnosis.CauseSucceeded, "Completed: its containers exited with code 0")
	for _, c := range p.Containers() {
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
	for _, c := range p.Containers() {
		if c.Role == evidence.RoleMain && c.EndedForGood(p.Pod) {
			done = append(done, c.String())
			since = podfacts.Latest(since, c.State.Terminated.FinishedAt.Time)
		} else if c.State.Running != nil && (c.Role == evidence.RoleMain || p.WorkDone()) {
			running = append(running, c.Name)
		}
	}
	if done == nil || running == nil {
		return nil
	}
	f := diagnosis.Found(CausePartlyCompleted, "%s completed %s ago, and the pod waits for %s to exit",
		text.Few(done), evidence.Span(since, p.Now), text.Few(running))
	if !p.WorkDone() {
		f = f.Because(diagnosis.SourceSpec, "a helper that never exits belongs in initContainers, with restartPolicy Always")
	}
	return f.Try(p.LogsCommand(running[0], evidence.Current)).Alone()
}

// Healthy is the rule for a pod that is ready.
func Healthy(p *evidence.Subject) []diagnosis.Finding {
	if p.Status.Phase != corev1.PodRunning || !podfacts.Ready(p.Pod) || p.NodeAbsent() {
		return nil
	}
	ready := podfacts.Condition(p.Pod, corev1.PodReady)
	// Only a node that keeps track of generations sets one here.
	if ready.ObservedGeneration > 0 && ready.ObservedGeneration < p.Generation {
		return diagnosis.Found(diagnosis.CauseStarting, "node %s has yet to report on the pod's changed spec",
			p.Spec.NodeName).
			Becausef(diagnosis.SourceStatus, "ready as of generation %d of %d", ready.ObservedGeneration, p.Generation).
			Try(p.WaitCommand()).Alone()
	}
	f := diagnosis.Found(diagnosis.CauseHealthy, "Running and ready")
	if since := ready.LastTransitionTime; !since.IsZero() {
		f.Summary += " for " + evidence.Span(since.Time, p.Now)
	}
	for _, c := range p.Containers() {
		if last := c.LastTerminationState.Terminated; last != nil && c.RestartCount > 0 {
			state := "has recovered"
			if c.BetweenFailures(p.Now) {
				state = "is back"
			}
			f = f.Adding("; ", fmt.Sprintf("%s %s after %s", c, state, text.Count(c.RestartCount, "restart"))).
				Becausef(diagnosis.SourceStatus, "the last run of %s ended %s ago (%s)",
					c, evidence.Span(last.FinishedAt.Time, p.Now), evidence.DescribeExit(last))
		}
	}
	if podfacts.IsMirror(p.Pod) {
		f = f.Becausef(diagnosis.SourceSpec, "mirror of a static pod: its manifest is on node %s", p.Spec.NodeName)
	}
	return f.Alone()
}

// ReadinessGates is the rule for a pod that only another controller keeps from being ready.
func ReadinessGates(p *evidence.Subject) []diagnosis.Finding {
	gates := evidence.UnmetGates(p.Pod)
	if len(gates) == 0 || podfacts.Ready(p.Pod) || !podfacts.Holds(p.Pod, corev1.ContainersReady) {
		return nil
	}
	f := diagnosis.Found(CauseReadinessGate, "its containers are ready, but readiness gate %s is not met",
		strings.Join(gates, ", "))
	for _, gate := range gates {
		if c := podfacts.Condition(p.Pod, corev1.PodConditionType(gate)); c.Status != "" {
			said := text.Labelled(c.Reason, c.Message)
			f = f.Saying(said).Because(diagnosis.SourceStatus, text.Labelled(fmt.Sprintf("%s=%s", gate, c.Status), said))
		} else {
			f = f.Becausef(diagnosis.SourceStatus, "no controller has set the condition %s", gate)
		}
	}
	return f.Try(p.ShowField(".status.conditions")).Alone()
}
