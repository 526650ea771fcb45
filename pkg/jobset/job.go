package jobset

import (
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// controllerUID is empty for an object that nothing controls.
func controllerUID(obj metav1.Object) types.UID {
	if ref := metav1.GetControllerOfNoCopy(obj); ref != nil {
		return ref.UID
	}
	return ""
}

// number reads a counter or an index from a label; it is -1 where there is none.
func number(labels map[string]string, key string) int32 {
	n, err := strconv.ParseInt(labels[key], 10, 32)
	if err != nil {
		return -1
	}
	return int32(n)
}

func jobIndex(job *batchv1.Job) int32 { return number(job.Labels, labelJobIndex) }

// podIndex is -1 for a pod of a Job that is not Indexed.
func podIndex(pod *corev1.Pod) int32 {
	return number(pod.Annotations, batchv1.JobCompletionIndexAnnotation)
}

func jobCondition(job *batchv1.Job, conditionType batchv1.JobConditionType) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if c.Type == conditionType && c.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// jobFailure also returns the condition of a Job that is bound to fail once its pods have stopped.
func jobFailure(job *batchv1.Job) *batchv1.JobCondition {
	if c := jobCondition(job, batchv1.JobFailureTarget); c != nil {
		return c
	}
	return jobCondition(job, batchv1.JobFailed)
}

func jobSucceeded(job *batchv1.Job) bool { return jobCondition(job, batchv1.JobComplete) != nil }
func jobFailed(job *batchv1.Job) bool    { return jobFailure(job) != nil }
func jobFinished(job *batchv1.Job) bool  { return jobSucceeded(job) || jobFailed(job) }
func jobSuspended(job *batchv1.Job) bool { return ptr.Deref(job.Spec.Suspend, false) }
func jobPods(job *batchv1.Job) int32     { return ptr.Deref(job.Spec.Parallelism, 1) }

// concurrentPods is how many pods a Job runs at once when it starts.
func concurrentPods(job *batchv1.JobSpec) int32 {
	parallelism := ptr.Deref(job.Parallelism, 1)
	return min(parallelism, ptr.Deref(job.Completions, parallelism))
}

// podsUp counts the places of a Job that hold a ready pod, or have no work left.
func podsUp(job *batchv1.Job) int32 {
	return min(concurrentPods(&job.Spec), ptr.Deref(job.Status.Ready, 0)+placesDone(job))
}

// placesDone counts the places of a Job that have no work left.
func placesDone(job *batchv1.Job) int32 {
	wanted := concurrentPods(&job.Spec)
	if jobSucceeded(job) {
		return wanted
	}
	done := job.Status.Succeeded
	if completions := job.Spec.Completions; completions != nil {
		if job.Status.CompletedIndexes != "" {
			// Right after a shrink the status still counts indexes that no longer exist.
			done = indexesBelow(job.Status.CompletedIndexes, *completions)
		}
		done = wanted - min(wanted, max(*completions-done, 0))
	}
	return min(wanted, done)
}

// indexRanges reads the Job API's "0,2-4" notation as inclusive ranges.
func indexRanges(list string) (ranges [][2]int32) {
	for part := range strings.SplitSeq(list, ",") {
		low, high, isRange := strings.Cut(part, "-")
		if !isRange {
			high = low
		}
		first, errFirst := strconv.ParseInt(low, 10, 32)
		last, errLast := strconv.ParseInt(high, 10, 32)
		if errFirst == nil && errLast == nil && first <= last {
			ranges = append(ranges, [2]int32{int32(first), int32(last)})
		}
	}
	return ranges
}

func indexesBelow(list string, limit int32) (count int32) {
	for _, r := range indexRanges(list) {
		count += max(min(r[1], limit-1)-r[0]+1, 0)
	}
	return count
}
