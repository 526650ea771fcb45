package jobset

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// snapshot is a JobSet with the Jobs and pods that carry its name.
type snapshot struct {
	js *object
	// jobs belong to js, in the order of its spec. Names are reused, so the owner decides.
	jobs []*batchv1.Job
	// strays carry the name of js and belong to something else, or to nothing.
	strays []*batchv1.Job
	// pods is keyed by the UID of their Job. It is empty where pods were not read.
	pods map[types.UID][]*corev1.Pod
	// unfinished is the record of a replacement that has begun and not ended.
	unfinished *record
	// jobsUnknown is set where Jobs could not be read, so that none does not mean none.
	jobsUnknown bool
	// podsKnown is set where pods were read, so that none means none.
	podsKnown bool
}

func newSnapshot(js *object, jobs []*batchv1.Job, pods []*corev1.Pod) *snapshot {
	s := &snapshot{js: js, pods: map[types.UID][]*corev1.Pod{}}
	for _, job := range jobs {
		if controllerUID(job) == js.UID {
			s.jobs = append(s.jobs, job)
		} else {
			s.strays = append(s.strays, job)
		}
	}
	s.sortJobs()
	for _, pod := range pods {
		owner := controllerUID(pod)
		s.pods[owner] = append(s.pods[owner], pod)
	}
	for _, group := range s.pods {
		slices.SortFunc(group, func(a, b *corev1.Pod) int {
			return cmp.Or(cmp.Compare(podIndex(a), podIndex(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
		})
	}
	return s
}

// setUnfinished also counts in the Jobs that the replacement has left without an owner.
func (s *snapshot) setUnfinished(rec *record) {
	if s.unfinished = rec; rec == nil {
		return
	}
	s.strays = slices.DeleteFunc(s.strays, func(job *batchv1.Job) bool {
		if rec.left(job) {
			s.jobs = append(s.jobs, job)
		}
		return rec.left(job)
	})
	s.sortJobs()
}

func (s *snapshot) sortJobs() {
	position := func(job *batchv1.Job) int {
		_, i := s.js.replicatedJob(job.Labels[labelReplicatedJob])
		return i
	}
	slices.SortFunc(s.jobs, func(a, b *batchv1.Job) int {
		return cmp.Or(cmp.Compare(position(a), position(b)), cmp.Compare(jobIndex(a), jobIndex(b)))
	})
}

// outdated reports whether a restart has left the Job behind.
func (s *snapshot) outdated(job *batchv1.Job) bool {
	if number(job.Labels, labelAttempt) < s.js.Status.Restarts {
		return true
	}
	own := number(job.Labels, labelJobAttempt)
	return own >= 0 && own < s.js.jobRestarts(job.Labels[labelReplicatedJob], jobIndex(job))
}

// wants reports whether the spec of js has a place for the Job.
func (js *object) wants(job *batchv1.Job) bool {
	rjob, _ := js.replicatedJob(job.Labels[labelReplicatedJob])
	return rjob != nil && jobIndex(job) >= 0 && jobIndex(job) < rjob.replicas()
}

// current returns the Jobs that do the work of a replicated job in this attempt.
func (s *snapshot) current(rjob *replicatedJob) (jobs []*batchv1.Job) {
	for _, job := range s.jobs {
		if job.Labels[labelReplicatedJob] == rjob.Name && s.js.wants(job) && !s.outdated(job) && job.DeletionTimestamp == nil {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// restarting reports whether a failure or a restart is still being acted on.
func (s *snapshot) restarting() bool {
	return !s.js.finished() && slices.ContainsFunc(s.jobs, func(job *batchv1.Job) bool {
		return s.outdated(job) || jobFailed(job)
	})
}

// dependencies includes the one that the InOrder startup policy implies.
func (js *object) dependencies(rjob *replicatedJob) []dependency {
	if js.Spec.StartupPolicy.Order != "InOrder" {
		return rjob.DependsOn
	}
	var earlier []dependency
	for _, name := range js.replicatedJobNames() {
		if name == rjob.Name {
			break
		}
		earlier = append(earlier, dependency{Name: name, Status: "Ready"})
	}
	return earlier
}

// blockedBy returns the dependency for which the controller holds back the Jobs of rjob, or nil.
func (s *snapshot) blockedBy(rjob *replicatedJob) *dependency {
	for _, dep := range s.js.dependencies(rjob) {
		other, _ := s.js.replicatedJob(dep.Name)
		if other == nil {
			return &dep
		}
		var reached int32
		for _, job := range s.current(other) {
			if jobSucceeded(job) || dep.Status == "Ready" && podsUp(job) == concurrentPods(&job.Spec) {
				reached++
			}
		}
		if reached < other.replicas() {
			return &dep
		}
	}
	return nil
}

// deferred reports whether rjob has to wait, directly or through others, for Jobs to complete.
// Nobody should wait for its pods, which may be hours away.
func (s *snapshot) deferred(rjob *replicatedJob) bool {
	_, position := s.js.replicatedJob(rjob.Name)
	dep := s.blockedBy(rjob)
	if dep == nil {
		return false
	}
	other, otherPosition := s.js.replicatedJob(dep.Name)
	return dep.Status != "Ready" || otherPosition < 0 || otherPosition >= position || s.deferred(other)
}

func (d *dependency) String() string { return fmt.Sprintf("%s to be %s", d.Name, d.Status) }

// allPods returns the pods of the JobSet's own Jobs.
func (s *snapshot) allPods() (pods []*corev1.Pod) {
	for _, job := range s.jobs {
		pods = append(pods, s.pods[job.UID]...)
	}
	return pods
}
