package model

import (
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// ControllerUID is empty for an object that nothing controls.
func ControllerUID(obj metav1.Object) types.UID {
	if ref := metav1.GetControllerOfNoCopy(obj); ref != nil {
		return ref.UID
	}
	return ""
}

// LabelNumber reads a counter or an index from a label; it is -1 where there is none.
func LabelNumber(labels map[string]string, key string) int32 {
	n, err := strconv.ParseInt(labels[key], 10, 32)
	if err != nil {
		return -1
	}
	return int32(n)
}

func JobIndex(job *batchv1.Job) int32 { return LabelNumber(job.Labels, LabelJobIndex) }

// PodIndex is -1 for a pod of a Job that is not Indexed.
func PodIndex(pod *corev1.Pod) int32 {
	return LabelNumber(pod.Annotations, batchv1.JobCompletionIndexAnnotation)
}

// JobCondition returns the condition of that type if it is true.
func JobCondition(job *batchv1.Job, conditionType batchv1.JobConditionType) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if c.Type == conditionType && c.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// JobFailure also returns the condition of a Job that is bound to fail once its pods have stopped.
func JobFailure(job *batchv1.Job) *batchv1.JobCondition {
	if c := JobCondition(job, batchv1.JobFailureTarget); c != nil {
		return c
	}
	return JobCondition(job, batchv1.JobFailed)
}

func JobSucceeded(job *batchv1.Job) bool { return JobCondition(job, batchv1.JobComplete) != nil }

func JobFailed(job *batchv1.Job) bool { return JobFailure(job) != nil }

func JobFinished(job *batchv1.Job) bool { return JobSucceeded(job) || JobFailed(job) }

func JobSuspended(job *batchv1.Job) bool { return ptr.Deref(job.Spec.Suspend, false) }

func JobPods(job *batchv1.Job) int32 { return ptr.Deref(job.Spec.Parallelism, 1) }

// ConcurrentPods is how many pods a Job runs at once when it starts.
func ConcurrentPods(job *batchv1.JobSpec) int32 {
	parallelism := ptr.Deref(job.Parallelism, 1)
	return min(parallelism, ptr.Deref(job.Completions, parallelism))
}

// PodsUp counts the places of a Job that hold a ready pod, or have no work left.
func PodsUp(job *batchv1.Job) int32 {
	return min(ConcurrentPods(&job.Spec), ptr.Deref(job.Status.Ready, 0)+PlacesDone(job))
}

// PlacesDone counts the places of a Job that have no work left.
func PlacesDone(job *batchv1.Job) int32 {
	wanted := ConcurrentPods(&job.Spec)
	if JobSucceeded(job) {
		return wanted
	}
	done := job.Status.Succeeded
	if completions := job.Spec.Completions; completions != nil {
		if job.Status.CompletedIndexes != "" {
			// Right after a shrink the status still counts indexes that no longer exist.
			done = IndexesBelow(job.Status.CompletedIndexes, *completions)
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

// IndexesBelow counts the indexes below limit in the Job API's notation.
func IndexesBelow(list string, limit int32) (count int32) {
	for _, r := range indexRanges(list) {
		count += max(min(r[1], limit-1)-r[0]+1, 0)
	}
	return count
}
