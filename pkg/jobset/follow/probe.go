package follow

import (
	"context"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/why"
)

// A JobSet that is not as it should be is diagnosed now and then, ever less often, to say why and
// to end a wait that has no hope. That runs beside the watches, which must not miss a failing pod.
const (
	firstProbe, slowestProbe = time.Second, 15 * time.Second
	probeBudget              = 20 * time.Second
	// A final cause must be seen twice, this far apart: a queue may be created just after its JobSet.
	confirmation = 2 * time.Second
)

// probe is what the diagnoses of one JobSet have shown so far.
type probe struct {
	due      time.Time
	interval time.Duration
	// latest is nil before the first answer, and message is the progress at that time.
	latest  *why.Diagnosis
	message string
	// stuck is set once two answers in a row had the same final cause.
	stuck bool
}

// answer is a diagnosis that has come back.
type answer struct {
	probe     *probe
	message   string
	diagnosis *why.Diagnosis
}

func (p *probe) take(a answer) {
	final, isFinal := diagnosis.FirstPermanent(a.diagnosis.Findings)
	if p.latest != nil {
		before, wasFinal := diagnosis.FirstPermanent(p.latest.Findings)
		p.stuck = isFinal && wasFinal && before.Cause == final.Cause
	}
	p.latest, p.message = a.diagnosis, a.message
	p.interval = min(p.interval*3/2, slowestProbe)
	p.due = time.Now().Add(p.interval)
	if isFinal && !p.stuck {
		p.due = time.Now().Add(confirmation)
	}
}

// clears reports whether the latest diagnosis is of pods that were ready as they are now, and saw
// no loop of restarts.
func (p *probe) clears(message string, restarts int32) bool {
	if p.latest == nil || p.message != message || p.latest.Restarts != restarts {
		p.hurry()
		return false
	}
	return p.latest.Verdict != diagnosis.Failing && p.latest.Findings[0].Cause != why.CauseRestartLoop
}

// hurry brings the next diagnosis forward, since something has changed.
func (p *probe) hurry() {
	if soon := time.Now().Add(firstProbe); p.due.After(soon.Add(confirmation)) {
		p.due = soon
	}
}

// reason says in brackets why the progress stands where it does, if that is known.
func (p *probe) reason(message string) string {
	if p == nil || p.latest == nil || p.message != message {
		return ""
	}
	finding := p.latest.Findings[0]
	declaration, _ := finding.Cause.Declaration()
	if p.latest.Verdict != diagnosis.Failing && p.latest.State != model.StateQueued && declaration.Area != diagnosis.Queueing {
		return ""
	}
	return " (" + finding.Summary + ")"
}

// collectAnswer takes the diagnosis that was under way, if it has come.
func (f *follower) collectAnswer() {
	select {
	case a := <-f.answers:
		f.probing = false
		a.probe.take(a)
	default:
	}
}

// diagnoseAgain keeps a JobSet under diagnosis, and reports whether waiting for it has no hope.
func (f *follower) diagnoseAgain(ctx context.Context, w *awaited, s *model.Snapshot, message string) (stuck bool) {
	if w.probe == nil {
		w.probe = &probe{due: time.Now().Add(firstProbe), interval: firstProbe}
	}
	p := w.probe
	if p.stuck && !f.opts.KeepWaiting && !f.goal.Stopping {
		return true
	}
	if f.probing || time.Now().Before(p.due) {
		return false
	}
	f.probing = true
	s, opts := f.goal.narrow(s), why.Options{Observed: f.recorder.soFar(w.tracked), Brief: true}
	f.probes.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, probeBudget)
		defer cancel()
		f.noteUnfinished(ctx, s)
		f.answers <- answer{p, message, why.Diagnose(ctx, f.client, s, opts)}
		f.Wake()
	})
	return false
}
