package jobset

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func containerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func containerRestarts(pod *corev1.Pod) (total int32) {
	for _, status := range containerStatuses(pod) {
		total += status.RestartCount
	}
	return total
}

// crash is the latest run of a container that has ended, if it ended badly.
func crash(status corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil && ended.ExitCode != 0 {
		return ended
	}
	return nil
}

// failureTime says when a pod failed of its own accord, or through an eviction. A pod that ended
// because it was told to, as when a sibling fails, has not failed in this sense.
func failureTime(pod *corev1.Pod) (at time.Time, failed bool) {
	if pod.Status.Phase == corev1.PodSucceeded {
		return time.Time{}, false
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue {
			return c.LastTransitionTime.Time, true
		}
	}
	for _, status := range containerStatuses(pod) {
		if ended := crash(status); ended != nil && (!failed || ended.FinishedAt.Time.Before(at)) {
			at, failed = ended.FinishedAt.Time, true
		}
	}
	if !failed && pod.Status.Phase == corev1.PodFailed && pod.DeletionTimestamp == nil {
		return ptr.Deref(pod.Status.StartTime, pod.CreationTimestamp).Time, true
	}
	if pod.DeletionTimestamp != nil {
		// The timestamp is the end of the grace period, which is zeroed once the pod has stopped.
		told := pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
		return at, failed && at.Before(told) && !signalled(pod)
	}
	return at, failed
}

// signalled reports whether every container that ended badly did so as SIGTERM or SIGKILL would have it.
func signalled(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(containerStatuses(pod), func(status corev1.ContainerStatus) bool {
		ended := crash(status)
		return ended != nil && (ended.Reason == "OOMKilled" || ended.ExitCode != 143 && ended.ExitCode != 137)
	})
}

// failure is a failed Job and the pod that brought it down, if that is still known.
type failure struct {
	job *batchv1.Job
	pod *corev1.Pod
	at  time.Time
}

// firstFailures returns the earliest failure of each attempt that left evidence, oldest first.
func firstFailures(s *snapshot, seen *testimony) []failure {
	var failures []failure
	for _, job := range union(s.jobs, seen.failedJobs) {
		condition := jobFailure(job)
		if condition == nil {
			continue
		}
		f := failure{job: job, at: condition.LastTransitionTime.Time}
		witnessed := slices.DeleteFunc(slices.Clone(seen.pods), func(pod *corev1.Pod) bool { return controllerUID(pod) != job.UID })
		for _, pod := range union(witnessed, s.pods[job.UID]) {
			at, failed := failureTime(pod)
			// A pod that crashed long before the Job ran out of time is not why it did.
			if failed && condition.Reason != batchv1.JobReasonDeadlineExceeded && (f.pod == nil || at.Before(f.at) || at.Equal(f.at) && signalled(f.pod) && !signalled(pod)) {
				f.pod, f.at = pod, at
			}
		}
		failures = append(failures, f)
	}
	// Times have whole seconds, so the controller's own choice breaks a tie.
	blamed := func(f failure) int {
		if c := s.js.condition("Failed"); c != nil && blamedJob(c.Message) == f.job.Name {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(failures, func(a, b failure) int {
		return cmp.Or(cmp.Compare(a.attempt(), b.attempt()), a.at.Compare(b.at), cmp.Compare(blamed(a), blamed(b)))
	})
	return slices.CompactFunc(failures, func(a, b failure) bool { return a.attempt() == b.attempt() })
}

// attempt counts from 1.
func (f failure) attempt() int32 { return max(number(f.job.Labels, labelAttempt), 0) + 1 }
