// Package timeline lays out a JobSet's whole run: when it was queued, each attempt and the failure
// that ended it, each resize, and when all its pods ran.
package timeline

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/history"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// Timeline is a JobSet's run, to the second.
type Timeline struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata names the JobSet.
	Metadata client.Ref `json:"metadata"`
	// State is the one that "list" shows.
	State model.State `json:"state"`
	// Start is when the JobSet was created, or the first of those that "scale" replaced.
	Start time.Time `json:"start"`
	// End is when it finished, or else the time of the evidence.
	End time.Time `json:"end"`
	// Seconds is the time from Start to End.
	Seconds float64 `json:"seconds"`
	// RunningSeconds is the time in which all pods ran.
	RunningSeconds float64 `json:"runningSeconds"`
	// RunningShare is RunningSeconds as a part of the time that is not Unknown, from 0 to 1.
	// It is left out if there is no such time.
	RunningShare *float64 `json:"runningShare,omitempty"`
	// Spans cover the time from Start to End, in order.
	Spans []Span `json:"spans"`
	// Attempts are those of which evidence is left, oldest first.
	Attempts []Attempt `json:"attempts"`
	// Resizes are oldest first.
	Resizes []model.Resize `json:"resizes"`
	// Missing lists evidence that could not be read or has expired.
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

// Phase is what a run is doing.
type Phase string

// The phases.
const (
	Queued     Phase = "Queued"
	Suspended  Phase = "Suspended"
	Starting   Phase = "Starting"   // some pods have yet to start
	Running    Phase = "Running"    // all pods run, or have no work left
	Degraded   Phase = "Degraded"   // a pod is down after all had run, or has failed the JobSet
	Restarting Phase = "Restarting" // from a failure until the next attempt
	Unknown    Phase = "Unknown"    // the evidence has expired
)

// Phases lists them all.
var Phases = []Phase{Queued, Suspended, Starting, Running, Degraded, Restarting, Unknown}

// Span is a time in one phase.
type Span struct {
	// Phase is Queued, Suspended, Starting (some pods have yet to start), Running (all pods run),
	// Degraded (one is down after all had run, or has failed the JobSet), Restarting or Unknown.
	Phase Phase `json:"phase"`
	// Attempt counts from 1. It is left out where that is not known.
	Attempt int32 `json:"attempt,omitempty"`
	// Start is when the span began.
	Start time.Time `json:"start"`
	// End is when the next began.
	End time.Time `json:"end"`
	// Seconds is its length.
	Seconds float64 `json:"seconds"`
	// Detail says for people why the JobSet was held, or how many pods it wanted.
	Detail string `json:"detail,omitempty"`
}

// Attempt is the time from one restart to the next, whether of all Jobs or of one.
type Attempt struct {
	// Number counts from 1.
	Number int32 `json:"number"`
	// Start is when its first Job was created.
	Start time.Time `json:"start"`
	// End is when the next attempt began, or the end of the timeline.
	End time.Time `json:"end"`
	// Failure is left out if the attempt goes on, completed, or was restarted by hand.
	Failure *Failure `json:"failure,omitempty"`
}

// Failure is what ended an attempt.
type Failure struct {
	// Time is when the pod failed or, if that is not known, its Job.
	Time time.Time `json:"time"`
	// Job is the Job that failed.
	Job string `json:"job"`
	// Pod is the pod that failed first, if the evidence singles one out.
	Pod string `json:"pod,omitempty"`
	// Node is where it failed.
	Node string `json:"node,omitempty"`
	// Cause is the pod's cause, or job-failed where only events are left.
	Cause diagnosis.Cause `json:"cause"`
	// Summary is one sentence with the deciding fact.
	Summary string `json:"summary"`
}

// runEvidence is what a timeline is built from.
type runEvidence struct {
	history.Evidence
	// Since is when the run began.
	Since, Now time.Time
	State      model.State
	// Gone holds when a recording saw each pod disappear.
	Gone    map[types.UID]time.Time
	Resizes []model.Resize
	// Workloads are any of Kueue's. They tell whether it held the JobSet, and who preempted it.
	Workloads []*kueue.Workload
	// FailedFirst holds, by the UID of a failed Job, the pod that failed first and its cause.
	FailedFirst map[types.UID]failedPod
	Missing     diagnosis.Gaps
}

// failedPod is a pod that ended an attempt.
type failedPod struct {
	Pod     *corev1.Pod
	Finding diagnosis.Finding
}

// build is a pure function of the evidence.
func build(e runEvidence) *Timeline {
	js := e.JobSet
	e.Events = e.Events.Sorted()
	t := &Timeline{
		TypeMeta: client.TypeMeta("JobSetTimeline"), Metadata: client.RefOf(js), State: e.State, Missing: e.Missing,
		Start: second(e.Since), End: second(e.Now), Attempts: []Attempt{}, Resizes: append([]model.Resize{}, e.Resizes...),
	}
	if end := js.End(); end != nil {
		t.End = second(end.LastTransitionTime.Time)
	}
	if t.End.Before(t.Start) {
		t.End = t.Start
	}
	run := history.Build(e.Evidence)
	for i, attempt := range run.Attempts {
		end := t.End
		if i+1 < len(run.Attempts) {
			end = second(run.Attempts[i+1].Start)
		}
		t.Attempts = append(t.Attempts, Attempt{Number: attempt.Number, Start: second(attempt.Start), End: end,
			Failure: e.failure(attempt.Failure)})
	}
	t.Spans = newSweep(e, run, t).spans()

	t.Seconds, t.RunningSeconds = t.End.Sub(t.Start).Seconds(), t.SecondsIn(Running)
	if known := t.Seconds - t.SecondsIn(Unknown); known > 0 {
		t.RunningShare = new(t.RunningSeconds / known)
	}
	if t.SecondsIn(Unknown) > 0 {
		t.Missing.Add(diagnosis.Gap{What: "part of the run", Why: "its pods and their events are gone"})
	}
	return t
}

// SecondsIn adds up the spans of a phase.
func (t *Timeline) SecondsIn(phase Phase) (seconds float64) {
	for _, span := range t.Spans {
		if span.Phase == phase {
			seconds += span.Seconds
		}
	}
	return seconds
}

func (e runEvidence) failure(f *history.Failure) *Failure {
	if f == nil {
		return nil
	}
	finding := diagnosis.Found(diagnosis.CauseJobFailed, "%s", f.Describe())
	out := &Failure{Time: second(f.At), Job: f.Job.Name, Node: f.Node}
	if f.Pod != nil {
		out.Pod = f.Pod.Name
	}
	if f.Job.Object != nil && e.FailedFirst[f.Job.Object.UID].Pod != nil {
		first := e.FailedFirst[f.Job.Object.UID]
		finding = diagnosis.Found(first.Finding.Cause, "pod %s: %s", first.Pod.Name, first.Finding.Summary)
		out.Job, out.Pod, out.Node = first.Pod.Labels[batchv1.JobNameLabel], first.Pod.Name, first.Pod.Spec.NodeName
	}
	out.Cause, out.Summary = finding.Cause, finding.Summary
	return out
}

// second drops what most of the API's stamps lack, so that mixed stamps leave no slivers.
func second(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }
