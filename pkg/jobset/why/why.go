package why

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
)

// Causes that only a JobSet has. A diagnosis also uses those of package lifecycle.
const (
	CauseReplacementUnfinished diagnosis.Cause = "replacement-unfinished"
	CauseJobSetDeleting        diagnosis.Cause = "jobset-deleting"
	CauseJobSetFailed          diagnosis.Cause = "jobset-failed"
	CauseJobSetQueued          diagnosis.Cause = "jobset-queued"
	CauseManagedElsewhere      diagnosis.Cause = "managed-elsewhere"
	CauseAwaitingController    diagnosis.Cause = "awaiting-controller"
	CauseNoController          diagnosis.Cause = "no-controller"
	CauseReconcileStalled      diagnosis.Cause = "reconcile-stalled"
	CauseJobTemplateInvalid    diagnosis.Cause = "job-template-invalid"
	CauseJobNameTaken          diagnosis.Cause = "job-name-taken"
	CauseCreateRejected        diagnosis.Cause = "create-rejected"
	CauseExclusivePlacement    diagnosis.Cause = "exclusive-placement"
	CauseWaitingForDependency  diagnosis.Cause = "waiting-for-dependency"
)

// Diagnosis says how a JobSet is and why.
type Diagnosis struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        client.Ref        `json:"metadata"`
	Verdict         diagnosis.Verdict `json:"verdict"`
	State           model.State       `json:"state"`
	Restarts        int32             `json:"restarts"`
	// Findings holds root causes only, the earliest first, and is never empty.
	Findings []diagnosis.Finding `json:"findings"`
	// Missing lists evidence that could not be read, such as "events: forbidden".
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

// Explain names the first failure of a JobSet, or whatever else keeps it from running.
func Explain(ctx context.Context, c *client.Client, target model.Target) (*Diagnosis, error) {
	s, missing, err := model.Inspect(ctx, c, target)
	if err != nil {
		return nil, err
	}
	d := Diagnose(ctx, c, s, nil)
	d.Missing = append(missing, d.Missing...)
	return d, ctx.Err()
}

// evidence is all that a diagnosis is decided from.
type evidence struct {
	*model.Snapshot
	now    time.Time
	events Events
	// eventsUnknown is set where events could not be read.
	eventsUnknown bool
	failures      []Failure
	// logs were caught before their pods went.
	logs []lifecycle.Log
	// suspects are the pods that were diagnosed, and diagnoses the outcome by UID.
	suspects  []*corev1.Pod
	diagnoses map[types.UID]lifecycle.PodDiagnosis
}

// Diagnose collects the rest of the evidence. What cannot be read is listed as missing.
func Diagnose(ctx context.Context, c *client.Client, s *model.Snapshot, seen *Observed) *Diagnosis {
	if seen == nil {
		seen = &Observed{}
	}
	e := newEvidence(s, seen, time.Now())
	var (
		missing diagnosis.Gaps
		err     error
	)
	if e.events, err = ReadEvents(ctx, c, s); err != nil {
		missing.Note("events", err)
		e.eventsUnknown = true
	}
	if len(e.suspects) > 0 {
		diagnoses, err := collect.Explain(ctx, c, e.suspects, collect.Options{Logs: seen.Logs})
		if err != nil {
			missing.Note("evidence about pods", err)
		}
		for _, d := range diagnoses {
			e.diagnoses[d.Metadata.UID] = d
			missing.Add(d.Missing...)
		}
	}
	d := e.decide()
	d.Missing = missing
	return d
}

// newEvidence picks the pods that are worth a closer look, and judges them by their status.
func newEvidence(s *model.Snapshot, seen *Observed, now time.Time) *evidence {
	e := &evidence{Snapshot: s, now: now, failures: FirstFailures(s, seen), logs: seen.Logs, diagnoses: map[types.UID]lifecycle.PodDiagnosis{}}
	if len(e.failures) > 2 {
		e.failures = []Failure{e.failures[0], e.failures[len(e.failures)-1]}
	}
	for _, f := range e.failures {
		if f.Pod != nil {
			e.suspects = append(e.suspects, f.Pod)
		}
	}
	if !s.JobSet.Finished() {
		e.suspects = model.Union(e.suspects, unwellPods(s))
	}
	var logs lifecycle.Snapshot
	for _, log := range seen.Logs {
		logs.AddLog(log)
	}
	for _, pod := range e.suspects {
		e.diagnoses[pod.UID] = lifecycle.Diagnose(pod, &logs, now)
	}
	return e
}

// A rule returns no findings to let the next one try.
type rule func(*evidence) (diagnosis.Verdict, []diagnosis.Finding)

// Earlier rules find the causes whose symptoms later ones would report.
var rules = []rule{
	unfinishedReplacement, completed, failed, deleting, queued, outOfSight,
	creationRefused, controllerAbsent, reconcileStalled, suspended,
	beingRestarted, podsUnwell, awaitingDependency, underWay,
}

func (e *evidence) decide() *Diagnosis {
	summary := e.Summarize()
	d := &Diagnosis{TypeMeta: client.TypeMeta("JobSetDiagnosis"), Metadata: summary.Metadata, State: summary.State, Restarts: summary.Restarts}
	for _, rule := range rules {
		if d.Verdict, d.Findings = rule(e); len(d.Findings) > 0 {
			break
		}
	}
	return d
}
