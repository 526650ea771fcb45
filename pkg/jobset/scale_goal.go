package jobset

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// scaledGoal is met when the Jobs and pods have the planned size.
func scaledGoal(done *decision) follow.Goal {
	p, stopped := done.plan, done.stoppedJobs()
	g := follow.Goal{ReplicatedJob: p.ReplicatedJob}
	// The pods of every replicated job have to come back.
	if p.Method == model.MethodRecreate || p.StopsPods() {
		g.ReplicatedJob = ""
	}
	g.Check = func(s *model.Snapshot) (follow.Outcome, model.Progress, error) {
		rjob := s.JobSet.ReplicatedJob(p.ReplicatedJob)
		if rjob == nil || rjob.Size() != p.To {
			return "", model.Progress{}, fmt.Errorf("someone else has scaled %s since", p.ReplicatedJob)
		}
		c := s.Converge(g.ReplicatedJob)
		for _, job := range s.Current(rjob) {
			// The new size is meant to override one that was set by hand.
			if p.From.Pods != p.To.Pods && model.OverridesTemplate(rjob, job) {
				c.Stale++
			}
			c.Stopping += mayFailJob(job, s.Pods[job.UID])
		}
		if p.Replaces() {
			// Every Job has changed hands, so all of them have to be accounted for.
			all := s.Converge("")
			c.Missing, c.Leaving = all.Missing, all.Leaving
		}
		c.Stopping += leftBehind(stopped, s)
		outcome, progress := follow.ConvergedOutcome(s, c)
		if outcome != "" && outcome != follow.OutcomeFailed && finishedAtOldSize(done, s) {
			return follow.OutcomeUnconfirmed, model.Progress{Message: "the Jobs finished before the new size reached them"}, nil
		}
		return outcome, progress, nil
	}
	return g
}

// mayFailJob counts the removed pods that have failed and that the Job's podFailurePolicy may yet see.
func mayFailJob(job *batchv1.Job, pods []*corev1.Pod) (count int64) {
	for _, pod := range pods {
		removed := pod.DeletionTimestamp != nil && model.PodIndex(pod) >= model.JobPods(job)
		if job.Spec.PodFailurePolicy != nil && removed && pod.Status.Phase == corev1.PodFailed {
			count++
		}
	}
	return count
}

// leftBehind counts the pods that still run for Jobs which were stopped and are gone. A Job
// controller with a stale cache, as after a restart of the API server, creates such pods.
func leftBehind(stopped []*batchv1.Job, s *model.Snapshot) (count int64) {
	for _, old := range stopped {
		var running int64
		for _, pod := range s.Pods[old.UID] {
			if !podfacts.Ended(pod) {
				running++
			}
		}
		is := func(job *batchv1.Job) bool { return job.UID == old.UID }
		if running > 0 && !slices.ContainsFunc(s.Strays, is) && !slices.ContainsFunc(s.Jobs, is) {
			count += running
		}
	}
	return count
}

// finishedAtOldSize reports whether every Job that was to be resized finished at its old size.
func finishedAtOldSize(done *decision, s *model.Snapshot) bool {
	rjob := s.JobSet.ReplicatedJob(done.plan.ReplicatedJob)
	running := slices.ContainsFunc(done.before.Current(rjob), func(job *batchv1.Job) bool { return !model.JobFinished(job) })
	now := s.Current(rjob)
	return running && done.plan.From.Pods != done.plan.To.Pods && len(now) > 0 &&
		!slices.ContainsFunc(now, func(job *batchv1.Job) bool { return model.JobPods(job) == done.plan.To.Pods })
}
