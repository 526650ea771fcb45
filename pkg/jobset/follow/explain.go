package follow

import (
	"context"
	"slices"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/why"
)

// stall is a wait whose progress has read the same since some time.
type stall struct {
	message, reason string
	since           time.Time
	// patience is how long after since the next diagnosis is due.
	patience time.Duration
}

// hint says why, once a wait has stood still for a while. It looks ever less often until it knows.
func (f *follower) hint(ctx context.Context, s *model.Snapshot, progress model.Progress) string {
	const firstPatience, budget = 20 * time.Second, 3 * time.Second
	st := &f.stall
	if progress.Message != st.message {
		*st = stall{message: progress.Message, since: time.Now(), patience: firstPatience}
	}
	due := st.reason == "" && f.opts.Progress != nil && time.Since(st.since) > st.patience
	if due && (progress.Message == beingReplaced || !s.Converge("").Reached()) {
		ctx, cancel := context.WithTimeout(ctx, budget)
		defer cancel()
		f.noteUnfinished(ctx, s)
		if d := why.Diagnose(ctx, f.client, s, nil); d.Verdict == diagnosis.Failing {
			st.reason = " (" + d.Findings[0].Summary + ")"
		}
		st.patience = 2 * time.Since(st.since)
	}
	return st.reason
}

// noteUnfinished keeps the Jobs of an interrupted replacement from being taken for another's.
func (f *follower) noteUnfinished(ctx context.Context, s *model.Snapshot) {
	rec, _ := model.ReadRecord(ctx, f.client, s.JobSet.Target())
	s.SetUnfinished(rec)
}

// catchUp lists the Jobs and pods of a failed JobSet if their watches have yet to show the failure.
func (f *follower) catchUp(ctx context.Context, s *model.Snapshot, seen *why.Observed) *model.Snapshot {
	current := func(failed why.Failure) bool { return failed.Pod != nil && !s.Outdated(failed.Job) }
	if s.JobsUnknown && !client.IsTransient(f.Jobs.Err()) || slices.ContainsFunc(why.FirstFailures(s, seen), current) {
		return s
	}
	query := model.Children(s.JobSet.Namespace, s.JobSet.Name)
	jobs, err := client.List(ctx, f.client, client.Jobs, query)
	if err != nil {
		return s
	}
	// What a TTL has removed since, or may not be listed, stays as it was last seen.
	pods, _ := client.List(ctx, f.client, client.Pods, query)
	return model.NewSnapshot(s.JobSet, model.Union(jobs, s.Jobs), model.Union(pods, s.AllPods()))
}

// explain adds a diagnosis to each bad outcome, and writes the dump.
func (f *follower) explain(ctx, dumpCtx context.Context) {
	var (
		bad         []*model.Snapshot
		testimonies []*why.Observed
		explained   []*Result
	)
	for i, result := range f.results {
		if result.Outcome != OutcomeFailed && result.Outcome != OutcomeTimedOut && result.Outcome != OutcomeUnconfirmed {
			continue
		}
		s, seen := f.last[i], f.recorder.observed(f.All[i])
		if result.Outcome == OutcomeFailed {
			s = f.catchUp(ctx, s, seen)
		} else {
			f.noteUnfinished(ctx, s)
		}
		d := why.Diagnose(ctx, f.client, s, seen)
		result.Findings, result.Missing = d.Findings, slices.Concat(result.Missing, f.missing(), d.Missing)
		bad, testimonies, explained = append(bad, s), append(testimonies, seen), append(explained, result)
	}
	if len(bad) == 0 || f.opts.DumpDir == "" {
		return
	}
	err := dump(dumpCtx, f.client, f.opts.DumpDir, bad, testimonies)
	for _, result := range explained {
		if err != nil {
			result.Warnings = append(result.Warnings, "the evidence could not be written: "+err.Error())
		} else {
			result.DumpDir = f.opts.DumpDir
		}
	}
}
