package autoscale

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/capacity"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// LookAt sums up a JobSet, whose snapshot holds its pods, for a Policy.
func LookAt(s *model.Snapshot, rjob *model.ReplicatedJob, cluster *capacity.Cluster, now time.Time) Look {
	js := s.JobSet
	// Kueue's suspension is a wait for room. Anyone else's is a wish.
	queued := js.Spec.Suspend && cluster.Queue.Current() != nil && !cluster.Queue.Deactivated()
	look := Look{
		Now: now, Size: rjob.PodCount(), Fits: cluster.Largest(s, rjob), Nodes: sets.New[types.UID](),
		Paused:    js.Spec.Suspend && !queued || s.Restarting() || js.DeletionTimestamp != nil || js.Finished(),
		Converged: !js.Spec.Suspend && s.Converge(rjob.Name).Reached(),
		Lacking:   queued,
	}
	up := sets.New[string]()
	for _, node := range cluster.Nodes {
		if podfit.IsUp(node) {
			look.Nodes.Insert(node.UID)
			up.Insert(node.Name)
		}
	}
	// Others may be waiting for the room of a pod that stops. One that is overdue may never give it up.
	freesRoom := func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil && up.Has(pod.Spec.NodeName) && now.Before(pod.DeletionTimestamp.Add(time.Minute))
	}
	var running int32
	for _, job := range s.Current(rjob) {
		if model.JobFinished(job) || model.JobSuspended(job) {
			continue
		}
		running++
		look.Paused = look.Paused || model.AwaitsResize(rjob, job)
		present := model.PlacesDone(job)
		for _, pod := range s.Pods[job.UID] {
			if podfacts.Ended(pod) {
				continue
			}
			surplus := model.PodIndex(pod) >= look.Size
			if pod.DeletionTimestamp != nil || surplus {
				look.Paused = look.Paused || freesRoom(pod) || pod.DeletionTimestamp == nil && !model.OverridesTemplate(rjob, job)
				continue
			}
			if !model.GatedByKueue(pod) {
				present++
			}
			if model.Unschedulable(pod) {
				look.Unschedulable++
			}
		}
		look.Lacking = look.Lacking || present < model.ConcurrentPods(&job.Spec)
	}
	if running > 0 {
		look.Scheduled = max(look.Size*running-look.Unschedulable, 0) / running
	}
	return look
}
