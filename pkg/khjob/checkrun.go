package khjob

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

// Verdict is what became of a run.
type Verdict = backend.Verdict

// The verdicts.
const (
	Passed  = backend.Passed
	Failed  = backend.Failed
	Errored = backend.Errored
	Pending = backend.Pending
	Running = backend.Running
	Unknown = backend.Unknown
)

// CheckRun is one run of a check and its verdict. For an installed check it is the latest run.
type CheckRun struct {
	metav1.TypeMeta `json:",inline"`
	// Ref names the khjob, HealthCheck or Job. A run that was never started has no UID.
	client.Ref `json:"metadata"`

	// API is v2, v3 or none.
	API API `json:"api"`
	// Check is the run's label kubectl-trio.io/check, or else its name.
	Check string `json:"check"`
	// Verdict is Passed, Failed, Errored, Pending, Running or Unknown.
	Verdict Verdict `json:"verdict"`
	// Summary gives the deciding fact in one sentence.
	Summary string `json:"summary"`
	// Errors are the checker's or the controller's own words, with credentials masked.
	Errors []string `json:"errors"`
	// Duration is how long the run took, or has taken so far.
	Duration metav1.Duration `json:"duration"`
	// Node is where the checker ran or was meant to run, or empty.
	Node string `json:"node"`
	// Pod is the checker pod, or empty.
	Pod string `json:"pod"`
	// CreatedAt is when the object was created.
	CreatedAt metav1.Time `json:"createdAt,omitzero"`
	// FinishedAt is set once the run is over.
	FinishedAt metav1.Time `json:"finishedAt,omitzero"`
	// Findings say why the run has not passed.
	Findings []diagnosis.Finding `json:"findings"`
	// Logs are the ends of the checker's logs, where the command read them.
	Logs []ContainerLog `json:"logs,omitempty"`
	// Missing lists evidence that could not be read.
	Missing diagnosis.Gaps `json:"missing,omitempty"`
	// Managed says that kubectl khjob made the run.
	Managed bool `json:"managed"`
	// Removed says that the run was deleted before it was printed.
	Removed bool `json:"removed,omitempty"`
	// Recurring marks an installed check.
	Recurring bool `json:"recurring,omitempty"`
	// Interval is how often an installed check should run.
	Interval metav1.Duration `json:"interval,omitzero"`
	// Age is how old the result of an installed check is.
	Age *metav1.Duration `json:"age,omitempty"`

	// record is nil for a run that was never started.
	record  backend.Record
	outcome backend.Outcome
	kind    backend.Kind
	pinned  bool
	// captured is more of the logs than Logs, and objects are the run's own in full: both for Evidence.
	captured []lifecycle.Log
	objects  []runtime.Object
}

// ContainerLog is the end of one container's log.
type ContainerLog struct {
	// Pod is the pod's name.
	Pod string `json:"pod"`
	// Container is the container's name.
	Container string `json:"container"`
	// Lines are the last 50 lines, with credentials masked.
	Lines []string `json:"lines"`
}

// Started reports whether the run's object was ever created.
func (run *CheckRun) Started() bool { return run.record != nil }

// Pinned reports whether the run was meant for one node in particular.
func (run *CheckRun) Pinned() bool { return run.pinned }

// Record is what the verdict was reached from, or nil if the run was never started.
func (run *CheckRun) Record() backend.Record { return run.record }

// Outcome is the verdict with all its grounds.
func (run *CheckRun) Outcome() backend.Outcome { return run.outcome }

// TypedName is accepted by kubectl as well as by kubectl khjob.
func (run *CheckRun) TypedName() string { return run.kind.Noun + "/" + run.Name }

var causeRunDeleted = diagnosis.Declare(diagnosis.Declaration{
	ID: "run-deleted", Area: diagnosis.Checks, Verdict: diagnosis.Unknown, Final: true,
	Meaning: "The run was deleted before it had a result. A new object of the same name does not count",
	Fix:     "Run the check again",
})

// Judge is the one place where a record becomes a verdict.
func Judge(record backend.Record, at backend.Moment) *CheckRun {
	base, o := record.Base(), record.Judge(at)
	if base.Gone && !o.Verdict.Over() {
		o = o.Given("").Is(Unknown, causeRunDeleted, "the run was deleted before it had a result")
		o.Finished, o.AwaitsProbe = at.Now, false
	}
	run := newCheckRun(base)
	run.record = record
	run.conclude(o, at.Now)
	return run
}

func newCheckRun(base *backend.Run) *CheckRun {
	return &CheckRun{
		TypeMeta: client.TypeMeta("CheckRun"), Ref: client.RefOf(base.Meta), API: base.API,
		Check: cmp.Or(base.Labels()[check.Label], base.Meta.Name), Node: base.Node, CreatedAt: base.Meta.CreationTimestamp,
		Missing: slices.Clone(base.Missing), Managed: base.Managed(), Recurring: base.Recurring,
		kind: base.Kind, pinned: base.Node != "",
	}
}

// conclude fills in all that follows from the outcome.
func (run *CheckRun) conclude(o backend.Outcome, now time.Time) {
	run.outcome = o
	masker := masker(o.Pod)
	run.Verdict, run.Summary, run.Errors = o.Verdict, masker.Mask(o.Summary), maskAll(masker, o.Errors)
	run.FinishedAt, run.Interval.Duration = metav1.NewTime(o.Finished), o.Interval
	if o.Pod != nil {
		run.Pod, run.Node = o.Pod.Name, cmp.Or(o.Pod.Spec.NodeName, run.Node)
	}
	run.Node = cmp.Or(o.Node, run.Node)
	if !o.Started.IsZero() {
		run.Duration.Duration = wholeSeconds(cmp.Or(o.Finished, now).Sub(o.Started))
	}
	if run.Recurring && !o.Finished.IsZero() {
		run.Age = &metav1.Duration{Duration: wholeSeconds(now.Sub(o.Finished))}
	}
	run.Findings = run.findings(now)
}

func wholeSeconds(d time.Duration) time.Duration { return max(d, 0).Round(time.Second) }

// masker knows the credentials that the pod was given, if there is one.
func masker(pod *corev1.Pod) secrets.Masker {
	if pod == nil {
		return secrets.Masker{}
	}
	return secrets.Of(&pod.Spec)
}

func maskAll(masker secrets.Masker, texts []string) []string {
	masked := make([]string, len(texts))
	for i, text := range texts {
		masked[i] = masker.Mask(text)
	}
	return masked
}
