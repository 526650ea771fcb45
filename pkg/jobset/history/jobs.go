package history

import (
	"cmp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/pastpod"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Evidence is what is left of a run.
type Evidence struct {
	JobSet *model.JobSet
	// Jobs and Pods are in their last known state. They need not exist any more.
	Jobs []*batchv1.Job
	Pods []*corev1.Pod
	// Events are those for which [Belongs] holds.
	Events Events
}

// Job is one Job of a run. A restart makes another of the same name.
type Job struct {
	Name, ReplicatedJob string
	Created             time.Time
	// Failed is zero unless the Job is known to have failed, and Reason is then the Job API's, if known.
	Failed time.Time
	Reason string
	// Object is nil where only events are left.
	Object *batchv1.Job
	Pods   []*Pod
}

// Pod is one pod of a run. It has its Object, its Events or both.
type Pod struct {
	Name, Node string
	Object     *corev1.Pod
	Events     *pastpod.Pod
	// removedByJob is set if its Job deleted it, which is never why that Job failed.
	removedByJob bool
}

var jobFailureReasons = []string{
	batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy,
	batchv1.JobReasonFailedIndexes, batchv1.JobReasonMaxFailedIndexesExceeded,
}

// jobIndex finds the Job that a pod or an event belongs to.
type jobIndex struct {
	all    []*Job
	byUID  map[types.UID]*Job
	byName map[string][]*Job
	// created and removed hold the pods that a Job's events name.
	created map[string]*Job
	removed map[string]bool
}

func indexJobs(e Evidence) *jobIndex {
	x := &jobIndex{byUID: map[types.UID]*Job{}, byName: map[string][]*Job{}, created: map[string]*Job{},
		removed: map[string]bool{}}
	for _, obj := range e.Jobs {
		job := &Job{Name: obj.Name, ReplicatedJob: obj.Labels[model.LabelReplicatedJob],
			Created: obj.CreationTimestamp.Time, Object: obj}
		if c := model.JobFailure(obj); c != nil {
			job.Failed, job.Reason = c.LastTransitionTime.Time, c.Reason
		}
		x.add(obj.UID, job)
	}
	names := namesOf(e.JobSet)
	for _, event := range e.Events {
		match := names.job.FindStringSubmatch(event.InvolvedObject.Name)
		if match != nil && event.InvolvedObject.Kind == "Job" {
			x.addEvent(event, match[2])
		}
	}
	slices.SortStableFunc(x.all, func(a, b *Job) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
	})
	for _, job := range x.all {
		x.byName[job.Name] = append(x.byName[job.Name], job)
	}
	x.addPods(e, names)
	for _, event := range e.Events.Restarts() {
		// The Job's own event is lost once it has had many others. A series has only its two ends.
		for _, at := range []time.Time{podfacts.FirstSeen(event), podfacts.LastSeen(event)} {
			job := x.before(BlamedJob(event.Message), at.Truncate(time.Second))
			if job != nil && job.Failed.IsZero() {
				job.Failed = at
			}
		}
	}
	return x
}

func (x *jobIndex) add(uid types.UID, job *Job) {
	x.all = append(x.all, job)
	x.byUID[uid] = job
}

func (x *jobIndex) addEvent(event *corev1.Event, rjob string) {
	about := event.InvolvedObject
	if x.byUID[about.UID] == nil {
		x.add(about.UID, &Job{Name: about.Name, ReplicatedJob: rjob, Created: podfacts.FirstSeen(event)})
	}
	job := x.byUID[about.UID]
	_, pod, _ := strings.Cut(event.Message, " pod: ")
	switch {
	case event.Reason == "SuccessfulCreate":
		x.created[pod] = job
	case event.Reason == "SuccessfulDelete":
		x.removed[pod] = true
	case slices.Contains(jobFailureReasons, event.Reason) && job.Failed.IsZero():
		job.Failed, job.Reason = podfacts.FirstSeen(event), event.Reason
	}
}

// before returns the last Job of that name that was created before a time, or nil.
func (x *jobIndex) before(name string, at time.Time) *Job {
	for _, job := range slices.Backward(x.byName[name]) {
		if job.Created.Before(at) {
			return job
		}
	}
	return nil
}

func (x *jobIndex) addPods(e Evidence, names names) {
	known := map[types.UID]*Pod{}
	for _, obj := range e.Pods {
		if job := x.byUID[model.ControllerUID(obj)]; job != nil {
			known[obj.UID] = &Pod{Name: obj.Name, Node: obj.Spec.NodeName, Object: obj, removedByJob: x.removed[obj.Name]}
			job.Pods = append(job.Pods, known[obj.UID])
		}
	}
	for _, past := range pastpod.Group(e.Events) {
		if pod := known[past.UID]; pod != nil {
			pod.Events = past
			continue
		}
		job := x.created[past.Name]
		if match := names.pod.FindStringSubmatch(past.Name); job == nil && match != nil {
			job = x.before(match[1], past.FirstSeen().Add(time.Second))
		}
		if job != nil {
			job.Pods = append(job.Pods, &Pod{Name: past.Name, Node: past.Node(), Events: past,
				removedByJob: x.removed[past.Name]})
		}
	}
}
