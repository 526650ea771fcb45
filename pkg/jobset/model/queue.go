package model

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// PodSets is the JobSet as Kueue counts it.
func (js *JobSet) PodSets() []kueue.PodSet {
	sets := make([]kueue.PodSet, len(js.Spec.ReplicatedJobs))
	for i, rjob := range js.Spec.ReplicatedJobs {
		job := &rjob.Template.Spec
		sets[i] = kueue.PodSet{Name: rjob.Name, Count: rjob.JobCount() * ConcurrentPods(job), Template: job.Template}
	}
	return sets
}

// HasElasticGate reports whether its pods are created with the gate that Kueue lifts for an elastic job.
func (r *ReplicatedJob) HasElasticGate() bool {
	return kueue.HasElasticGate(&r.Template.Spec.Template.Spec)
}

// MayHaveWorkload reports whether Kueue may have a say. It can hold a JobSet that has no label.
func (js *JobSet) MayHaveWorkload() bool { return js.ManagedByKueue() || js.Spec.Suspend }

// QueuedAs lists the objects whose Workload may be that of js: Kueue queues a JobSet that has an
// owner, such as a TrainJob, as that owner.
func (js *JobSet) QueuedAs() []metav1.Object {
	objects := []metav1.Object{js}
	if owner := metav1.GetControllerOfNoCopy(js); owner != nil {
		objects = append(objects, &metav1.ObjectMeta{Namespace: js.Namespace, Name: owner.Name, UID: owner.UID})
	}
	return objects
}

// ReadQueueState reads how js stands with Kueue. It is nil if Kueue has no part in it.
func ReadQueueState(ctx context.Context, c *client.Client, js *JobSet) (*kueue.State, diagnosis.Gaps) {
	if !js.MayHaveWorkload() {
		return nil, nil
	}
	var gaps diagnosis.Gaps
	state := js.QueueState(func(obj metav1.Object) (state *kueue.State) {
		state, gaps = kueue.ReadState(ctx, c, obj)
		return state
	})
	if state == nil && !js.ManagedByKueue() {
		return nil, nil
	}
	return state, gaps
}

// QueueState is the state of the first of QueuedAs that has Workloads. It is nil if nothing shows
// that Kueue holds js, or should.
func (js *JobSet) QueueState(stateOf func(metav1.Object) *kueue.State) (state *kueue.State) {
	for _, obj := range js.QueuedAs() {
		state = stateOf(obj)
		if len(state.Workloads) > 0 {
			break
		}
	}
	own := state.Object.GetUID() == js.UID
	if len(state.Workloads) == 0 && (!own || !js.ManagedByKueue()) {
		return nil
	}
	if own {
		state.PodSets, state.Resume = len(js.Spec.ReplicatedJobs), js.Command("resume").Changing()
	}
	return state
}

// Queued reports whether Kueue holds the JobSet.
func (s *Snapshot) Queued() bool {
	return s.JobSet.Spec.Suspend && (s.Queue != nil || s.JobSet.ManagedByKueue())
}

// Workload is the one that Kueue decides on now, or nil.
func (s *Snapshot) Workload() *kueue.Workload {
	if s.Queue == nil {
		return nil
	}
	return kueue.Current(s.Queue.Workloads)
}

// GatedByKueue reports whether a pod waits for Kueue to lift the gate of an elastic job.
func GatedByKueue(pod *corev1.Pod) bool {
	return kueue.HasElasticGate(&pod.Spec) && pod.DeletionTimestamp == nil
}
