package capacity

import (
	"fmt"
	"slices"
	"sort"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// Limit is the largest size, and what keeps it from being larger.
type Limit struct {
	// Pods is the number of pods in each Job. It is 0 if not even one fits.
	Pods int32
	// By is a phrase for people.
	By string
	// Unchecked names what may allow fewer pods and was not looked at.
	Unchecked []string
}

func (l *Limit) lower(pods int32, format string, args ...any) {
	if pods < l.Pods {
		l.Pods, l.By = pods, fmt.Sprintf(format, args...)
	}
}

// Largest is the largest number of pods per Job at which every pod of the JobSet has room. Pods
// that run stay where they are. For a JobSet that starts afresh, pass a snapshot without Jobs.
func (c *Cluster) Largest(s *model.Snapshot, rjob *model.ReplicatedJob) Limit {
	limit := Limit{Pods: model.MaxIndexedParallelism, By: "the Job API takes no more", Unchecked: c.Missing.Strings()}
	if podsNeeded(s, rjob, limit.Pods) == 0 {
		return Limit{Pods: rjob.PodCount(), By: rjob.Name + " has no Job left to resize"}
	}
	c.limitByNodes(&limit, s, rjob)
	c.limitByQuotas(&limit, s, rjob)
	c.limitByKueue(&limit, s.JobSet, rjob)
	return limit
}

// largestWhere finds the largest n up to most for which fits holds, given that it holds for all below.
func largestWhere(most int32, fits func(n int32) bool) int32 {
	return int32(sort.Search(int(most), func(below int) bool { return !fits(int32(below) + 1) }))
}

// podsNeeded is how many pods a replicated job runs at once with n in each Job.
func podsNeeded(s *model.Snapshot, rjob *model.ReplicatedJob, n int32) int64 {
	jobs := s.Current(rjob)
	needed := (int64(rjob.JobCount()) - int64(len(jobs))) * int64(n)
	for _, job := range jobs {
		needed += int64(podsOfJob(job, n))
	}
	return needed
}

func podsOfJob(job *batchv1.Job, n int32) int32 {
	if model.JobSucceeded(job) {
		return 0
	}
	return n - model.IndexesBelow(job.Status.CompletedIndexes, n)
}

// companions are the other replicated jobs whose pods run at the same time as those of rjob.
func companions(s *model.Snapshot, rjob *model.ReplicatedJob) (others []*model.ReplicatedJob) {
	follows := func(later, earlier *model.ReplicatedJob) bool {
		return slices.Contains(later.DependsOn, model.Dependency{Name: earlier.Name, Status: "Complete"})
	}
	for _, other := range s.JobSet.ReplicatedJobs() {
		if other.Name != rjob.Name && !follows(other, rjob) && !follows(rjob, other) {
			others = append(others, other)
		}
	}
	return others
}

func (c *Cluster) limitByKueue(limit *Limit, js *model.JobSet, rjob *model.ReplicatedJob) {
	if !c.Queue.Managed && c.Queue.Owner == nil {
		return
	}
	fit := func(n int32) kueue.Fit {
		return c.Queue.Fit(js, rjob.Name, model.Size{Replicas: rjob.JobCount(), Pods: n})
	}
	if fit(1).When == kueue.Unknown {
		// More might stop the JobSet for good.
		limit.lower(rjob.PodCount(), "its quota in Kueue cannot be read")
		return
	}
	most := largestWhere(limit.Pods, func(n int32) bool { return fit(n).When == kueue.Now })
	limit.lower(most, "with %s per Job %s", text.Count(most+1, "pod"), fit(most+1).Reason)
}
