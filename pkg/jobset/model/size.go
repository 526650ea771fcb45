package model

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// Size is the shape of a replicated job.
type Size struct {
	// Replicas is the number of Jobs.
	Replicas int32 `json:"replicas"`
	// Pods is the parallelism of each Job.
	Pods int32 `json:"pods"`
}

// String reads like "2 Jobs of 4 pods".
func (s Size) String() string {
	return text.Count(s.Replicas, "Job") + " of " + text.Count(s.Pods, "pod")
}

// MaxIndexedParallelism is the Job API's limit, which JobSet's webhook does not check.
const MaxIndexedParallelism = 100_000

// JobAPIObjection repeats the Job API's rules that depend on the size, for callers who may not
// ask the server.
func JobAPIObjection(rjob *ReplicatedJob, n int32) string {
	template := &rjob.Template.Spec
	if !rjob.Indexed() {
		return ""
	}
	if n > MaxIndexedParallelism {
		return fmt.Sprintf("an Indexed Job has at most %d pods", MaxIndexedParallelism)
	}
	if limit := template.MaxFailedIndexes; limit != nil && *limit > n {
		return fmt.Sprintf("maxFailedIndexes is %d, which is more than %s", *limit, text.Count(n, "pod"))
	}
	for _, rule := range ptr.Deref(template.SuccessPolicy, batchv1.SuccessPolicy{}).Rules {
		if count := rule.SucceededCount; count != nil && *count > n {
			return fmt.Sprintf("its success policy needs %d pods to succeed", *count)
		}
		for _, r := range indexRanges(ptr.Deref(rule.SucceededIndexes, "")) {
			if r[1] >= n {
				return fmt.Sprintf("its success policy names pod %d", r[1])
			}
		}
	}
	return ""
}

// MaxReplicas keeps a slip of the finger from flooding the cluster, and the saved record within a ConfigMap.
const MaxReplicas = 10_000

// SizeFields are the fields of the Job spec that hold the number of pods. A work queue, which
// has no completions, stays one.
func (r *ReplicatedJob) SizeFields() []string {
	if r.Indexed() || r.Template.Spec.Completions != nil {
		return []string{"parallelism", "completions"}
	}
	return []string{"parallelism"}
}

// Total is the number of pods in all Jobs.
func (s Size) Total() int64 { return int64(s.Replicas) * int64(s.Pods) }
