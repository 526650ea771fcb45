package follow

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/why"
)

// unproven counts the ready pods that have not yet stayed up for long enough.
func (f *follower) unproven(s *model.Snapshot) (n int) {
	for _, pod := range f.goal.narrow(s).AllPods() {
		if podfacts.Ready(pod) && pod.DeletionTimestamp == nil && f.opts.StableFor.Remaining(pod, f.client.Now()) > 0 {
			n++
		}
	}
	return n
}

// mayLoop reports whether the JobSet or a container has been restarted so often that its pods may
// be ready only between two failures.
func mayLoop(s *model.Snapshot, now time.Time) bool {
	since := now.Add(-why.LoopEnds)
	recent := func(job *batchv1.Job) bool { return job.CreationTimestamp.After(since) }
	if s.JobSet.Restarts() > 1 && slices.ContainsFunc(s.Jobs, recent) {
		return true
	}
	return slices.ContainsFunc(s.AllPods(), func(pod *corev1.Pod) bool {
		return model.ContainerRestarts(pod) > 1 && podfacts.Condition(pod, corev1.PodReady).LastTransitionTime.After(since)
	})
}

// review has the last word on what the goal made of a snapshot: pods that are ready must also stay
// up, and a wait that has no hope ends.
func (f *follower) review(ctx context.Context, w *awaited, s *model.Snapshot, outcome Outcome, progress *model.Progress) Outcome {
	if outcome != "" && outcome != OutcomeReady {
		return outcome
	}
	if outcome == OutcomeReady && f.unproven(s) > 0 {
		outcome = ""
		progress.Message += ", waiting to see that they stay up"
	}
	suspect := mayLoop(s, f.client.Now())
	well := !s.JobSet.Spec.Suspend && progress.Message != beingReplaced && s.Converge(f.goal.ReplicatedJob).Reached()
	if !suspect && (well || outcome == OutcomeReady) {
		w.probe = nil
		return outcome
	}
	if f.diagnoseAgain(ctx, w, s, progress.Message) {
		return OutcomeStuck
	}
	if outcome == OutcomeReady && !w.probe.clears(progress.Message, s.JobSet.Restarts()) {
		return ""
	}
	return outcome
}
