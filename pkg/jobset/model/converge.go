package model

import (
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// Progress is how far a JobSet has come towards what a caller waits for.
type Progress struct {
	// Done of Total pods are as they should be.
	Done, Total int64
	// Message is one line for people. It changes whenever the state does.
	Message string
}

// Convergence compares the Jobs and pods of a JobSet with its spec.
type Convergence struct {
	// up counts the places that hold a ready pod or have no work left, and done the latter.
	up, done, Wanted int64
	// Stopping counts pods, and Missing, Stale and Leaving count Jobs.
	Stopping, Missing, Stale, Leaving int64
}

func (c Convergence) Reached() bool {
	return c.up >= c.Wanted && c.Stopping+c.Missing+c.Stale+c.Leaving == 0
}

// Progress words the comparison. Its count of ready pods is the one that "list" shows.
func (c Convergence) Progress() Progress {
	message := fmt.Sprintf("%d/%d pods ready", c.up-c.done, c.Wanted)
	if c.done > 0 {
		message += fmt.Sprintf(", %d succeeded", c.done)
	}
	return c.ProgressAs(message)
}

// ProgressAs adds to a message what is left to do.
func (c Convergence) ProgressAs(message string) Progress {
	add := func(count int64, noun, verb string) {
		if count > 0 {
			message += fmt.Sprintf(", %s %s", text.Count(count, noun), verb)
		}
	}
	add(c.Stopping, "pod", "stopping")
	add(c.Missing, "Job", "to create")
	add(c.Stale, "Job", "to update")
	add(c.Leaving, "Job", "to remove")
	return Progress{Done: c.up, Total: c.Wanted + c.Stopping, Message: message}
}

// Converge looks at one replicated job, or at all of them if only is empty.
func (s *Snapshot) Converge(only string) Convergence {
	var c Convergence
	for _, rjob := range s.JobSet.ReplicatedJobs() {
		if only == "" || rjob.Name == only {
			s.convergeReplicatedJob(rjob, &c)
		}
	}
	for _, job := range s.Jobs {
		if (only == "" || job.Labels[LabelReplicatedJob] == only) && (s.Outdated(job) || job.DeletionTimestamp != nil) {
			c.Leaving++
		}
	}
	// The Jobs that a replacement dropped have no owner while their pods stop.
	for _, job := range s.Strays {
		if job.DeletionTimestamp != nil && ControllerUID(job) == "" {
			c.Leaving++
		}
	}
	return c
}

func (s *Snapshot) convergeReplicatedJob(rjob *ReplicatedJob, c *Convergence) {
	suspended := s.JobSet.Spec.Suspend
	held := s.deferred(rjob) || suspended && len(rjob.DependsOn) > 0 && s.BlockedBy(rjob) != nil
	jobs := s.Current(rjob)
	if missing := int64(rjob.JobCount()) - int64(len(jobs)); !held {
		c.Missing += missing
		if !suspended {
			c.Wanted += missing * int64(ConcurrentPods(&rjob.Template.Spec))
		}
	}
	for _, job := range jobs {
		switch {
		case JobSucceeded(job):
			if !suspended {
				c.Wanted += int64(PodsUp(job))
				c.up += int64(PodsUp(job))
				c.done += int64(PodsUp(job))
			}
		case JobFailed(job):
			c.Stale++
		case held && !suspended && JobSuspended(job):
			// The controller resumes it when its dependency is met.
		default:
			s.convergeJob(rjob, job, c)
		}
	}
}

func (s *Snapshot) convergeJob(rjob *ReplicatedJob, job *batchv1.Job, c *Convergence) {
	suspended, size := s.JobSet.Spec.Suspend, &rjob.Template.Spec
	if resizedByHand(job) {
		size = &job.Spec
	}
	// Until the Job controller has set the condition, it may still be creating pods.
	acknowledged := JobCondition(job, batchv1.JobSuspended) != nil
	if JobSuspended(job) != suspended || acknowledged != suspended || AwaitsResize(rjob, job) {
		c.Stale++
	}
	var ready, stopping int32
	for _, pod := range s.Pods[job.UID] {
		surplus := PodIndex(pod) >= ptr.Deref(size.Completions, PodIndex(pod)+1)
		switch {
		case suspended || surplus || pod.DeletionTimestamp != nil:
			if !podfacts.Ended(pod) {
				stopping++
			}
		case podfacts.Ready(pod), succeededUncounted(pod):
			ready++
		}
	}
	// The Job's status trails its pods by a second, so the pods outrank it where they can be read.
	up, terminating := PodsUp(job), ptr.Deref(job.Status.Terminating, 0)
	if s.PodsKnown && ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) == batchv1.JobControllerName {
		up, terminating = min(up, ready+PlacesDone(job)), 0
	}
	var allowed int32
	if !suspended {
		allowed = ConcurrentPods(size)
		c.Wanted += int64(allowed)
		c.up += int64(min(up, allowed))
		c.done += int64(min(PlacesDone(job), up, allowed))
	}
	c.Stopping += int64(max(stopping, max(job.Status.Active-allowed, 0)+terminating))
}

// succeededUncounted reports whether a pod has succeeded and its Job does not show that yet.
func succeededUncounted(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded && slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

func AwaitsResize(rjob *ReplicatedJob, job *batchv1.Job) bool {
	return !JobFinished(job) && !hasTemplateSize(rjob, job) && !resizedByHand(job)
}

func OverridesTemplate(rjob *ReplicatedJob, job *batchv1.Job) bool {
	return !JobFinished(job) && !hasTemplateSize(rjob, job) && resizedByHand(job)
}

// resizedByHand reports whether the size of a Job was last written by someone other than its
// creator. Without the ElasticJobSet gate such a size holds until the Job is recreated.
func resizedByHand(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		if entry.FieldsV1 == nil {
			return false
		}
		fields := entry.FieldsV1.GetRawString()
		return strings.Contains(fields, `"f:parallelism"`) && !strings.Contains(fields, `"f:containers"`)
	})
}

// hasTemplateSize holds for any Job whose template has parallelism and completions apart, since
// the controller leaves the size of those alone.
func hasTemplateSize(rjob *ReplicatedJob, job *batchv1.Job) bool {
	template := &rjob.Template.Spec
	if template.Parallelism == nil || !ptr.Equal(template.Parallelism, template.Completions) {
		return true
	}
	return ptr.Equal(job.Spec.Parallelism, template.Parallelism) && ptr.Equal(job.Spec.Completions, template.Completions)
}
