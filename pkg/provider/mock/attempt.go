package mock

import (
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const exitTerminated = 143

// attempt is one simulated run. Its state at any time follows from its script
// and a few moments, so nothing has to run for it to make progress.
type attempt struct {
	ID      provider.ID
	Script  script
	StartAt time.Time
	// StopAt is when a stop takes effect, and StopCode the exit code it gives.
	StopAt   time.Time
	StopCode int32
	// EditedAt is when the script last changed. It ends no run before that.
	EditedAt time.Time
	Log      logState

	// container is empty after a restart: its environment may hold Secrets,
	// and is never stored.
	container provider.Container
	timer     *time.Timer
	// backendID is kept, since every listing shows it.
	backendID string
}

// end returns when and how the attempt exits, or the zero time if it never does.
func (a *attempt) end() (at time.Time, code int32, reason string) {
	if a.Script.RunFor != nil && a.Script.Fail != failBackendRefused {
		at = podfacts.Latest(a.StartAt.Add(*a.Script.RunFor), a.EditedAt)
		code, reason = a.Script.ExitCode, failures[a.Script.Fail].reason
	}
	if !a.StopAt.IsZero() && (at.IsZero() || a.StopAt.Before(at)) {
		return a.StopAt, a.StopCode, ""
	}
	return at, code, reason
}

func (a *attempt) startedBy(t time.Time) bool {
	return a.Script.Fail != failBackendRefused && !t.Before(a.StartAt)
}

func (a *attempt) status(now time.Time) provider.Status {
	s := provider.Status{ID: a.ID, State: provider.Waiting}
	switch at, code, reason := a.end(); {
	case !at.IsZero() && !now.Before(at):
		s.State, s.FinishedAt, s.ExitCode, s.Reason = provider.Exited, at, code, reason
		if a.startedBy(at) {
			s.StartedAt = a.StartAt
		}
	case a.startedBy(now):
		s.State, s.StartedAt = provider.Running, a.StartAt
		if a.Script.Fail == failReadiness && !a.Script.HasReadinessProbe {
			s.Unready = scriptedProbeFailure
		}
	case a.Script.Fail == failBackendRefused:
		s.Reason, s.Message = provider.ReasonBackendRefused, "the mock backend has no room, as the pod's script asks"
	}
	return s
}

// stop schedules the exit that a SIGTERM now and a SIGKILL after grace bring.
func (a *attempt) stop(now time.Time, grace time.Duration) {
	at, code := now.Add(a.Script.StopDelay), int32(exitTerminated)
	switch {
	case !a.startedBy(now):
		at, code = now, provider.ExitKilled
	case a.Script.StopDelay > grace:
		at, code = now.Add(grace), provider.ExitKilled
	}
	if a.StopAt.IsZero() || at.Before(a.StopAt) {
		a.StopAt, a.StopCode = at, code
	}
}

// nextChange returns the next moment at which the status changes by itself.
func (a *attempt) nextChange(now time.Time) (time.Time, bool) {
	at, _, _ := a.end()
	if a.StartAt.After(now) && (at.IsZero() || a.StartAt.Before(at)) {
		return a.StartAt, true
	}
	return at, at.After(now)
}
