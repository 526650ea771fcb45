package lifecycle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// history is what a trace saw of one pod beyond its last state.
type history struct {
	// seen holds when each milestone was first observed, on the recorder's clock.
	seen map[milestone]time.Time
	// firstReady is the cluster's stamp of the first time that the pod was seen to turn ready.
	firstReady time.Time
	// fromStart is set if the trace began before any of the pod's containers did.
	fromStart bool
	gated     bool
	// runs holds every ended run of each container; a status keeps only the last two.
	runs map[string][]corev1.ContainerStateTerminated
	// logs holds the log of each failed run.
	logs map[containerRun]runLog
	// beforeDeletion is the last state without a deletionTimestamp.
	beforeDeletion *corev1.Pod
	// gone is when the pod left the API server.
	gone time.Time
}

// runLog is the log of one run of a container. Run is the restart count that it ran under.
type runLog struct {
	Pod       client.Ref `json:"pod"`
	Container string     `json:"container"`
	Run       int32      `json:"run"`
	Text      string     `json:"text"`
}

type containerRun struct {
	container string
	run       int32
}

type milestone int

const (
	created milestone = iota
	ungated
	scheduled
	ready
	resizeRequested
	deletionRequested
)

func (s *Snapshot) historyOf(key podKey) *history {
	if s.histories[key] == nil {
		set(&s.histories, key, &history{})
	}
	return s.histories[key]
}

// observe notes what changed between two states of the pod. old is nil for the first.
func (h *history) observe(old, pod *corev1.Pod, how action, at time.Time) {
	if old == nil {
		old = &corev1.Pod{}
		h.fromStart = how == actionAdded || !slices.ContainsFunc(containersOf(pod), func(c container) bool { return len(c.knownRuns(nil)) > 0 })
	}
	reached := func(m milestone, happened bool) {
		if happened && how != actionListed && h.seen[m].IsZero() {
			set(&h.seen, m, at)
		}
	}
	turnedReady := podfacts.Ready(pod) && h.firstReady.IsZero()
	reached(created, how == actionAdded)
	reached(ungated, len(old.Spec.SchedulingGates) > 0 && len(pod.Spec.SchedulingGates) == 0)
	reached(scheduled, old.Spec.NodeName == "" && pod.Spec.NodeName != "")
	reached(ready, turnedReady)
	reached(resizeRequested, resized(old, pod))
	reached(deletionRequested, old.DeletionTimestamp == nil && (pod.DeletionTimestamp != nil || how == actionDeleted))
	if turnedReady && (h.fromStart || restartsOf(pod) == 0) {
		h.firstReady = podfacts.Condition(pod, corev1.PodReady).LastTransitionTime.Time
	}
	h.gated = h.gated || len(pod.Spec.SchedulingGates) > 0
	for _, c := range containersOf(pod) {
		for _, run := range []*corev1.ContainerStateTerminated{c.LastTerminationState.Terminated, c.State.Terminated} {
			if known := h.runs[c.Name]; run != nil && !slices.ContainsFunc(known[max(len(known)-2, 0):], sameRunAs(*run)) {
				set(&h.runs, c.Name, append(known, *run))
			}
		}
	}
	if pod.DeletionTimestamp == nil {
		h.beforeDeletion = pod
	}
	if how == actionDeleted {
		h.gone = at
	}
}

func sameRunAs(a corev1.ContainerStateTerminated) func(corev1.ContainerStateTerminated) bool {
	return func(b corev1.ContainerStateTerminated) bool {
		return a.ContainerID == b.ContainerID && a.StartedAt.Equal(&b.StartedAt) && a.FinishedAt.Equal(&b.FinishedAt)
	}
}

func resized(old, pod *corev1.Pod) bool {
	return len(old.Spec.Containers) > 0 && !slices.EqualFunc(old.Spec.Containers, pod.Spec.Containers, func(a, b corev1.Container) bool {
		return equality.Semantic.DeepEqual(a.Resources, b.Resources)
	})
}

// addLog replaces an earlier reading of the same run.
func (h *history) addLog(log runLog) {
	set(&h.logs, containerRun{log.Container, log.Run}, log)
}

// attachRunLogs files the recorded logs as current or previous, going by each pod's last state.
func (s *Snapshot) attachRunLogs() {
	for key, pod := range s.pods {
		h := s.histories[key]
		if h == nil || len(h.logs) == 0 {
			continue
		}
		for _, c := range containersOf(newSubject(pod, s, s.Time).Pod) {
			if log, ok := h.logs[containerRun{c.Name, c.RestartCount}]; ok {
				s.AddLog(logKey{key, c.Name, false}.log(log.Text))
			}
			run, ranBefore := c.previousRun()
			if log, ok := h.logs[containerRun{c.Name, run}]; ok && ranBefore {
				s.AddLog(logKey{key, c.Name, true}.log(log.Text))
			}
		}
	}
}

// previousRun is the restart count under which the run in lastState ran. The count rises only when
// the next run starts, so during a back-off it is the current one.
func (c container) previousRun() (int32, bool) {
	if c.State.Waiting != nil {
		return c.RestartCount, c.LastTerminationState.Terminated != nil
	}
	return c.RestartCount - 1, c.LastTerminationState.Terminated != nil
}

// knownRuns returns the container's runs in order; one that goes on has no end. h may be nil.
func (c container) knownRuns(h *history) []corev1.ContainerStateTerminated {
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

func deletionRequestedAt(pod *corev1.Pod) time.Time {
	if pod.DeletionTimestamp == nil {
		return time.Time{}
	}
	return pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
}
