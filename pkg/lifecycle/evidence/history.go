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
	// FromStart is set if the trace saw the pod before any of its containers had run.
	FromStart bool
	// Predates is set if the pod had started before the trace did.
	Predates bool
	Gated    bool
	// Logs holds the log of each failed run.
	Logs map[containerRun]RunLog
	// Gone is when the pod left the API server.
	Gone time.Time
	// Telling is the state to explain once the pod is gone. How it was before it was cleaned up says
	// more than its last moments do, unless those show an eviction or a failure.
	Telling *corev1.Pod

	// runs holds every ended run of each container; a status keeps only the last two.
	runs map[string][]corev1.ContainerStateTerminated
	// failures counts each container's restarts, but for those that a change of its spec asked for.
	failures map[string]int
	changed  map[string]bool
}

// Milestone is a moment in a pod's life that its status does not date, or only to the second.
type Milestone int

// The milestones.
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

// Begin takes the first state of a pod in a trace that began at start.
func (h *History) Begin(pod *corev1.Pod, how Action, start time.Time) {
	h.Predates = how == ActionListed && hasRun(pod) && pod.CreationTimestamp.Time.Before(start)
}

func hasRun(pod *corev1.Pod) bool {
	return slices.ContainsFunc(ContainersOf(pod), func(c Container) bool { return len(c.KnownRuns(nil)) > 0 })
}

// Observe notes what changed between two states of the pod. old is nil for the first.
func (h *History) Observe(old, pod *corev1.Pod, how Action, at time.Time) {
	switch {
	case old != nil:
		h.countFailures(old, pod)
	case !h.Predates && how != ActionListed:
		h.countFailures(&corev1.Pod{}, pod)
	}
	if old == nil {
		old = &corev1.Pod{}
		h.FromStart = how == ActionAdded || !hasRun(pod)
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
	h.chooseTelling(pod)
	if how == ActionDeleted {
		h.Gone = at
	}
}

func (h *History) chooseTelling(pod *corev1.Pod) {
	switch {
	case pod.DeletionTimestamp == nil, h.Telling == nil:
		h.Telling = pod
	case h.Telling.DeletionTimestamp != nil, podfacts.Ended(h.Telling):
	case podfacts.Holds(pod, corev1.DisruptionTarget):
		h.Telling = pod
	case slices.ContainsFunc(ContainersOf(pod), func(c Container) bool { return h.failedByItself(c, pod) }):
		h.Telling = pod.DeepCopy()
		h.Telling.DeletionTimestamp, h.Telling.DeletionGracePeriodSeconds = nil, nil
	}
}

// failedByItself spots a failure that the node reported only after the pod had been deleted.
func (h *History) failedByItself(c Container, pod *corev1.Pod) bool {
	run := c.State.Terminated
	if run == nil || run.ExitCode == 0 || run.StartedAt.Unix() <= 0 {
		return false
	}
	// The last deletionTimestamp is when the node finished, so only the first one dates the request.
	graceful := ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0
	return run.Reason == "OOMKilled" || graceful && run.FinishedAt.Add(time.Second).Before(podfacts.DeletionRequestedAt(pod))
}

func (h *History) countFailures(old, pod *corev1.Pod) {
	before := ContainersOf(old)
	for i, c := range ContainersOf(pod) {
		var restarts int32
		if i < len(before) {
			restarts = before[i].RestartCount
			if spec := before[i].Spec; spec.Image != c.Spec.Image || !equality.Semantic.DeepEqual(spec.Resources, c.Spec.Resources) {
				set(&h.changed, c.Name, true)
			}
		}
		last := c.LastTerminationState.Terminated
		if c.RestartCount <= restarts || last == nil || c.LostInDeletion(pod) {
			continue
		}
		if !h.changed[c.Name] || !StoppedPolitely(last) || last.Reason == "OOMKilled" {
			h.SetFailures(c.Name, h.failures[c.Name]+int(c.RestartCount-restarts))
		}
		delete(h.changed, c.Name)
	}
}

// Failures counts the runs of a container that the trace saw fail and be restarted. h may be nil.
func (h *History) Failures(container string) int {
	if h == nil {
		return 0
	}
	return h.failures[container]
}

// SetFailures is for a history that comes from a dump.
func (h *History) SetFailures(container string, runs int) { set(&h.failures, container, runs) }

// Explained returns the state of a pod that rules explain: its last, unless a trace saw it go.
func (s *Store) Explained(pod *corev1.Pod) *corev1.Pod {
	if h := s.History(client.RefOf(pod)); h != nil && !h.Gone.IsZero() && h.Telling != nil {
		return h.Telling
	}
	return pod
}

func sameRunAs(a corev1.ContainerStateTerminated) func(corev1.ContainerStateTerminated) bool {
	return func(b corev1.ContainerStateTerminated) bool {
		return a.ContainerID == b.ContainerID && a.StartedAt.Equal(&b.StartedAt) && a.FinishedAt.Equal(&b.FinishedAt)
	}
}

func resized(old, pod *corev1.Pod) bool {
	sameSize := func(a, b corev1.Container) bool { return equality.Semantic.DeepEqual(a.Resources, b.Resources) }
	return len(old.Spec.Containers) > 0 && !slices.EqualFunc(old.Spec.Containers, pod.Spec.Containers, sameSize)
}

// Gone reports whether the snapshot comes from a trace that saw the pod disappear.
func (s *Store) Gone(pod *corev1.Pod) bool {
	h := s.History(client.RefOf(pod))
	return h != nil && !h.Gone.IsZero()
}
