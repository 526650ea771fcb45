package worker

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// recover reads back what an earlier process wrote in the pod's status. An
// attempt recorded there is never started again, whatever the backend knows.
func (w *Worker) recover() {
	status := &w.pod.Status
	if status.StartTime == nil {
		return
	}
	w.startTime = status.StartTime.Time
	for _, ip := range status.PodIPs {
		w.setup.podIPs = append(w.setup.podIPs, ip.IP)
	}
	statuses := slices.Concat(status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses)
	for _, c := range w.containers {
		if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == c.name }); i >= 0 {
			w.recoverContainer(c, statuses[i])
		}
	}
	w.setup.inBackend, w.edits.unsent = true, true
	w.recoverResize()
	w.adoptIfStarted()
}

// adoptIfStarted takes a pod that has run as admitted, even if it would no
// longer fit: a restart of the node must not end it.
func (w *Worker) adoptIfStarted() {
	if w.admitted || podfacts.Ended(w.pod) || w.end != nil {
		return
	}
	for i, c := range w.containers {
		if c.current != nil && c.role != ephemeral {
			w.admitted, w.initPassed = true, min(i, len(w.pod.Spec.InitContainers))
		}
	}
	if w.admitted {
		w.setup.inBackend, w.setup.hasSandbox = true, true
		w.host.Ledger.Adopt(w.allocatedPod())
	}
}

func (w *Worker) recoverContainer(c *container, s corev1.ContainerStatus) {
	if s.Resources != nil {
		// A resize that was under way is made again.
		c.allocated = *s.Resources
	}
	record := func(number int32, containerID string) *attempt {
		_, backendID, _ := strings.Cut(containerID, "://")
		id := provider.ID{Pod: w.ref, Container: c.name, Attempt: int(number)}
		status := provider.Status{ID: id, State: provider.Waiting, BackendID: backendID, ImageID: s.ImageID}
		return &attempt{Status: status, image: s.Image, resources: c.allocated, recorded: true}
	}
	exited := func(number int32, t *corev1.ContainerStateTerminated) *attempt {
		a := record(number, t.ContainerID)
		a.State, a.ExitCode, a.Reason, a.Message = provider.Exited, t.ExitCode, t.Reason, t.Message
		a.StartedAt, a.FinishedAt, a.exitSeenAt = t.StartedAt.Time, t.FinishedAt.Time, t.FinishedAt.Time
		return a
	}
	last := s.LastTerminationState.Terminated
	switch {
	case s.State.Terminated != nil:
		c.current = exited(s.RestartCount, s.State.Terminated)
	case s.ContainerID == "":
		return
	case s.State.Running != nil:
		a := record(s.RestartCount, s.ContainerID)
		a.State, a.StartedAt = provider.Running, s.State.Running.StartedAt.Time
		a.postStartDone, a.started, a.probeReady = true, ptr.Deref(s.Started, false), s.Ready
		c.current = a
	case last != nil && last.ContainerID == s.ContainerID:
		// It waits for its next attempt, and the last state is that of the latest.
		c.current, last = exited(s.RestartCount, last), nil
		c.current.mustRestart = true
	default:
		c.current = record(s.RestartCount, s.ContainerID)
	}
	if last != nil && s.RestartCount > 0 {
		c.previous = exited(s.RestartCount-1, last)
	}
	c.crashes = int(s.RestartCount)

	if simulator, ok := w.host.Provider.(provider.Simulator); ok {
		for _, a := range []*attempt{c.previous, c.current} {
			if a != nil && a.Reason != provider.ReasonStartError && a.Reason != reasonLost {
				simulator.Restore(w.pod, a.Status)
			}
		}
	}
}

// recallSecrets reads again what an earlier process gave the attempt, before any words of the backend are shown.
func (w *Worker) recallSecrets(c *container) {
	const timeout = 5 * time.Second
	if c.current.secretsKnown {
		return
	}
	ctx, cancel := context.WithTimeout(w.ctx, timeout)
	defer cancel()
	_, _, envErr := w.inputs.Container(ctx, w.pod, c.spec, w.placement())
	_, _, loginErr := w.inputs.Credentials(ctx, w.pod, c.spec.Image)
	c.current.secretsKnown = envErr == nil && loginErr == nil
}
