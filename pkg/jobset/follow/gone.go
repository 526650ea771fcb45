package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// UntilGone waits for the end of a JobSet that is being deleted, and of the Jobs and pods that it
// has or had in before. The outcome is OutcomeDeleted, or OutcomeTimedOut with what holds that up.
func UntilGone(ctx context.Context, c *client.Client, before *model.Snapshot, opts Options) (*Result, error) {
	js := before.JobSet
	f := &follower{opts: opts, recorder: newRecorder(ctx, c)}
	f.Tracker = Track(ctx, c, []*model.JobSet{js}, Hooks{})
	defer f.Stop()
	w := &awaited{tracked: f.All[0], result: NewResult(js, OutcomeDeleted)}
	f.awaited = []*awaited{w}
	own := sets.New[types.UID]()
	for _, job := range before.Jobs {
		own.Insert(job.UID)
	}
	err := f.Until(ctx, func() (bool, error) {
		if client.IsTransient(f.Jobs.Err()) || client.IsTransient(f.Pods.Err()) {
			return false, nil
		}
		w.last = f.snapshots()[0]
		jobs, pods := remains(w.last, own)
		w.result.Message = fmt.Sprintf("%s and %s left", text.Count(jobs, "Job"), text.Count(pods, "pod"))
		if jobs+pods == 0 && f.sets.Get(client.RefOf(js)) == nil {
			w.result.Message = ""
			return true, nil
		}
		opts.Report(model.Progress{Message: js.Name + ": " + w.result.Message})
		return false, nil
	})
	if err == nil {
		return w.result, nil
	}
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) || w.last == nil {
		return nil, err
	}
	w.result.Outcome = OutcomeTimedOut
	f.explain(ctx)
	return w.result, nil
}

// remains counts what is left of a JobSet. own holds its Jobs, and gains those that s shows.
func remains(s *model.Snapshot, own sets.Set[types.UID]) (jobs, pods int) {
	for _, job := range s.Jobs {
		own.Insert(job.UID)
	}
	for _, job := range slices.Concat(s.Jobs, s.Strays) {
		if own.Has(job.UID) {
			jobs++
		}
	}
	for job, group := range s.Pods {
		for _, pod := range group {
			// A pod with no Job was let go on purpose, and nothing is going to delete it.
			if own.Has(job) || job != "" && pod.Labels[model.LabelUID] == string(s.JobSet.UID) {
				pods++
			}
		}
	}
	return jobs, pods
}
