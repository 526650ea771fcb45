package khjob

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

// Verdict is what became of a run.
type Verdict string

// The verdicts.
const (
	// Passed means that this run's checker reported OK.
	Passed Verdict = "Passed"
	// Failed means that this run's checker reported errors.
	Failed Verdict = "Failed"
	// Errored means that the check could not run or never reported.
	Errored Verdict = "Errored"
	// Pending means that no controller has started the run yet.
	Pending Verdict = "Pending"
	// Running means that the run has started and has no result yet.
	Running Verdict = "Running"
	// Unknown means that the run is over or abandoned, with no trustworthy report.
	Unknown Verdict = "Unknown"
)

// Over reports whether there is nothing left to wait for.
func (v Verdict) Over() bool { return v != Pending && v != Running }

// CheckRun is one run of a check and its verdict.
type CheckRun struct {
	metav1.TypeMeta `json:",inline"`
	client.Ref      `json:"metadata"`

	API API `json:"api"`
	// Check is the run's CheckLabel, or else its name.
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	// Summary gives the deciding fact in one sentence.
	Summary string `json:"summary"`
	// Errors are the checker's or the controller's own words.
	Errors []string `json:"errors"`
	// Duration is how long the run took, or has taken so far.
	Duration   metav1.Duration `json:"duration"`
	Node       string          `json:"node"`
	Pod        string          `json:"pod"`
	CreatedAt  metav1.Time     `json:"createdAt,omitzero"`
	FinishedAt metav1.Time     `json:"finishedAt,omitzero"`
	// Findings say why the run has not passed.
	Findings []diagnosis.Finding `json:"findings"`
	// Logs are the ends of the checker's logs, where the operation read them.
	Logs []ContainerLog `json:"logs,omitempty"`
	// Missing lists evidence that could not be read.
	Missing diagnosis.Gaps `json:"missing,omitempty"`
	// Managed says that Start made the run.
	Managed bool `json:"managed"`
	// Removed says that the run has been deleted.
	Removed bool `json:"removed,omitempty"`

	record  record
	outcome outcome
	// captured is more of the logs than Logs, and objects are the run's own in full: both for Evidence.
	captured []lifecycle.Log
	objects  []runtime.Object
}

// ContainerLog is the end of one container's log.
type ContainerLog struct {
	Pod       string   `json:"pod"`
	Container string   `json:"container"`
	Lines     []string `json:"lines"`
}
