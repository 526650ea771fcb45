// Package containers explains a pod by its containers: images, exits, probes, restarts and resizes.
package containers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/logtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// The causes of a container that runs.
var (
	CauseInitContainerRunning = diagnosis.Declare(diagnosis.Declaration{
		ID: "init-container-running", Area: diagnosis.Containers, Verdict: diagnosis.Waiting,
		Meaning: "An init container has not finished",
		Fix:     "Read its log for what it waits for",
	})
	CauseDeviceUnhealthy = diagnosis.Declare(diagnosis.Declaration{
		ID: "device-unhealthy", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "The driver reports that a device of the container, such as a GPU, is unhealthy",
		Fix:     "Replace the pod, so that it gets another device, and repair the node",
	})
)

// Explain reports each container on its own, since they fail independently.
func Explain(p *evidence.Subject) []diagnosis.Finding {
	if restartsAll(p) {
		return restartingByRule(p).Alone()
	}
	var found []diagnosis.Finding
	for _, c := range p.Containers() {
		if f, ok := examine(p, c); ok {
			found = append(found, f.In(c.Name))
		}
		if f, ok := unhealthyDevice(p, c); ok {
			found = append(found, f.In(c.Name))
		}
	}
	if found == nil {
		return nil
	}
	// A container that is merely not up yet adds nothing to one that fails.
	passing := func(f diagnosis.Finding) bool {
		return f.Cause == diagnosis.CauseStarting || f.Cause == CauseRestartingByRule
	}
	if others := slices.DeleteFunc(slices.Clone(found), passing); len(others) > 0 {
		found = others
	} else if slices.ContainsFunc(found, func(f diagnosis.Finding) bool { return f.Cause == CauseRestartingByRule }) {
		found = restartingByRule(p).Alone()
	}
	return append(found, Resize(p)...)
}

func examine(p *evidence.Subject, c evidence.Container) (diagnosis.Finding, bool) {
	switch {
	case c.Role == evidence.RoleSidecar && (podfacts.Ended(p.Pod) || p.WorkDone()):
		return diagnosis.Finding{}, false // the kubelet kills sidecars before it ends the pod
	case c.State.Terminated != nil:
		run := c.State.Terminated
		if run.ExitCode == 0 && (podfacts.Ended(p.Pod) || !c.RestartsOnSuccess(p.Pod)) || neverRan(p, c) {
			return diagnosis.Finding{}, false
		}
		return explainExit(p, c, run), true
	case podfacts.Ended(p.Pod) && (c.State.Running != nil || c.Queued()):
		return diagnosis.Finding{}, false
	case c.State.Running != nil:
		return examineRunning(p, c)
	case c.Queued():
		return examineQueued(p, c)
	}
	return examineWaiting(p, c)
}

// neverRan spots the made-up exit that the kubelet gives to containers behind a failed init container.
func neverRan(p *evidence.Subject, c evidence.Container) bool {
	return c.State.Terminated.Reason == evidence.ReasonStatusUnknown &&
		slices.ContainsFunc(p.Containers(), func(other evidence.Container) bool {
			run := other.State.Terminated
			return other.Role == evidence.RoleInit && run != nil && run.ExitCode != 0 &&
				run.Reason != evidence.ReasonStatusUnknown
		})
}

func examineQueued(p *evidence.Subject, c evidence.Container) (diagnosis.Finding, bool) {
	if pull, ok := p.PullUnderWay(c); ok {
		return pulling(p, c, pull), true
	}
	last := c.LastTerminationState.Terminated
	if last != nil && (last.Reason == evidence.ReasonStatusUnknown || last.ExitCode != 0 && last.Reason != "Unknown") {
		return explainExit(p, c, last), true
	}
	// The status lags behind these events.
	events := p.Events.Of(c.Name)
	if e, _ := events.Newest(); e.Reason == "Failed" && len(failedPulls(p, c)) > 0 {
		return explainPull(p, c, "", ""), true
	}
	if e, ok := events.WithReason("Started").Newest(); ok && c.HasPostStart() {
		const summary = "%s started %s ago and its postStart hook has not returned"
		return diagnosis.Found(diagnosis.CauseStarting, summary, c, evidence.Span(e.Last, p.Now)).Citing(e.Evidence()).
			Try(p.Describe()), true
	}
	return diagnosis.Finding{}, false
}

func examineRunning(p *evidence.Subject, c evidence.Container) (diagnosis.Finding, bool) {
	switch {
	case c.Role != evidence.RoleInit && c.Ready:
		return examineReady(p, c)
	case c.BetweenFailures(p.Now):
		// Its probes fail because of what ended the last run.
		return explainExit(p, c, c.LastTerminationState.Terminated), true
	case c.Role == evidence.RoleInit:
		said := logtext.Explain(p.Log(c.Name, evidence.Current))
		f := diagnosis.Found(CauseInitContainerRunning, "%s has been running for %s, and the pod waits for it",
			c, evidence.Span(c.State.Running.StartedAt.Time, p.Now)).Adding("; its log says: ", said.Line)
		return quoting(f, said.Excerpt).Try(p.LogsCommand(c.Name, evidence.Current)), true
	}
	return examineProbes(p, c)
}

func unhealthyDevice(p *evidence.Subject, c evidence.Container) (diagnosis.Finding, bool) {
	for _, status := range c.AllocatedResourcesStatus {
		for _, device := range status.Resources {
			if device.Health == corev1.ResourceHealthStatusUnhealthy {
				f := diagnosis.Found(CauseDeviceUnhealthy, "device %s (%s) of %s on node %s is unhealthy",
					device.ResourceID, status.Name, c, p.Spec.NodeName).Saying(ptr.Deref(device.Message, ""))
				return roots.InNode(p, f).Try(p.ShowField("..allocatedResourcesStatus")), true
			}
		}
	}
	return diagnosis.Finding{}, false
}
