// Package timeline shows where the time of pods went: the stages of one, and percentiles over many.
package timeline

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// StageName names a part of a pod's life.
type StageName string

// The stages, in the order in which a pod goes through them.
const (
	StageGated       StageName = "gated"       // creation until the last scheduling gate is removed
	StageScheduling  StageName = "scheduling"  // until the pod is bound
	StageSandbox     StageName = "sandbox"     // volumes and the sandbox, until the first image is asked for
	StagePull        StageName = "pull"        // one container's image
	StageInit        StageName = "init"        // one init container, its retries included
	StageStart       StageName = "start"       // from a container's image being there until it first runs
	StageReady       StageName = "ready"       // from the last container's start until the pod is first ready
	StageRun         StageName = "run"         // one run of a container
	StageRestart     StageName = "restart"     // from the end of one run until the next
	StageResize      StageName = "resize"      // an in-place resize
	StageTermination StageName = "termination" // from the request to delete until the pod is gone

	// These two are totals, from the pod's creation.
	StageToRunning StageName = "to-running" // until all containers have started
	StageToReady   StageName = "to-ready"   // until the pod is first ready
)

// StageState says how much is known of a stage.
type StageState string

// The states of a stage.
const (
	StageDone    StageState = "done"
	StageOngoing StageState = "ongoing" // its duration is that so far
	StageUnknown StageState = "unknown" // the evidence is gone, or never existed
)

// Stage is one span of a pod's life.
type Stage struct {
	// Name is the stage, such as scheduling or pull.
	Name StageName `json:"name"`
	// Container is set for a stage of one container.
	Container string `json:"container,omitempty"`
	// State is done, ongoing or unknown.
	State StageState `json:"state"`
	// Start is when it began, if that is known.
	Start time.Time `json:"start,omitzero"`
	// End is when it ended, if it has and that is known.
	End time.Time `json:"end,omitzero"`
	// Seconds is its length, so far if it is ongoing. An unknown stage has none.
	Seconds *float64 `json:"seconds,omitempty"`
	// Precise is set if the length is good to a millisecond. Otherwise it is the difference of two
	// whole-second stamps, and may be off by up to a second.
	Precise bool `json:"precise"`
	// Detail is for people: the node, the image, the exit, or why the stage is unknown.
	Detail string `json:"detail,omitempty"`
}

// Duration is zero for an unknown stage.
func (s Stage) Duration() time.Duration {
	if s.Seconds == nil {
		return 0
	}
	return time.Duration(*s.Seconds * float64(time.Second)).Round(time.Millisecond)
}

// PodTimeline shows where a pod's time went.
type PodTimeline struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata identifies the pod.
	Metadata client.Ref `json:"metadata"`
	// Node is the node that the pod is bound to.
	Node string `json:"node,omitempty"`
	// Owner is the workload that made the pod, such as "Deployment/web".
	Owner string `json:"owner,omitempty"`
	// Reservation is the Koordinator reservation that the pod was placed in.
	Reservation string `json:"reservation,omitempty"`
	// Verdict is that of the pod's diagnosis.
	Verdict diagnosis.Verdict `json:"verdict"`
	// Cause is the first cause of that diagnosis.
	Cause diagnosis.Cause `json:"cause"`
	// Stages holds those of the start in order, then the later ones by time.
	Stages []Stage `json:"stages"`
	// ToRunning is from creation until all containers have started.
	ToRunning Stage `json:"toRunning"`
	// ToReady is from creation until the pod is first ready.
	ToReady Stage `json:"toReady"`
	// Missing lists evidence that could not be read, and a clock that cannot be trusted.
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

// Build lays out a pod's stages as of the reader's time.
func Build(pod *corev1.Pod, r *evidence.Reader) PodTimeline {
	report, _ := r.ExplainPod(pod)
	b := buildStages(pod, r.Store, r.EventsAbout(pod), r.Now)
	missing := r.Store.Missing
	if skew := b.nodeSkew(); skew != 0 {
		missing.Add(skewGap(pod.Spec.NodeName, skew))
	}
	return PodTimeline{
		TypeMeta: client.TypeMeta("PodTimeline"), Metadata: client.RefOf(pod), Node: pod.Spec.NodeName,
		Owner: r.Store.OwnerName(pod), Reservation: evidence.ReservationUsed(pod),
		Verdict: report.Verdict(), Cause: report.Findings[0].Cause,
		Stages: b.stages, ToRunning: b.toRunning, ToReady: b.toReady, Missing: missing,
	}
}

// instant is a time with its precision. The zero value is unknown.
type instant struct {
	time.Time
	precise bool
}

func stamp(t time.Time) instant { return instant{Time: t} }

// refined prefers a finer reading of the same moment. One from another clock, or made after a
// delay, counts only if it is close behind the stamp.
func (i instant) refined(finer instant) instant {
	lag := finer.Sub(i.Truncate(time.Second))
	if !i.precise && finer.precise && !i.IsZero() && lag >= 0 && lag < 2*time.Second {
		return finer
	}
	return i
}

func firstInstant(l evidence.Events) instant {
	var first instant
	for _, e := range l {
		if first.IsZero() || e.First.Before(first.Time) {
			first = instant{e.First, e.Precise}
		}
	}
	return first
}

// measure makes a stage that is done, or unknown if an end is.
func measure(name StageName, container string, start, end instant) Stage {
	s := Stage{Name: name, Container: container, State: StageUnknown, Start: start.UTC(), End: end.UTC()}
	if start.IsZero() || end.IsZero() {
		return s
	}
	length := end.Sub(start.Time).Round(time.Millisecond)
	s.Precise = start.precise && end.precise && length >= 0
	if !s.Precise {
		length = end.Truncate(time.Second).Sub(start.Truncate(time.Second))
	}
	if length < -time.Second {
		s.Detail = "it ends before it begins: the clocks disagree"
		return s
	}
	s.State, s.Seconds = StageDone, new(max(length, 0).Seconds())
	return s
}

func (s Stage) noting(detail string) Stage {
	s.Detail = cmp.Or(s.Detail, detail)
	return s
}
