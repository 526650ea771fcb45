package model

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// Snapshot is a JobSet with the Jobs and pods that carry its name.
type Snapshot struct {
	JobSet *JobSet
	// Jobs belong to the JobSet, in the order of its spec. Names are reused, so the owner decides.
	Jobs []*batchv1.Job
	// Strays carry its name and belong to something else, or to nothing.
	Strays []*batchv1.Job
	// Pods is keyed by the UID of their Job. It is empty where pods were not read.
	Pods map[types.UID][]*corev1.Pod
	// Unfinished is the record of a replacement that has begun and not ended.
	Unfinished *Record
	// JobsUnknown is set where Jobs could not be read, so that none does not mean none.
	JobsUnknown bool
	// PodsKnown is set where pods were read, so that none means none.
	PodsKnown bool
	// Queue is set where Kueue has a part in the JobSet, and that was read.
	Queue *kueue.State
}

// NewSnapshot sorts out the Jobs and pods that carry the name of js.
func NewSnapshot(js *JobSet, jobs []*batchv1.Job, pods []*corev1.Pod) *Snapshot {
	s := &Snapshot{JobSet: js}
	for _, job := range jobs {
		if ControllerUID(job) == js.UID {
			s.Jobs = append(s.Jobs, job)
		} else {
			s.Strays = append(s.Strays, job)
		}
	}
	s.SortJobs()
	s.setPods(pods)
	return s
}

func (s *Snapshot) setPods(pods []*corev1.Pod) {
	s.Pods = map[types.UID][]*corev1.Pod{}
	for _, pod := range pods {
		owner := ControllerUID(pod)
		s.Pods[owner] = append(s.Pods[owner], pod)
	}
	for _, group := range s.Pods {
		slices.SortFunc(group, func(a, b *corev1.Pod) int {
			byAge := a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
			return cmp.Or(cmp.Compare(PodIndex(a), PodIndex(b)), byAge, cmp.Compare(a.Name, b.Name))
		})
	}
}

// SetUnfinished also counts in the Jobs that the replacement has left without an owner.
func (s *Snapshot) SetUnfinished(rec *Record) {
	s.Unfinished = rec
	if rec == nil {
		return
	}
	for _, job := range s.Strays {
		if rec.Left(job) {
			s.Jobs = append(s.Jobs, job)
		}
	}
	s.Strays = slices.DeleteFunc(s.Strays, rec.Left)
	s.SortJobs()
}

// SortJobs puts the Jobs in the order of the spec.
func (s *Snapshot) SortJobs() {
	position := func(job *batchv1.Job) int { return s.JobSet.Position(job.Labels[LabelReplicatedJob]) }
	slices.SortFunc(s.Jobs, func(a, b *batchv1.Job) int {
		return cmp.Or(cmp.Compare(position(a), position(b)), cmp.Compare(JobIndex(a), JobIndex(b)))
	})
}

// Outdated reports whether a restart has left the Job behind.
func (s *Snapshot) Outdated(job *batchv1.Job) bool {
	if LabelNumber(job.Labels, LabelAttempt) < s.JobSet.Status.Restarts {
		return true
	}
	own := LabelNumber(job.Labels, LabelJobAttempt)
	return own >= 0 && own < s.JobSet.jobRestarts(job.Labels[LabelReplicatedJob], JobIndex(job))
}

// Wants reports whether the spec of js has a place for the Job.
func (js *JobSet) Wants(job *batchv1.Job) bool {
	rjob := js.ReplicatedJob(job.Labels[LabelReplicatedJob])
	return rjob != nil && JobIndex(job) >= 0 && JobIndex(job) < rjob.JobCount()
}

// Current returns the Jobs that do the work of a replicated job in this attempt.
func (s *Snapshot) Current(rjob *ReplicatedJob) (jobs []*batchv1.Job) {
	for _, job := range s.Jobs {
		if job.Labels[LabelReplicatedJob] == rjob.Name && s.IsCurrent(job) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// IsCurrent reports whether one of the JobSet's Jobs does work of this attempt.
func (s *Snapshot) IsCurrent(job *batchv1.Job) bool {
	return s.JobSet.Wants(job) && !s.Outdated(job) && job.DeletionTimestamp == nil
}

// Restarting reports whether a failure or a restart is still being acted on.
func (s *Snapshot) Restarting() bool {
	return !s.JobSet.Finished() && slices.ContainsFunc(s.Jobs, func(job *batchv1.Job) bool {
		return s.Outdated(job) || JobFailed(job)
	})
}

// Dependencies includes the one that the InOrder startup policy implies.
func (js *JobSet) Dependencies(rjob *ReplicatedJob) []Dependency {
	if js.Spec.StartupPolicy.Order != "InOrder" {
		return rjob.DependsOn
	}
	var earlier []Dependency
	for _, other := range js.ReplicatedJobs()[:max(js.Position(rjob.Name), 0)] {
		earlier = append(earlier, Dependency{Name: other.Name, Status: "Ready"})
	}
	return earlier
}

// BlockedBy returns the dependency for which the controller holds back the Jobs of rjob, or nil.
func (s *Snapshot) BlockedBy(rjob *ReplicatedJob) *Dependency {
	for _, dep := range s.JobSet.Dependencies(rjob) {
		other := s.JobSet.ReplicatedJob(dep.Name)
		if other == nil {
			return &dep
		}
		var reached int32
		for _, job := range s.Current(other) {
			if JobSucceeded(job) || dep.Status == "Ready" && PodsUp(job) == ConcurrentPods(&job.Spec) {
				reached++
			}
		}
		if reached < other.JobCount() {
			return &dep
		}
	}
	return nil
}

// deferred reports whether rjob has to wait, directly or through others, for Jobs to complete.
// Nobody should wait for its pods, which may be hours away.
func (s *Snapshot) deferred(rjob *ReplicatedJob) bool {
	js, dep := s.JobSet, s.BlockedBy(rjob)
	if dep == nil {
		return false
	}
	other := js.ReplicatedJob(dep.Name)
	return dep.Status != "Ready" || other == nil || js.Position(dep.Name) >= js.Position(rjob.Name) || s.deferred(other)
}

func (d *Dependency) String() string { return fmt.Sprintf("%s to be %s", d.Name, d.Status) }

// AllPods returns the pods of the JobSet's own Jobs.
func (s *Snapshot) AllPods() (pods []*corev1.Pod) {
	for _, job := range s.Jobs {
		pods = append(pods, s.Pods[job.UID]...)
	}
	return pods
}
