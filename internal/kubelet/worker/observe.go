package worker

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	reasonLost   = "ContainerStatusUnknown"
	messageLost  = "The container could not be located in the backend"
	messageUnrun = "The container could not be located when the pod was terminated"
)

// observe brings the containers in line with what the backend says.
func (w *Worker) observe(listing Listing) {
	for _, c := range w.containers {
		found := false
		for _, s := range listing.Attempts {
			if s.ID.Container == c.name {
				w.observeAttempt(c, s)
				found = found || c.current.is(s)
			}
		}
		if a := c.current; a != nil && !found && listing.Began.After(a.since) {
			a.absent = true
			if c.live() {
				w.lose(c)
			}
		}
	}
	w.adoptIfStarted()
	if listing.Began.After(w.setup.unsureSince) {
		w.setup.unsureSince = time.Time{}
		w.inbox.awaiting.Store(false)
	}
}

// awaitListing notes that only a Listing begun after now can be trusted.
func (w *Worker) awaitListing() {
	w.setup.unsureSince = time.Now()
	w.inbox.awaiting.Store(true)
	w.host.Relist()
}

func (w *Worker) observeAttempt(c *container, s provider.Status) {
	w.setup.inBackend = true
	switch {
	case c.current.is(s) && c.live():
		w.update(c, s)
	case c.current.is(s):
		w.confirmExited(c.current, s)
	case c.previous.is(s):
		w.confirmExited(c.previous, s)
	case c.current != nil && s.ID.Attempt <= c.current.restarts():
		w.leftovers.ids.Insert(s.ID)
	case w.setup.launching != c:
		// A start whose reply was lost, or that the last process never reported.
		found := provider.Status{ID: s.ID, State: provider.Waiting}
		w.push(c, &attempt{Status: found, image: c.spec.Image, resources: c.allocated})
		w.update(c, s)
	}
}

// confirmExited keeps an outcome final: an attempt that was given up for lost
// and then turns up running is removed, so that nothing runs twice.
func (w *Worker) confirmExited(a *attempt, s provider.Status) {
	if a.recorded {
		a.Requeues = a.restarts() - s.ID.Attempt
		a.ID, a.recorded = s.ID, false
	}
	a.absent = false
	if s.State != provider.Exited {
		w.leftovers.ids.Insert(s.ID)
	}
}

// push makes a the container's current attempt.
func (w *Worker) push(c *container, a *attempt) {
	if c.previous != nil && !c.previous.absent {
		w.leftovers.ids.Insert(c.previous.ID)
	}
	if old := c.current; old != nil {
		if c.live() {
			w.lose(c)
		}
		if ranLong(old) {
			c.crashes = 0
		}
		if !old.resized {
			c.crashes++
		}
	}
	c.previous, c.current, c.waiting = c.current, a, nil
}

func (w *Worker) lose(c *container) {
	a := c.current
	a.State, a.ExitCode, a.Reason, a.Message = provider.Exited, provider.ExitKilled, reasonLost, messageLost
	a.exitSeenAt = w.now
	a.endMonitor()
}

// update applies a new status to the current attempt, which has not exited.
func (w *Worker) update(c *container, s provider.Status) {
	a := c.current
	old := a.Status
	if s.Message != "" || s.Unready != "" || s.ExitCode != 0 {
		w.recallSecrets(c)
	}
	s.Message, s.Unready = w.inputs.Redact(s.Message), w.inputs.Redact(s.Unready)
	if s.ID.Attempt+s.Requeues > a.restarts() {
		w.requeue(c)
		old.State, old.StartedAt = provider.Waiting, time.Time{}
	}
	if s.State == provider.Running && s.StartedAt.IsZero() {
		s.StartedAt = cmp.Or(old.StartedAt, w.now)
	}
	a.Status, a.listed, a.recorded = s, true, false
	if s.IP != "" {
		w.setup.podIPs = []string{s.IP}
	}
	if old.State == provider.Waiting && s.State != provider.Waiting && !s.StartedAt.IsZero() &&
		s.Reason != provider.ReasonStartError {
		w.note(c, "Started", "Started container "+c.name)
	}
	switch s.State {
	case provider.Waiting:
		if s.Reason != old.Reason || s.Message != old.Message {
			w.warnOfWait(c, s.Reason, s.Message)
		}
	case provider.Running:
		if s.Unready != "" && s.Unready != old.Unready {
			w.warn(c, "Unhealthy", "Readiness probe failed: "+s.Unready)
		}
		if a.stopMonitor == nil && a.killAt.IsZero() {
			w.monitor(c)
		}
	case provider.Exited:
		w.noticeExit(c)
	}
}

func (w *Worker) requeue(c *container) {
	a := c.current
	a.endMonitor()
	a.postStartDone, a.started, a.probeReady = false, false, false
	a.requeued = &corev1.ContainerStateTerminated{
		ExitCode: provider.ExitKilled, Reason: "Requeued", Message: "The backend began the container again",
		StartedAt: stamp(a.StartedAt), FinishedAt: stamp(w.now),
	}
	w.warn(c, "Requeued", fmt.Sprintf("The backend began container %s again", c.name))
}

func (w *Worker) warnOfWait(c *container, reason, message string) {
	switch reason {
	case "", reasonCreating:
	case provider.ReasonBackendRefused:
		w.warn(c, reason, message)
	default:
		if strings.Contains(reason, "Err") || strings.Contains(reason, "BackOff") || strings.Contains(reason, "Invalid") {
			w.warn(c, "Failed", "Error: "+cmp.Or(message, reason))
		}
	}
}

func (w *Worker) noticeExit(c *container) {
	a := c.current
	a.endMonitor()
	a.exitSeenAt, a.FinishedAt = w.now, cmp.Or(a.FinishedAt, w.now)
	if a.Reason == provider.ReasonStartError {
		w.warn(c, "Failed", "Error: "+a.Message)
	}
	if a.ExitCode != 0 && a.Message == "" &&
		c.spec.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		a.Message = w.logTail(a.ID)
	}
}

// logTail returns the end of a log, within the kubelet's limits for a termination message.
func (w *Worker) logTail(id provider.ID) string {
	const lines, size, timeout = 80, 2048, 5 * time.Second
	ctx, cancel := context.WithTimeout(w.ctx, timeout)
	defer cancel()
	var tail strings.Builder
	if err := w.host.Provider.Logs(ctx, id, provider.LogOptions{Tail: new(lines)}, &tail); err != nil {
		w.warn(nil, contract.ReasonBackendFault, "Cannot read the log for a termination message: "+err.Error())
	}
	message := w.inputs.Redact(tail.String())
	return strings.ToValidUTF8(message[max(len(message)-size, 0):], "")
}
