package evidence

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// RunLog is the log of one run of a container. Run is the restart count that it ran under.
type RunLog struct {
	Pod       client.Ref `json:"pod"`
	Container string     `json:"container"`
	Run       int32      `json:"run"`
	Text      string     `json:"text"`
}

type containerRun struct {
	container string
	run       int32
}

// AddLog replaces an earlier reading of the same run.
func (h *History) AddLog(log RunLog) {
	set(&h.Logs, containerRun{log.Container, log.Run}, log)
}

// AttachRunLogs files the recorded logs as current or previous, going by each pod's last state.
func (s *Store) AttachRunLogs() {
	for key, pod := range s.pods {
		h := s.histories[key]
		if h == nil || len(h.Logs) == 0 {
			continue
		}
		for _, c := range ContainersOf(s.Explained(pod)) {
			if log, ok := h.Logs[containerRun{c.Name, c.RestartCount}]; ok {
				s.AddLog(LogKey{key, c.Name, false}.Log(log.Text))
			}
			run, ranBefore := c.previousRun()
			if log, ok := h.Logs[containerRun{c.Name, run}]; ok && ranBefore {
				s.AddLog(LogKey{key, c.Name, true}.Log(log.Text))
			}
		}
	}
}

// previousRun is the restart count under which the run in lastState ran. The count rises only when
// the next run starts, so during a back-off it is the current one.
func (c Container) previousRun() (int32, bool) {
	if c.State.Waiting != nil {
		return c.RestartCount, c.LastTerminationState.Terminated != nil
	}
	return c.RestartCount - 1, c.LastTerminationState.Terminated != nil
}

// KnownRuns returns the container's runs in order; one that goes on has no end. h may be nil.
func (c Container) KnownRuns(h *History) []corev1.ContainerStateTerminated {
	var runs []corev1.ContainerStateTerminated
	if h != nil {
		runs = slices.Clone(h.runs[c.Name])
	}
	for _, run := range []*corev1.ContainerStateTerminated{c.LastTerminationState.Terminated, c.State.Terminated} {
		if run != nil && !slices.ContainsFunc(runs, sameRunAs(*run)) {
			runs = append(runs, *run)
		}
	}
	if c.State.Running != nil {
		runs = append(runs, corev1.ContainerStateTerminated{StartedAt: c.State.Running.StartedAt})
	}
	// A lost container has no times, and one that never started has the year 1970.
	return slices.DeleteFunc(runs, func(run corev1.ContainerStateTerminated) bool { return run.StartedAt.Unix() <= 0 })
}

// LostInDeletion spots the made-up restart that a container gets if its node loses it while the pod is taken down.
func (c Container) LostInDeletion(pod *corev1.Pod) bool {
	last := c.LastTerminationState.Terminated
	return pod.DeletionTimestamp != nil && last != nil && last.Reason == ReasonStatusUnknown
}
