package evidence

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// History is what a trace saw of one pod beyond its last state.
type History struct {
	// Seen holds when each milestone was first observed, on the recorder's clock.
	Seen map[Milestone]time.Time
	// FirstReady is the cluster's stamp of the first time that the pod was seen to turn ready.
	FirstReady time.Time
	// FromStart is set if the trace began before any of the pod's containers did.
	FromStart bool
	Gated     bool
	// runs holds every ended run of each container; a status keeps only the last two.
	runs map[string][]corev1.ContainerStateTerminated
	// Logs holds the log of each failed run.
	Logs map[containerRun]RunLog
	// BeforeDeletion is the last state without a deletionTimestamp.
	BeforeDeletion *corev1.Pod
	// Gone is when the pod left the API server.
	Gone time.Time
}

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

type Milestone int

const (
	Created Milestone = iota
	Ungated
	Scheduled
	Ready
	ResizeRequested
	DeletionRequested
)

// History is nil unless a trace followed the pod.
func (s *Store) History(pod client.Ref) *History { return s.histories[pod] }

// SetHistory gives a pod a history from elsewhere.
func (s *Store) SetHistory(pod client.Ref, h *History) { set(&s.histories, pod, h) }

// StartHistory is History, and starts one if there is none.
func (s *Store) StartHistory(key client.Ref) *History {
	if s.histories[key] == nil {
		set(&s.histories, key, &History{})
	}
	return s.histories[key]
}

// Observe notes what changed between two states of the pod. old is nil for the first.
func (h *History) Observe(old, pod *corev1.Pod, how Action, at time.Time) {
	if old == nil {
		old = &corev1.Pod{}
		h.FromStart = how == ActionAdded || !slices.ContainsFunc(ContainersOf(pod), func(c Container) bool { return len(c.KnownRuns(nil)) > 0 })
	}
	reached := func(m Milestone, happened bool) {
		if happened && how != ActionListed && h.Seen[m].IsZero() {
			set(&h.Seen, m, at)
		}
	}
	turnedReady := podfacts.Ready(pod) && h.FirstReady.IsZero()
	reached(Created, how == ActionAdded)
	reached(Ungated, len(old.Spec.SchedulingGates) > 0 && len(pod.Spec.SchedulingGates) == 0)
	reached(Scheduled, old.Spec.NodeName == "" && pod.Spec.NodeName != "")
	reached(Ready, turnedReady)
	reached(ResizeRequested, resized(old, pod))
	reached(DeletionRequested, old.DeletionTimestamp == nil && (pod.DeletionTimestamp != nil || how == ActionDeleted))
	if turnedReady && (h.FromStart || RestartsOf(pod) == 0) {
		h.FirstReady = podfacts.Condition(pod, corev1.PodReady).LastTransitionTime.Time
	}
	h.Gated = h.Gated || len(pod.Spec.SchedulingGates) > 0
	for _, c := range ContainersOf(pod) {
		for _, run := range []*corev1.ContainerStateTerminated{c.LastTerminationState.Terminated, c.State.Terminated} {
			if known := h.runs[c.Name]; run != nil && !slices.ContainsFunc(known[max(len(known)-2, 0):], sameRunAs(*run)) {
				set(&h.runs, c.Name, append(known, *run))
			}
		}
	}
	if pod.DeletionTimestamp == nil {
		h.BeforeDeletion = pod
	}
	if how == ActionDeleted {
		h.Gone = at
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
		for _, c := range ContainersOf((&Reader{Store: s}).Subject(pod).Pod) {
			if log, ok := h.Logs[containerRun{c.Name, c.RestartCount}]; ok {
				s.AddLog(LogKey{key, c.Name, false}.Log(log.Text))
			}
			run, ranBefore := c.PreviousRun()
			if log, ok := h.Logs[containerRun{c.Name, run}]; ok && ranBefore {
				s.AddLog(LogKey{key, c.Name, true}.Log(log.Text))
			}
		}
	}
}

// PreviousRun is the restart count under which the run in lastState ran. The count rises only when
// the next run starts, so during a back-off it is the current one.
func (c Container) PreviousRun() (int32, bool) {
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

func DeletionRequestedAt(pod *corev1.Pod) time.Time {
	if pod.DeletionTimestamp == nil {
		return time.Time{}
	}
	return pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
}

// Gone reports whether the snapshot comes from a trace that saw the pod disappear.
func (s *Store) Gone(pod *corev1.Pod) bool {
	h := s.History(client.RefOf(pod))
	return h != nil && !h.Gone.IsZero()
}

type Action string

const (
	// ActionListed is a state found by a list: the record's time is not the time of the change.
	ActionListed   Action = "listed"
	ActionAdded    Action = "added"
	ActionModified Action = "modified"
	ActionDeleted  Action = "deleted"
)
