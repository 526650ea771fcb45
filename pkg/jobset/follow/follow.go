package follow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/internal/stability"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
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
	// StableFor says how long pods must have stayed up to count as ready. Zero believes them at once.
	StableFor stability.Rule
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

// ConvergedOutcome is the outcome for a wait that ends when the Jobs and pods match the spec.
func ConvergedOutcome(s *model.Snapshot, c model.Convergence) (Outcome, model.Progress) {
	js := s.JobSet
	progress := c.Progress()
	if s.Queued() {
		progress = c.ProgressAs("queued")
	} else if js.Spec.Suspend {
		progress = c.ProgressAs("suspended")
	}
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

// narrow copies a snapshot, with only the pods that matter to the goal.
func (g Goal) narrow(s *model.Snapshot) *model.Snapshot {
	narrowed := *s
	narrowed.Jobs, narrowed.Strays, narrowed.Pods = slices.Clone(s.Jobs), slices.Clone(s.Strays), maps.Clone(s.Pods)
	for _, job := range s.Jobs {
		if g.ReplicatedJob != "" && job.Labels[model.LabelReplicatedJob] != g.ReplicatedJob {
			delete(narrowed.Pods, job.UID)
		}
	}
	return &narrowed
}

// follower waits until each of some JobSets has an outcome.
type follower struct {
	*Tracker
	goal     Goal
	opts     Options
	recorder *recorder
	awaited  []*awaited

	// One diagnosis runs at a time, so answers always has room for it.
	probes  sync.WaitGroup
	probing bool
	answers chan answer
}

// awaited is one JobSet of a wait.
type awaited struct {
	*tracked
	result *Result
	// last is the JobSet as it was at its outcome, or at the latest look.
	last *model.Snapshot
	// probe is nil while all is well.
	probe *probe
}

// Until returns a result for each JobSet, also when the deadline of ctx passes.
func Until(ctx context.Context, c *client.Client, sets []*model.JobSet, g Goal, opts Options) ([]*Result, error) {
	reading, stop := grace.Period(ctx, evidenceTime)
	defer stop()
	f := &follower{goal: g, opts: opts, recorder: newRecorder(reading, c), answers: make(chan answer, 1)}
	f.Tracker = Track(ctx, c, sets, f.recorder.hooks())
	defer f.Stop()
	for i, js := range sets {
		f.awaited = append(f.awaited, &awaited{tracked: f.All[i], result: NewResult(js, "")})
	}
	probeCtx, stopProbes := context.WithCancel(ctx)
	err := f.Until(ctx, func() (bool, error) { return f.look(probeCtx) })
	stopProbes()
	f.probes.Wait()
	// Without a single look there is nothing to explain a timeout with.
	unseen := slices.ContainsFunc(f.awaited, func(w *awaited) bool { return w.last == nil })
	if err != nil && (!errors.Is(ctx.Err(), context.DeadlineExceeded) || unseen) {
		return nil, err
	}
	var results []*Result
	for _, w := range f.awaited {
		if w.result.Outcome == "" {
			w.result.Outcome = OutcomeTimedOut
			if err != ctx.Err() { //nolint:errorlint // a wrapped one says what was failing
				w.result.Missing.Note("the latest state", err)
			}
		}
		results = append(results, w.result)
	}
	f.explain(ctx)
	return results, nil
}

func (f *follower) look(ctx context.Context) (done bool, err error) {
	if err := f.Jobs.Err(); err != nil && !f.goal.ByStatus {
		if client.IsTransient(err) {
			return false, nil
		}
		return false, err
	}
	f.collectAnswer()
	var total model.Progress
	waiting := 0
	for i, s := range f.snapshots() {
		w := f.awaited[i]
		if w.result.Outcome != "" {
			continue
		}
		outcome, progress, err := f.check(ctx, w.tracked, s)
		if err != nil {
			return false, err
		}
		outcome = f.review(ctx, w, s, outcome, &progress)
		w.last, w.result = s, NewResult(s.JobSet, outcome)
		w.result.Message = progress.Message
		if outcome == "" {
			waiting++
			total = progress
			total.Message = s.JobSet.Name + ": " + progress.Message + w.probe.reason(progress.Message)
		}
	}
	if all := len(f.awaited); waiting > 1 {
		total = model.Progress{Done: int64(all - waiting), Total: int64(all),
			Message: fmt.Sprintf("waiting for %d of %d JobSets", waiting, all)}
	}
	if waiting > 0 {
		f.opts.Report(total)
	}
	return waiting == 0, nil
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
	listed := *s
	_ = listed.ReadPods(ctx, f.client)
	return f.goal.Check(&listed)
}

// restsOnAbsence reports whether an outcome holds only if there is no pod beyond those in s.
func restsOnAbsence(s *model.Snapshot, outcome Outcome) bool {
	terminating := func(job *batchv1.Job) bool { return ptr.Deref(job.Status.Terminating, 0) > 0 }
	return s.PodsKnown && (outcome == OutcomeSuspended || outcome == OutcomeReady && slices.ContainsFunc(s.Jobs, terminating))
}
