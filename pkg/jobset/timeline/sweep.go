package timeline

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/history"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// sweep goes through all that happened in a run, in order, and names the phase after each second.
type sweep struct {
	*Timeline
	js      *model.JobSet
	changes []change
	// eventsFrom is the time since which no event has expired.
	eventsFrom time.Time

	jobs    map[string]*jobState // the newest of each name
	sizes   map[string]model.Size
	hold    hold
	attempt int32
	// failed holds from a failure until the next attempt, and ran once all pods have run since
	// the last start, resumption or resize.
	failed, ran bool
}

type change struct {
	at    time.Time
	apply func()
}

type jobState struct {
	*history.Job
	index int32
	// pods counts those in each phase.
	pods [podPhases]int32
	over bool
}

func newSweep(e runEvidence, run history.Run, t *Timeline) *sweep {
	s := &sweep{Timeline: t, js: e.JobSet, jobs: map[string]*jobState{}, sizes: map[string]model.Size{}, eventsFrom: t.End}
	for _, event := range e.Events {
		if at := second(podfacts.FirstSeen(event)); at.Before(s.eventsFrom) {
			s.eventsFrom = at
		}
	}
	const firstEventWithin = time.Minute
	if len(e.Events) > 0 && s.eventsFrom.Sub(t.Start) < firstEventWithin {
		s.eventsFrom = t.Start
	}
	s.at(s.eventsFrom, func() {})
	for _, rjob := range e.JobSet.Spec.ReplicatedJobs {
		s.sizes[rjob.Name] = rjob.Size()
	}
	for _, resize := range slices.Backward(t.Resizes) {
		s.sizes[resize.ReplicatedJob] = resize.From
	}
	for _, resize := range t.Resizes {
		s.at(resize.Time, func() { s.sizes[resize.ReplicatedJob], s.ran = resize.To, false })
	}
	for _, h := range holds(e, t.Start, s.eventsFrom) {
		s.at(h.from, func() { s.hold, s.ran = h, false })
	}
	for i, attempt := range t.Attempts {
		start := attempt.Start
		if i == 0 && attempt.Number == 1 {
			start = t.Start
		}
		s.at(start, func() { s.attempt, s.failed, s.ran = attempt.Number, false, false })
		if attempt.Failure != nil {
			s.at(attempt.Failure.Time, func() { s.failed = s.attempt == attempt.Number })
		}
	}
	for _, job := range run.Jobs {
		s.addJob(e, job)
	}
	return s
}

func (s *sweep) at(at time.Time, apply func()) {
	if !at.IsZero() {
		s.changes = append(s.changes, change{second(at), apply})
	}
}

func (s *sweep) addJob(e runEvidence, job *history.Job) {
	index, _ := strconv.ParseInt(job.Name[strings.LastIndexByte(job.Name, '-')+1:], 10, 32)
	state := &jobState{Job: job, index: int32(index)}
	s.at(job.Created, func() { s.jobs[job.Name] = state })
	if job.Object != nil && job.Object.Status.CompletionTime != nil {
		s.at(job.Object.Status.CompletionTime.Time, func() { state.over = true })
	}
	for _, pod := range job.Pods {
		for _, part := range lifeOf(pod, job, e.Gone) {
			if part.to.IsZero() || part.to.After(part.from) {
				s.at(part.from, func() { state.pods[part.phase]++ })
				s.at(part.to, func() { state.pods[part.phase]-- })
			}
		}
	}
}

func (s *sweep) spans() []Span {
	slices.SortStableFunc(s.changes, func(a, b change) int { return a.at.Compare(b.at) })
	spans := []Span{}
	for from, rest := s.Start, s.changes; from.Before(s.End); {
		for len(rest) > 0 && !rest[0].at.After(from) {
			rest[0].apply()
			rest = rest[1:]
		}
		to := s.End
		if len(rest) > 0 && rest[0].at.Before(to) {
			to = rest[0].at
		}
		phase, detail := s.phase(from)
		s.ran = s.ran || phase == Running
		n := len(spans)
		if n == 0 || spans[n-1].Phase != phase || spans[n-1].Attempt != s.attempt || spans[n-1].Detail != detail {
			spans = append(spans, Span{Phase: phase, Attempt: s.attempt, Start: from, Detail: detail})
		}
		last := &spans[len(spans)-1]
		last.End, last.Seconds = to, to.Sub(last.Start).Seconds()
		from = to
	}
	return spans
}

func (s *sweep) phase(at time.Time) (Phase, string) {
	switch {
	case s.hold.phase != "":
		return s.hold.phase, s.hold.detail
	case s.attempt == 0 && s.js.Restarts() > 0:
		return Unknown, ""
	case s.failed && s.js.Failed() && s.attempt == s.Attempts[len(s.Attempts)-1].Number:
		return Degraded, ""
	case s.failed:
		return Restarting, ""
	}
	var (
		pods         int32
		short, vague bool
	)
	for _, job := range s.jobs {
		wanted := s.wanted(job)
		pods += wanted
		if job.pods[podRunning] < wanted {
			short = true
			expired := at.Before(s.eventsFrom) && len(job.Pods) < int(wanted)
			vague = vague || expired || job.pods[podRunning]+job.pods[podUnknown] >= wanted
		}
	}
	switch {
	case vague, len(s.jobs) == 0 && at.Before(s.eventsFrom) && s.js.Reconciled() && len(s.Attempts) == 0:
		return Unknown, ""
	case !short && (pods > 0 || s.ran): // with no work left, the JobSet ends or goes on in a moment
		return Running, text.Count(s.size(), "pod")
	case s.ran:
		return Degraded, ""
	}
	return Starting, ""
}

// size is how many pods the spec asks for now.
func (s *sweep) size() (pods int64) {
	for _, size := range s.sizes {
		pods += size.Total()
	}
	return pods
}

// wanted is how many pods a Job should be running now.
func (s *sweep) wanted(job *jobState) int32 {
	size := s.sizes[job.ReplicatedJob]
	rjob := s.js.ReplicatedJob(job.ReplicatedJob)
	if job.over || rjob == nil || job.index >= size.Replicas {
		return 0
	}
	work := size.Pods
	if completions := rjob.Template.Spec.Completions; completions != nil && *completions != rjob.PodCount() {
		work = *completions
	}
	return max(min(size.Pods, work-job.pods[podSucceeded]), 0)
}
