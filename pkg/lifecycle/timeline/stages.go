package timeline

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

const noEvents = "its events are gone"

type builder struct {
	pod     *corev1.Pod
	events  evidence.Events
	history *evidence.History // empty without a trace
	now     time.Time
	// over is set once the pod will start nothing more.
	over bool

	stages             []Stage
	toRunning, toReady Stage
}

// buildStages lays out all of the pod's stages.
func buildStages(pod *corev1.Pod, s *evidence.Store, events evidence.Events, now time.Time) *builder {
	b := &builder{pod: pod, events: events, history: s.History(client.RefOf(pod)), now: now, stages: []Stage{}}
	if b.history == nil {
		b.history = &evidence.History{}
	}
	b.over = podfacts.Ended(pod) || pod.DeletionTimestamp != nil || !b.history.Gone.IsZero()
	b.build()
	return b
}

func (b *builder) add(s Stage) { b.stages = append(b.stages, s) }

func (b *builder) seen(m evidence.Milestone) instant {
	return instant{b.history.Seen[m], !b.history.Seen[m].IsZero()}
}

// soFar makes a stage that has not ended.
func (b *builder) soFar(name StageName, container string, start instant) Stage {
	s := measure(name, container, start, stamp(podfacts.Latest(b.now, start.Time)))
	s.End = time.Time{}
	if s.State == StageDone {
		s.State = StageOngoing
	}
	return s
}

// unfinished is soFar for a stage of the start, which a pod that is over will never finish.
func (b *builder) unfinished(name StageName, container string, start instant) Stage {
	if b.over {
		return measure(name, container, start, instant{}).noting("never finished")
	}
	return b.soFar(name, container, start)
}

func (b *builder) build() {
	born := stamp(b.pod.CreationTimestamp.Time).refined(b.seen(evidence.Created))
	if podfacts.IsMirror(b.pod) && b.pod.Status.StartTime != nil {
		born = stamp(b.pod.Status.StartTime.Time) // the mirror is made after the pod
	}
	if evidence.Described(b.pod) {
		born = instant{}
	}
	b.toRunning, b.toReady = b.unfinished(StageToRunning, "", born), b.unfinished(StageToReady, "", born)
	if bound, ok := b.scheduling(born); ok {
		if running, ok := b.start(bound); ok {
			b.toRunning = measure(StageToRunning, "", born, running)
			b.toReady = b.readiness(StageToReady, born, running)
			b.add(b.readiness(StageReady, running, running))
		}
	}
	startup := len(b.stages)
	b.runs()
	b.resize()
	b.termination()
	second := func(s Stage) time.Time { return evidence.FirstSet(s.Start, s.End).Truncate(time.Second) }
	slices.SortStableFunc(b.stages[startup:], func(x, y Stage) int { return second(x).Compare(second(y)) })
}

func (b *builder) scheduling(born instant) (bound instant, ok bool) {
	queued := born
	switch {
	case podfacts.IsMirror(b.pod):
		return born, true
	case len(b.pod.Spec.SchedulingGates) > 0:
		b.add(b.unfinished(StageGated, "", born).noting(b.pod.Spec.SchedulingGates[0].Name))
		return instant{}, false
	case b.history.Gated:
		queued = b.seen(evidence.Ungated)
		b.add(measure(StageGated, "", born, queued))
	}
	if b.pod.Spec.NodeName == "" {
		b.add(b.unfinished(StageScheduling, "", queued))
		return instant{}, false
	}
	event := firstInstant(b.events.WithReason("Scheduled"))
	seen := b.seen(evidence.Scheduled)
	bound = stamp(podfacts.Condition(b.pod, corev1.PodScheduled).LastTransitionTime.Time).refined(seen).refined(event)
	if !seen.IsZero() && seen.Equal(b.seen(evidence.Created).Time) || bound.IsZero() && event.IsZero() {
		return born, true // it was created with its node's name
	}
	if bound.IsZero() {
		bound = event
	}
	detail := "to " + b.pod.Spec.NodeName
	if name := evidence.ReservationUsed(b.pod); name != "" {
		detail += ", in reservation " + name
	}
	b.add(measure(StageScheduling, "", queued, bound).noting(detail))
	return bound, true
}

// firstStart is unknown once a status has forgotten the first run and no event remembers it.
func (b *builder) firstStart(c evidence.Container) (at instant, started bool) {
	runs := c.KnownRuns(b.history)
	if len(runs) == 0 {
		return instant{}, false
	}
	events := b.events.Of(c.Name).WithReason("Started")
	if len(runs) > int(c.RestartCount) {
		return stamp(runs[0].StartedAt.Time).refined(firstInstant(events)), true
	}
	if events.Total() > int(c.RestartCount) || len(b.events.WithReason("Scheduled")) > 0 {
		return firstInstant(events), true
	}
	return instant{}, true
}

// start adds the stages from binding until every container has run, and returns when that was.
func (b *builder) start(bound instant) (running instant, ok bool) {
	all := evidence.ContainersOf(b.pod)
	if len(all) == 0 {
		return instant{}, false
	}
	b.sandbox(bound, all[0])
	known, ok := true, true
	for _, c := range all {
		imageReady := b.pull(c)
		at, started := b.firstStart(c)
		switch {
		case !started && !imageReady.IsZero():
			b.add(b.unfinished(StageStart, c.Name, imageReady).noting(waitingReason(c)))
		case started && c.Role == evidence.RoleInit:
			b.add(b.initStage(c, at))
		case started:
			if imageReady.IsZero() {
				imageReady = b.trusted(c, firstInstant(b.events.Of(c.Name).WithReason("Created")))
			}
			stage := measure(StageStart, c.Name, imageReady, at)
			if stage.State == StageUnknown {
				stage = stage.noting(noEvents)
			}
			b.add(stage)
		}
		if c.Role != evidence.RoleInit {
			if at.After(running.Time) {
				running = at
			}
			known = known && !at.IsZero()
			ok = ok && started
		}
	}
	if !known {
		running = instant{}
	}
	return running, ok
}

func waitingReason(c evidence.Container) string {
	if c.State.Waiting == nil {
		return ""
	}
	return c.State.Waiting.Reason
}

// trusted drops the time of an event that may stem from a restart and not from the first start.
func (b *builder) trusted(c evidence.Container, at instant) instant {
	if start, started := b.firstStart(c); started && (start.IsZero() || at.Unix() > start.Unix()+1) {
		return instant{}
	}
	return at
}

// sandbox ends with the kubelet's first word on a container. The PodReadyToStartContainers
// condition is of no use here: it stays False during the first pull.
func (b *builder) sandbox(bound instant, first evidence.Container) {
	signs := b.events.Of(first.Name).
		WithReason("Pulling", "Pulled", "Created", "Started", "Failed", "InspectFailed", "ErrImageNeverPull")
	end := b.trusted(first, firstInstant(signs))
	start, started := b.firstStart(first)
	switch {
	case !end.IsZero():
		b.add(measure(StageSandbox, "", bound, end).noting("with volumes"))
	case !started && first.Queued():
		b.add(b.unfinished(StageSandbox, "", bound).noting("with volumes"))
	case !start.IsZero():
		detail := fmt.Sprintf("no events; %s with pull and start", evidence.Span(bound.Time, start.Time))
		b.add(measure(StageSandbox, "", bound, instant{}).noting(detail))
	default:
		b.add(measure(StageSandbox, "", bound, instant{}).noting(noEvents))
	}
}

var pullTook = regexp.MustCompile(`\(([0-9.a-zµ]+) including waiting\)`)

// pull adds a container's pull, and returns when its image was there.
func (b *builder) pull(c evidence.Container) instant {
	events := b.events.Of(c.Name)
	pulling, pulled := events.WithReason("Pulling"), events.WithReason("Pulled")
	start, end := b.trusted(c, firstInstant(pulling)), b.trusted(c, firstInstant(pulled))
	_, started := b.firstStart(c)
	switch {
	case !end.IsZero() && start.IsZero() && len(pulled.Saying("already present")) > 0:
		b.add(measure(StagePull, c.Name, end, end).noting("already on the node"))
	case !end.IsZero():
		stage := measure(StagePull, c.Name, start, end).noting(c.Spec.Image)
		// The kubelet times the pull itself, which beats two whole-second stamps.
		match := pullTook.FindStringSubmatch(pulled[0].Message)
		if match != nil && !stage.Precise && pulling.Total() <= 1 && len(pulled) == 1 {
			if took, err := time.ParseDuration(match[1]); err == nil {
				stage.State, stage.Seconds, stage.Precise = StageDone, new(took.Round(time.Millisecond).Seconds()), true
				stage.Start = evidence.FirstSet(stage.Start, end.Add(-took))
			}
		}
		b.add(stage)
	case !start.IsZero() && !started:
		b.add(b.unfinished(StagePull, c.Name, start).noting(c.Spec.Image))
	case started && (!start.IsZero() || b.trusted(c, firstInstant(events.WithReason("Created", "Started"))).IsZero()):
		b.add(measure(StagePull, c.Name, start, instant{}).noting(noEvents))
	}
	return end
}

func (b *builder) initStage(c evidence.Container, start instant) Stage {
	stage := b.unfinished(StageInit, c.Name, start)
	if run := c.State.Terminated; run != nil && (run.ExitCode == 0 || b.over) {
		stage = measure(StageInit, c.Name, start, stamp(run.FinishedAt.Time))
		if run.ExitCode != 0 {
			stage.Detail = fmt.Sprintf("exit code %d", run.ExitCode)
		}
	}
	if c.RestartCount > 0 {
		return stage.noting(text.Count(c.RestartCount, "restart"))
	}
	return stage
}

// readiness measures until the pod was first ready. The condition keeps only its last change, so
// it serves only where nothing suggests an earlier one.
func (b *builder) readiness(name StageName, from, running instant) Stage {
	if first := b.history.FirstReady; !first.IsZero() && b.history.FromStart {
		return measure(name, "", from, stamp(first).refined(b.seen(evidence.Ready)))
	}
	var restarted, probed bool
	for _, c := range evidence.ContainersOf(b.pod) {
		restarted = restarted || c.Role != evidence.RoleInit && c.RestartCount > 0
		probed = probed || c.Spec.ReadinessProbe != nil || c.Spec.StartupProbe != nil || c.Spec.Lifecycle != nil
	}
	probed = probed || len(b.pod.Spec.ReadinessGates) > 0
	c := podfacts.Condition(b.pod, corev1.PodReady)
	changed := c.LastTransitionTime.Time
	if first := b.history.FirstReady; !first.IsZero() {
		c.Status, changed, restarted = corev1.ConditionTrue, first, false
	}
	unknown := measure(name, "", from, instant{})
	const prompt = time.Minute
	isReady := c.Status == corev1.ConditionTrue
	unchangedSinceStart := !b.over && !running.IsZero() && changed.Unix() < running.Unix()+1 && !restarted
	switch {
	case !isReady && (b.history.FromStart || unchangedSinceStart):
		return b.unfinished(name, "", from)
	case !isReady:
		return unknown.noting("not ready now; whether it once was is not recorded")
	case restarted || len(b.events.WithReason("NodeNotReady")) > 0 || !probed && changed.Sub(running.Time) > prompt:
		unknown.End = changed
		return unknown.noting("only its last change of readiness is recorded")
	}
	return measure(name, "", from, stamp(changed))
}
