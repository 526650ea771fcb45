package timeline

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/history"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

type podPhase int

const (
	podRunning podPhase = iota
	podSucceeded
	// podUnknown is a time of container restarts of which only the number is left.
	podUnknown
	podPhases
)

// podSpan has no end if it goes on.
type podSpan struct {
	phase    podPhase
	from, to time.Time
}

// lifeOf says when all of a pod's containers ran.
func lifeOf(pod *history.Pod, job *history.Job, gone map[types.UID]time.Time) []podSpan {
	var stopped time.Time
	if pod.Events != nil {
		stopped = pod.Events.Stopped()
		// A node can come back with its pods.
		if event := pod.Events.Disruption(); event != nil && (pod.Object == nil || !model.ReadyOrSucceeded(pod.Object)) {
			stopped = earliest(stopped, podfacts.FirstSeen(event))
		}
	}
	if pod.Object == nil {
		if pod.Events.Started().IsZero() {
			return nil
		}
		return []podSpan{{podRunning, pod.Events.Started(), earliest(stopped, job.Failed)}}
	}
	end := earliest(stopped, podfacts.DeletionRequestedAt(pod.Object), gone[pod.Object.UID])
	spans := runsOf(pod.Object)
	if len(spans) == 0 && pod.Events != nil && !pod.Events.Started().IsZero() {
		spans = []podSpan{{phase: podRunning, from: pod.Events.Started()}}
	}
	for i := range spans {
		if spans[i].phase != podSucceeded {
			spans[i].to = earliest(spans[i].to, end)
		}
	}
	return spans
}

// runsOf reads a status, which keeps each container's last two runs. The container that has been
// restarted most stands for the pod.
func runsOf(pod *corev1.Pod) (spans []podSpan) {
	statuses := pod.Status.ContainerStatuses
	if len(statuses) == 0 {
		return nil
	}
	worst := slices.MaxFunc(statuses, func(a, b corev1.ContainerStatus) int { return int(a.RestartCount - b.RestartCount) })
	if last := worst.LastTerminationState.Terminated; last != nil && last.StartedAt.Unix() > 0 {
		earlierRuns := worst.RestartCount > 1 || worst.RestartCount == 1 && worst.State.Waiting != nil
		if earlierRuns {
			spans = append(spans, podSpan{podUnknown, pod.CreationTimestamp.Time, last.StartedAt.Time})
		}
		spans = append(spans, podSpan{podRunning, last.StartedAt.Time, last.FinishedAt.Time})
	}
	var current podSpan
	var lastExit time.Time
	for _, status := range statuses {
		running, ended := status.State.Running, status.State.Terminated
		switch {
		case running != nil:
			current.from = podfacts.Latest(current.from, running.StartedAt.Time)
		case ended == nil || ended.StartedAt.Unix() <= 0:
			return spans
		default:
			current.from = podfacts.Latest(current.from, ended.StartedAt.Time)
			lastExit = podfacts.Latest(lastExit, ended.FinishedAt.Time)
			if ended.ExitCode != 0 {
				current.to = earliest(current.to, ended.FinishedAt.Time)
			}
		}
	}
	// A pod that is told to stop may well exit with 0.
	if pod.Status.Phase == corev1.PodSucceeded && pod.DeletionTimestamp == nil {
		current.to = lastExit
		spans = append(spans, podSpan{phase: podSucceeded, from: lastExit})
	}
	return append(spans, current)
}

// earliest leaves out zero times.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
