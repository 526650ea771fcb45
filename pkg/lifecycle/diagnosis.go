package lifecycle

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// Verdict sums up a diagnosis.
type Verdict string

// The verdicts.
const (
	Healthy Verdict = "Healthy" // running and ready, or finished well
	Failing Verdict = "Failing" // something is wrong
	Waiting Verdict = "Waiting" // under way, with no sign of trouble
	Unknown Verdict = "Unknown" // the evidence does not settle it
)

// Worse returns the worse of two verdicts, in the order Failing, Unknown, Waiting, Healthy.
func (v Verdict) Worse(other Verdict) Verdict {
	if other.severity() > v.severity() {
		return other
	}
	return v
}

func (v Verdict) severity() int {
	switch v {
	case Healthy:
		return 1
	case Waiting:
		return 2
	case Unknown:
		return 3
	case Failing:
		return 4
	}
	return 0
}

// Source says where a piece of evidence was read.
type Source string

// The sources of evidence.
const (
	SourceStatus      Source = "status"
	SourceSpec        Source = "spec"
	SourceEvent       Source = "event"
	SourceLog         Source = "log"
	SourceNode        Source = "node"
	SourcePod         Source = "pod" // another pod
	SourceVolume      Source = "volume"
	SourceReservation Source = "reservation"
)

// Evidence is one fact behind a finding. Text comes from the cluster: escape it before showing it.
type Evidence struct {
	Source Source `json:"source"`
	Text   string `json:"text"`
}

// Finding is one root cause.
type Finding struct {
	Cause     Cause  `json:"cause"`
	Container string `json:"container,omitempty"`
	// Summary is one sentence with the deciding fact.
	Summary  string     `json:"summary"`
	Evidence []Evidence `json:"evidence,omitempty"`
	// Next holds commands to try, quoted for a POSIX shell.
	Next []string `json:"next,omitempty"`
	// Permanent is set when waiting will not mend this: the cause needs a person, the pod has
	// failed for good, or a container has failed again and again.
	Permanent bool `json:"permanent,omitempty"`
}

// PodDiagnosis says how a pod is and why.
type PodDiagnosis struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        client.Ref `json:"metadata"`
	Verdict         Verdict    `json:"verdict"`
	Phase           string     `json:"phase,omitempty"`
	Node            string     `json:"node,omitempty"`
	// Owner is the workload that made the pod, such as "Deployment/web".
	Owner string `json:"owner,omitempty"`
	// Findings holds root causes only, and is never empty.
	Findings []Finding `json:"findings"`
	// Missing lists evidence that could not be read, such as "events: forbidden".
	Missing []string `json:"missing,omitempty"`
}

// Permanent returns the first finding that waiting will not mend, if there is one.
func (d PodDiagnosis) Permanent() (Finding, bool) {
	for _, f := range d.Findings {
		if f.Permanent {
			return f, true
		}
	}
	return Finding{}, false
}
