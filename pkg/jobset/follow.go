package jobset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// FollowOptions are what every operation that waits takes.
type FollowOptions struct {
	// Progress is told how the wait is going, never concurrently. It may be told the same twice.
	Progress func(Progress)
	// DumpDir receives the evidence when a JobSet fails, the deadline passes or the outcome is
	// unconfirmed, logs of pods that a restart has since deleted included.
	DumpDir string
}

func (o FollowOptions) report(p Progress) {
	if o.Progress != nil {
		o.Progress(p)
	}
}

// goal is what a wait is for.
type goal struct {
	// check gives an empty Outcome while the wait goes on.
	check func(*snapshot) (Outcome, Progress, error)
	// resume is the command that picks the wait up again.
	resume func(*object) diagnosis.Command
	// byStatus is set where the JobSet's status settles it, so that Jobs need not be readable.
	byStatus bool
}

func readyCommand(js *object) diagnosis.Command { return js.command("wait", "--for", "ready") }

func (js *object) endOutcome() Outcome {
	switch {
	case js.completed():
		return OutcomeCompleted
	case js.failed():
		return OutcomeFailed
	}
	return ""
}

// settledOutcome is the outcome for a wait that ends when the Jobs and pods match the spec.
func (s *snapshot) settledOutcome(c convergence) (Outcome, Progress) {
	js := s.js
	progress := c.progress(js.Spec.Suspend)
	switch {
	case js.finished():
		return js.endOutcome(), Progress{}
	case js.managedElsewhere():
		return OutcomeUnconfirmed, Progress{Message: "its Jobs are run by " + js.Spec.ManagedBy}
	case !c.reached() || !js.reconciled() || s.restarting():
		return "", progress
	case js.Spec.Suspend:
		return OutcomeSuspended, progress
	default:
		return OutcomeReady, progress
	}
}

// follower waits until each of some JobSets has an outcome.
type follower struct {
	*tracker
	goal    goal
	opts    FollowOptions
	witness *witness
	results []*Result
	// last is each JobSet as it was at its outcome, or at the latest look.
	last  []*snapshot
	stall stall
}

// follow returns a result for each JobSet, also when the deadline of ctx passes.
func follow(ctx context.Context, c *client.Client, sets []*object, g goal, opts FollowOptions) ([]*Result, error) {
	evidenceCtx, stop := outlast(ctx, 3*time.Second)
	defer stop()
	dumpCtx, stopDump := outlast(ctx, time.Minute)
	defer stopDump()

	f := &follower{goal: g, opts: opts, witness: newWitness(evidenceCtx, c), last: make([]*snapshot, len(sets))}
	f.tracker = track(ctx, c, sets, f.witness.hooks())
	defer f.Stop()
	for _, js := range sets {
		f.results = append(f.results, newResult(js, ""))
	}
	err := f.Until(ctx, func() (bool, error) { return f.look(ctx) })
	// Without a single look there is nothing to explain a timeout with.
	if err != nil && (!errors.Is(ctx.Err(), context.DeadlineExceeded) || slices.Contains(f.last, nil)) {
		return nil, err
	}
	for _, result := range f.results {
		if result.Outcome == "" {
			result.Outcome = OutcomeTimedOut
			if err != ctx.Err() { //nolint:errorlint // a wrapped one says what was failing
				result.Missing.Note("the latest state", err)
			}
		}
	}
	f.explain(evidenceCtx, dumpCtx)
	return f.results, nil
}

// outlast returns a context for collecting evidence. It ends at once if ctx is cancelled, but only
// after a grace period if its deadline passes.
func outlast(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	release := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			_ = pause(later, grace)
		}
		cancel()
	})
	return later, func() {
		release()
		cancel()
	}
}

func (f *follower) look(ctx context.Context) (done bool, err error) {
	if err := f.jobs.Err(); err != nil && !f.goal.byStatus {
		if client.IsTransient(err) {
			return false, nil
		}
		return false, err
	}
	var (
		total   Progress
		waiting []int
	)
	for i, s := range f.snapshots() {
		if f.results[i].Outcome != "" {
			continue
		}
		outcome, progress, err := f.check(ctx, f.tracked[i], s)
		if err != nil {
			return false, err
		}
		f.last[i], f.results[i] = s, newResult(s.js, outcome)
		f.results[i].Message = progress.Message
		if outcome == "" {
			total, waiting = progress, append(waiting, i)
		}
	}
	switch {
	case len(waiting) == 0:
		return true, nil
	case len(waiting) > 1:
		over := len(f.results) - len(waiting)
		total = Progress{Done: int64(over), Total: int64(len(f.results)), Message: fmt.Sprintf("waiting for %d of %d JobSets", len(waiting), len(f.results))}
	default:
		s := f.last[waiting[0]]
		total.Message = s.js.Name + ": " + total.Message + f.hint(ctx, s, total)
	}
	f.opts.report(total)
	return false, nil
}

const beingReplaced = "being replaced"

func (f *follower) check(ctx context.Context, one *tracked, s *snapshot) (Outcome, Progress, error) {
	replacing, err := f.replacing(ctx, one)
	if replacing || err != nil {
		return "", Progress{Message: beingReplaced}, err
	}
	outcome, progress, err := f.goal.check(s)
	if err != nil || !s.restsOnAbsence(outcome) {
		return outcome, progress, err
	}
	// The watch on pods may be behind the one on Jobs. A list cannot be.
	pods, err := client.List(ctx, f.client, client.Pods, children(s.js.Namespace, s.js.Name))
	if err == nil {
		s = newSnapshot(s.js, slices.Concat(s.jobs, s.strays), pods)
	}
	s.podsKnown = err == nil
	return f.goal.check(s)
}
