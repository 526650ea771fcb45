package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Options are what every operation that waits takes.
type Options struct {
	// Progress is told how the wait is going, never concurrently. It may be told the same twice.
	Progress func(model.Progress)
	// DumpDir receives the evidence when a JobSet fails, the deadline passes or the outcome is
	// unconfirmed, logs of pods that a restart has since deleted included.
	DumpDir string
	// KeepWaiting goes on past a cause that waiting cannot mend.
	KeepWaiting bool
	// StableFor is how long pods must have stayed up to count as ready. Nil gives the default, which
	// holds only for containers without a readiness probe.
	StableFor *time.Duration
}

func (o Options) Report(p model.Progress) {
	if o.Progress != nil {
		o.Progress(p)
	}
}

// Goal is what a wait is for.
type Goal struct {
	// Check gives an empty Outcome while the wait goes on.
	Check func(*model.Snapshot) (Outcome, model.Progress, error)
	// Resume is the command that picks the wait up again.
	Resume func(*model.JobSet) diagnosis.Command
	// ByStatus is set where the JobSet's status settles it, so that Jobs need not be readable.
	ByStatus bool
	// Stopping is set where the goal is that no pod runs, so that no cause stands in its way.
	Stopping bool
	// ReplicatedJob, if set, is the only one whose pods matter.
	ReplicatedJob string
}

func EndOutcome(js *model.JobSet) Outcome {
	switch {
	case js.Completed():
		return OutcomeCompleted
	case js.Failed():
		return OutcomeFailed
	}
	return ""
}

// SettledOutcome is the outcome for a wait that ends when the Jobs and pods match the spec.
func SettledOutcome(s *model.Snapshot, c model.Convergence) (Outcome, model.Progress) {
	js := s.JobSet
	progress := c.Progress(js.Spec.Suspend)
	switch {
	case js.Finished():
		return EndOutcome(js), model.Progress{}
	case js.ManagedElsewhere():
		return OutcomeUnconfirmed, model.Progress{Message: "its Jobs are run by " + js.Spec.ManagedBy}
	case !c.Reached() || !js.Reconciled() || s.Restarting():
		return "", progress
	case js.Spec.Suspend:
		return OutcomeSuspended, progress
	default:
		return OutcomeReady, progress
	}
}

// follower waits until each of some JobSets has an outcome.
type follower struct {
	*Tracker
	goal     Goal
	opts     Options
	recorder *recorder
	results  []*Result
	// last is each JobSet as it was at its outcome, or at the latest look.
	last  []*model.Snapshot
	stall stall
}

// Until returns a result for each JobSet, also when the deadline of ctx passes.
func Until(ctx context.Context, c *client.Client, sets []*model.JobSet, g Goal, opts Options) ([]*Result, error) {
	evidenceCtx, stop := outlast(ctx, 3*time.Second)
	defer stop()
	dumpCtx, stopDump := outlast(ctx, time.Minute)
	defer stopDump()

	f := &follower{goal: g, opts: opts, recorder: newRecorder(evidenceCtx, c), last: make([]*model.Snapshot, len(sets))}
	f.Tracker = Track(ctx, c, sets, f.recorder.hooks())
	defer f.Stop()
	for _, js := range sets {
		f.results = append(f.results, NewResult(js, ""))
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
			_ = model.Pause(later, grace)
		}
		cancel()
	})
	return later, func() {
		release()
		cancel()
	}
}

func (f *follower) look(ctx context.Context) (done bool, err error) {
	if err := f.Jobs.Err(); err != nil && !f.goal.ByStatus {
		if client.IsTransient(err) {
			return false, nil
		}
		return false, err
	}
	var (
		total   model.Progress
		waiting []int
	)
	for i, s := range f.snapshots() {
		if f.results[i].Outcome != "" {
			continue
		}
		outcome, progress, err := f.check(ctx, f.All[i], s)
		if err != nil {
			return false, err
		}
		f.last[i], f.results[i] = s, NewResult(s.JobSet, outcome)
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
		total = model.Progress{Done: int64(over), Total: int64(len(f.results)), Message: fmt.Sprintf("waiting for %d of %d JobSets", len(waiting), len(f.results))}
	default:
		s := f.last[waiting[0]]
		total.Message = s.JobSet.Name + ": " + total.Message + f.hint(ctx, s, total)
	}
	f.opts.Report(total)
	return false, nil
}

const beingReplaced = "being replaced"

func (f *follower) check(ctx context.Context, one *tracked, s *model.Snapshot) (Outcome, model.Progress, error) {
	replacing, err := f.Replacing(ctx, one)
	if replacing || err != nil {
		return "", model.Progress{Message: beingReplaced}, err
	}
	outcome, progress, err := f.goal.Check(s)
	if err != nil || !restsOnAbsence(s, outcome) {
		return outcome, progress, err
	}
	// The watch on pods may be behind the one on Jobs. A list cannot be.
	pods, err := client.List(ctx, f.client, client.Pods, model.Children(s.JobSet.Namespace, s.JobSet.Name))
	if err == nil {
		s = model.NewSnapshot(s.JobSet, slices.Concat(s.Jobs, s.Strays), pods)
	}
	s.PodsKnown = err == nil
	return f.goal.Check(s)
}

// restsOnAbsence reports whether an outcome holds only if there is no pod beyond those in s.
func restsOnAbsence(s *model.Snapshot, outcome Outcome) bool {
	terminating := func(job *batchv1.Job) bool { return ptr.Deref(job.Status.Terminating, 0) > 0 }
	return s.PodsKnown && (outcome == OutcomeSuspended || outcome == OutcomeReady && slices.ContainsFunc(s.Jobs, terminating))
}
