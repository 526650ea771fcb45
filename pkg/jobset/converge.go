package jobset

import (
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// Progress is how far a JobSet has come towards what a caller waits for.
type Progress struct {
	// Done of Total pods are as they should be.
	Done, Total int64
	// Message is one line for people. It changes whenever the state does.
	Message string
}

// convergence compares the Jobs and pods of a JobSet with its spec.
type convergence struct {
	up, wanted int64
	// stopping counts pods, and missing, stale and leaving count Jobs.
	stopping, missing, stale, leaving int64
}

func (c convergence) reached() bool {
	return c.up >= c.wanted && c.stopping+c.missing+c.stale+c.leaving == 0
}

func (c convergence) progress(suspended bool) Progress {
	message := fmt.Sprintf("%d/%d pods ready", c.up, c.wanted)
	if suspended {
		message = "suspended"
	}
	for _, part := range []struct {
		count      int64
		noun, verb string
	}{{c.stopping, "pod", "stopping"}, {c.missing, "Job", "to create"}, {c.stale, "Job", "to update"}, {c.leaving, "Job", "to remove"}} {
		if part.count > 0 {
			message += fmt.Sprintf(", %s %s", plural(part.count, part.noun), part.verb)
		}
	}
	return Progress{Done: c.up, Total: c.wanted + c.stopping, Message: message}
}

// converge looks at one replicated job, or at all of them if only is empty.
func (s *snapshot) converge(only string) convergence {
	var c convergence
	for i := range s.js.Spec.ReplicatedJobs {
		if rjob := &s.js.Spec.ReplicatedJobs[i]; only == "" || rjob.Name == only {
			s.convergeReplicatedJob(rjob, &c)
		}
	}
	for _, job := range s.jobs {
		if (only == "" || job.Labels[labelReplicatedJob] == only) && (s.outdated(job) || job.DeletionTimestamp != nil) {
			c.leaving++
		}
	}
	// The Jobs that a replacement dropped have no owner while their pods stop.
	for _, job := range s.strays {
		if job.DeletionTimestamp != nil && controllerUID(job) == "" {
			c.leaving++
		}
	}
	return c
}

func (s *snapshot) convergeReplicatedJob(rjob *replicatedJob, c *convergence) {
	suspended := s.js.Spec.Suspend
	held := s.deferred(rjob) || suspended && len(rjob.DependsOn) > 0 && s.blockedBy(rjob) != nil
	jobs := s.current(rjob)
	if missing := int64(rjob.replicas()) - int64(len(jobs)); !held {
		c.missing += missing
		if !suspended {
			c.wanted += missing * int64(concurrentPods(&rjob.Template.Spec))
		}
	}
	for _, job := range jobs {
		switch {
		case jobSucceeded(job):
			if !suspended {
				c.wanted += int64(podsUp(job))
				c.up += int64(podsUp(job))
			}
		case jobFailed(job):
			c.stale++
		case held && !suspended && jobSuspended(job):
			// The controller resumes it when its dependency is met.
		default:
			s.convergeJob(rjob, job, c)
		}
	}
}

func (s *snapshot) convergeJob(rjob *replicatedJob, job *batchv1.Job, c *convergence) {
	suspended, size := s.js.Spec.Suspend, &rjob.Template.Spec
	if resizedByHand(job) {
		size = &job.Spec
	}
	// Until the Job controller has set the condition, it may still be creating pods.
	acknowledged := jobCondition(job, batchv1.JobSuspended) != nil
	if jobSuspended(job) != suspended || acknowledged != suspended || awaitsResize(rjob, job) {
		c.stale++
	}
	var ready, stopping int32
	for _, pod := range s.pods[job.UID] {
		surplus := podIndex(pod) >= ptr.Deref(size.Completions, podIndex(pod)+1)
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
	up, terminating := podsUp(job), ptr.Deref(job.Status.Terminating, 0)
	if s.podsKnown && ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) == batchv1.JobControllerName {
		up, terminating = min(up, ready+placesDone(job)), 0
	}
	var allowed int32
	if !suspended {
		allowed = concurrentPods(size)
		c.wanted += int64(allowed)
		c.up += int64(min(up, allowed))
	}
	c.stopping += int64(max(stopping, max(job.Status.Active-allowed, 0)+terminating))
}

// succeededUncounted reports whether a pod has succeeded and its Job does not show that yet.
func succeededUncounted(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded && slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

// restsOnAbsence reports whether an outcome holds only if there is no pod beyond those in s.
func (s *snapshot) restsOnAbsence(outcome Outcome) bool {
	terminating := func(job *batchv1.Job) bool { return ptr.Deref(job.Status.Terminating, 0) > 0 }
	return s.podsKnown && (outcome == OutcomeSuspended || outcome == OutcomeReady && slices.ContainsFunc(s.jobs, terminating))
}

func awaitsResize(rjob *replicatedJob, job *batchv1.Job) bool {
	return !jobFinished(job) && !hasTemplateSize(rjob, job) && !resizedByHand(job)
}

func overridesTemplate(rjob *replicatedJob, job *batchv1.Job) bool {
	return !jobFinished(job) && !hasTemplateSize(rjob, job) && resizedByHand(job)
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
func hasTemplateSize(rjob *replicatedJob, job *batchv1.Job) bool {
	template := &rjob.Template.Spec
	if template.Parallelism == nil || !ptr.Equal(template.Parallelism, template.Completions) {
		return true
	}
	return ptr.Equal(job.Spec.Parallelism, template.Parallelism) && ptr.Equal(job.Spec.Completions, template.Completions)
}
