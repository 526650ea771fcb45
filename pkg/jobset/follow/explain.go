package follow

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/why"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
)

// How long the diagnosis and the dump may go on once the wait has run out of time.
const evidenceTime, dumpTime = 3 * time.Second, time.Minute

// noteUnfinished keeps the Jobs of an interrupted replacement from being taken for another's.
func (f *follower) noteUnfinished(ctx context.Context, s *model.Snapshot) {
	rec, _ := model.ReadRecord(ctx, f.client, s.JobSet.Target())
	s.SetUnfinished(rec)
}

// catchUp lists the Jobs and pods of a failed JobSet if their watches have yet to show the failure.
func (f *follower) catchUp(ctx context.Context, s *model.Snapshot, seen why.Observed) *model.Snapshot {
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
func (f *follower) explain(ctx context.Context) {
	dumpCtx, stopDump := grace.Period(ctx, dumpTime)
	defer stopDump()
	ctx, stop := grace.Period(ctx, evidenceTime)
	defer stop()
	bad := slices.DeleteFunc(slices.Clone(f.awaited), func(w *awaited) bool {
		return !slices.Contains([]Outcome{OutcomeFailed, OutcomeStuck, OutcomeTimedOut, OutcomeUnconfirmed}, w.result.Outcome)
	})
	for _, w := range bad {
		seen := f.recorder.observed(w.tracked)
		if w.result.Outcome == OutcomeFailed {
			w.last = f.catchUp(ctx, w.last, seen)
		} else {
			f.noteUnfinished(ctx, w.last)
		}
		d := why.Diagnose(ctx, f.client, w.last, why.Options{Observed: seen})
		_, final := diagnosis.FirstPermanent(d.Findings)
		if w.result.Outcome == OutcomeStuck && !final {
			d = w.probe.latest
		}
		w.result.Findings = d.Findings
		w.result.Missing.Add(slices.Concat(f.missing(), d.Missing)...)
	}
	if len(bad) == 0 || f.opts.DumpDir == "" {
		return
	}
	err := f.dump(dumpCtx, bad)
	for _, w := range bad {
		if err != nil {
			w.result.Warnings = append(w.result.Warnings, "the evidence could not be written: "+err.Error())
		} else {
			w.result.DumpDir = f.opts.DumpDir
		}
	}
}

// dump writes the JobSets with their Jobs, pods and Workloads, and the pods that failed and are gone.
func (f *follower) dump(ctx context.Context, bad []*awaited) error {
	opts := record.DumpOptions{Dir: f.opts.DumpDir}
	for _, w := range bad {
		s, seen := w.last, f.recorder.observed(w.tracked)
		opts.Pods = append(opts.Pods, model.Union(model.Union(seen.Pods, seen.Unready), s.AllPods())...)
		opts.Logs = append(opts.Logs, seen.Logs...)
		for _, job := range model.Union(s.Jobs, seen.FailedJobs) {
			opts.Objects = append(opts.Objects, job)
		}
		if js, err := model.Get(ctx, f.client, s.JobSet.Target()); err == nil && js.UID == s.JobSet.UID {
			opts.Objects = append(opts.Objects, js.Raw)
		}
		if !s.JobSet.MayHaveWorkload() {
			continue
		}
		for _, obj := range s.JobSet.QueuedAs() {
			// The diagnosis has already said if they cannot be read.
			workloads, _ := kueue.List(ctx, f.client, client.As[unstructured.Unstructured](kueue.Workloads), kueue.QueryFor(obj))
			for _, workload := range workloads {
				opts.Objects = append(opts.Objects, workload)
			}
		}
	}
	_, err := record.Dump(ctx, f.client, opts)
	return err
}
