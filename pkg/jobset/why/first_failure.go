package why

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

// Failure is a failed Job and the pod that brought it down, if that is still known.
type Failure struct {
	Job *batchv1.Job
	Pod *corev1.Pod
	at  time.Time
}

// FirstFailures returns the earliest failure of each attempt that left evidence, oldest first.
func FirstFailures(s *model.Snapshot, seen *Observed) []Failure {
	var failures []Failure
	for _, job := range model.Union(s.Jobs, seen.FailedJobs) {
		condition := model.JobFailure(job)
		if condition == nil {
			continue
		}
		f := Failure{Job: job, at: condition.LastTransitionTime.Time}
		witnessed := slices.DeleteFunc(slices.Clone(seen.Pods), func(pod *corev1.Pod) bool { return model.ControllerUID(pod) != job.UID })
		for _, pod := range model.Union(witnessed, s.Pods[job.UID]) {
			at, failed := model.FailureTime(pod)
			// A pod that crashed long before the Job ran out of time is not why it did.
			if failed && condition.Reason != batchv1.JobReasonDeadlineExceeded && (f.Pod == nil || at.Before(f.at) || at.Equal(f.at) && model.Signalled(f.Pod) && !model.Signalled(pod)) {
				f.Pod, f.at = pod, at
			}
		}
		failures = append(failures, f)
	}
	// Times have whole seconds, so the controller's own choice breaks a tie.
	blamed := func(f Failure) int {
		if c := s.JobSet.Condition("Failed"); c != nil && blamedJob(c.Message) == f.Job.Name {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(failures, func(a, b Failure) int {
		return cmp.Or(cmp.Compare(a.attempt(), b.attempt()), a.at.Compare(b.at), cmp.Compare(blamed(a), blamed(b)))
	})
	return slices.CompactFunc(failures, func(a, b Failure) bool { return a.attempt() == b.attempt() })
}

// attempt counts from 1.
func (f Failure) attempt() int32 {
	return max(model.LabelNumber(f.Job.Labels, model.LabelAttempt), 0) + 1
}

// Observed is what a witness saw of one JobSet.
type Observed struct {
	FailedJobs []*batchv1.Job
	Pods       []*corev1.Pod
	Logs       []lifecycle.Log
}
