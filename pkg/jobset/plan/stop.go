package plan

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// checkStoppedPods judges the pods that a resize stops while their Jobs stay: all of them if the
// JobSet leaves its queue, and otherwise those that a shrink removes.
func checkStoppedPods(p *Plan, s *model.Snapshot, resized *model.ReplicatedJob) {
	switch {
	case p.StopsPods():
		checkStopOfAll(p, s)
	case p.Method == model.MethodInPlace && p.To.Pods < p.From.Pods && !s.JobSet.Spec.Suspend:
		checkStop(p, s, resized, p.To.Pods)
	}
}

func checkStopOfAll(p *Plan, s *model.Snapshot) {
	for _, rjob := range s.JobSet.ReplicatedJobs() {
		if rjob.JobCount() > 0 {
			checkStop(p, s, rjob, 0)
		}
	}
}

// checkStop judges stopping the pods of each Job from the index kept upwards.
func checkStop(p *Plan, s *model.Snapshot, rjob *model.ReplicatedJob, kept int32) {
	if code := fatalStopCode(rjob); code != 0 && mayStopContainer(s, rjob, kept) {
		const reason = "a pod that is stopped may exit with %d, on which the podFailurePolicy of %s fails the whole Job"
		p.Discourage(fmt.Sprintf(reason, code, rjob.Name),
			"pass --force if its pods exit otherwise, or submit it with an earlier rule that ignores 137 and 143")
	}
}

// mayStopContainer is false only if each pod that goes is seen to be kept from the nodes, and so
// leaves no exit code. One that is missing or undecided may be on a node in a moment.
func mayStopContainer(s *model.Snapshot, rjob *model.ReplicatedJob, kept int32) bool {
	jobs := s.Current(rjob)
	if !s.PodsKnown || len(jobs) < int(rjob.JobCount()) && s.BlockedBy(rjob) == nil {
		return true
	}
	return slices.ContainsFunc(jobs, func(job *batchv1.Job) bool {
		if model.JobFinished(job) {
			return false
		}
		unfinished := model.ConcurrentPods(&job.Spec) - model.PlacesDone(job)
		unseen := unfinished - (kept - model.IndexesBelow(job.Status.CompletedIndexes, kept))
		for _, pod := range s.Pods[job.UID] {
			stays := kept > 0 && model.PodIndex(pod) < kept
			switch {
			case stays, podfacts.Ended(pod), pod.DeletionTimestamp != nil:
			case model.Unschedulable(pod), len(pod.Spec.SchedulingGates) > 0:
				unseen--
			default:
				return true
			}
		}
		return unseen > 0 || model.AwaitsResize(rjob, job)
	})
}

// NeedsPods reports whether a plan for the JobSet depends on where its pods are.
func NeedsPods(js *model.JobSet) bool {
	fatal := func(rjob *model.ReplicatedJob) bool { return fatalStopCode(rjob) != 0 }
	return !js.Spec.Suspend && slices.ContainsFunc(js.ReplicatedJobs(), fatal)
}

// fatalStopCode finds an exit code of SIGTERM or SIGKILL that fails the Job, or is 0. The Job controller
// does not count a pod that it has removed as a failure, but it still holds it to a FailJob rule, also
// while the Job is suspended.
func fatalStopCode(rjob *model.ReplicatedJob) int32 {
	rules := ptr.Deref(rjob.Template.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules
	for _, code := range []int32{143, 137} {
		first := slices.IndexFunc(rules, func(rule batchv1.PodFailurePolicyRule) bool {
			on := rule.OnExitCodes
			return on != nil && slices.Contains(on.Values, code) == (on.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn)
		})
		if first >= 0 && rules[first].Action == batchv1.PodFailurePolicyActionFailJob {
			return code
		}
	}
	return 0
}
