package record

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/format"
)

func actionOf[T any](change client.Change[T]) evidence.Action {
	switch {
	case change.Deleted:
		return evidence.ActionDeleted
	case change.Listed:
		return evidence.ActionListed
	case change.Old == nil:
		return evidence.ActionAdded
	}
	return evidence.ActionModified
}

// fresh reports whether this version of the object is yet to be recorded, and counts new objects.
func (r *Recorder) fresh(obj evidence.Object, total *int) bool {
	version, known := r.versions[obj.GetUID()]
	if !known {
		*total++
	}
	r.versions[obj.GetUID()] = obj.GetResourceVersion()
	return version != obj.GetResourceVersion()
}

func (r *Recorder) onPod(change client.Change[corev1.Pod]) {
	pod := change.New
	if !r.fresh(pod, &r.summary.Pods) && !change.Deleted {
		return
	}
	r.out.writeObject(format.RecordPod, actionOf(change), pod)
	if r.began {
		r.countRestarts(r.pods[pod.UID], pod)
	}
	r.pods[pod.UID] = pod
	switch {
	case change.Deleted:
		delete(r.pods, pod.UID)
	case r.began:
		r.logs.Observe(pod)
	default:
		r.logs.ObserveExisting(pod)
	}
}

func (r *Recorder) countRestarts(old, pod *corev1.Pod) {
	before := map[string]int32{}
	if old != nil {
		for _, c := range evidence.ContainersOf(old) {
			before[c.Name] = c.RestartCount
		}
	}
	for _, c := range evidence.ContainersOf(pod) {
		if c.RestartCount <= before[c.Name] || c.LostInDeletion(pod) {
			continue
		}
		key := restartKey{pod.UID, c.Name}
		count := r.restarts[key].Count + c.RestartCount - before[c.Name]
		restart := Restart{Pod: client.RefOf(pod), Container: c.Name, Count: count}
		if last := c.LastTerminationState.Terminated; last != nil {
			restart.LastExit = evidence.DescribeExit(last)
		}
		r.restarts[key] = restart
	}
}

func (r *Recorder) onWorkload(change client.Change[unstructured.Unstructured]) {
	if r.fresh(change.New, &r.summary.Workloads) || change.Deleted {
		r.out.writeObject(format.RecordObject, actionOf(change), change.New)
	}
}

func (r *Recorder) onEvent(change client.Change[corev1.Event]) {
	if !change.Deleted && r.fresh(change.New, &r.summary.Events) {
		r.out.writeObject(format.RecordEvent, actionOf(change), change.New)
	}
}

// onNode leaves out heartbeats.
func (r *Recorder) onNode(change client.Change[corev1.Node]) {
	withoutTimes := func(node *corev1.Node) *corev1.Node {
		out := &corev1.Node{Spec: node.Spec}
		out.Labels, out.Status.Allocatable, out.Status.NodeInfo = node.Labels, node.Status.Allocatable, node.Status.NodeInfo
		for _, c := range node.Status.Conditions {
			timeless := corev1.NodeCondition{Type: c.Type, Status: c.Status, Reason: c.Reason}
			out.Status.Conditions = append(out.Status.Conditions, timeless)
		}
		return out
	}
	if change.Old == nil || change.Deleted || !equality.Semantic.DeepEqual(withoutTimes(change.Old), withoutTimes(change.New)) {
		node := *change.New
		node.Status.Images = nil
		r.out.writeObject(format.RecordNode, actionOf(change), &node)
	}
}
