package jobset

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

// Causes that only a JobSet has. A diagnosis also uses those of package lifecycle.
const (
	CauseReplacementUnfinished lifecycle.Cause = "replacement-unfinished"
	CauseJobSetDeleting        lifecycle.Cause = "jobset-deleting"
	CauseJobSetFailed          lifecycle.Cause = "jobset-failed"
	CauseJobSetQueued          lifecycle.Cause = "jobset-queued"
	CauseManagedElsewhere      lifecycle.Cause = "managed-elsewhere"
	CauseAwaitingController    lifecycle.Cause = "awaiting-controller"
	CauseNoController          lifecycle.Cause = "no-controller"
	CauseReconcileStalled      lifecycle.Cause = "reconcile-stalled"
	CauseJobTemplateInvalid    lifecycle.Cause = "job-template-invalid"
	CauseJobNameTaken          lifecycle.Cause = "job-name-taken"
	CauseCreateRejected        lifecycle.Cause = "create-rejected"
	CauseExclusivePlacement    lifecycle.Cause = "exclusive-placement"
	CauseWaitingForDependency  lifecycle.Cause = "waiting-for-dependency"
)

// Diagnosis says how a JobSet is and why.
type Diagnosis struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        client.Ref        `json:"metadata"`
	Verdict         lifecycle.Verdict `json:"verdict"`
	State           State             `json:"state"`
	Restarts        int32             `json:"restarts"`
	// Findings holds root causes only, the earliest first, and is never empty.
	Findings []lifecycle.Finding `json:"findings"`
	// Missing lists evidence that could not be read, such as "events: forbidden".
	Missing []string `json:"missing,omitempty"`
}

// Why names the first failure of a JobSet, or whatever else keeps it from running.
func Why(ctx context.Context, c *client.Client, target Target) (*Diagnosis, error) {
	s, missing, err := inspect(ctx, c, target)
	if err != nil {
		return nil, err
	}
	d := diagnose(ctx, c, s, nil)
	d.Missing = append(missing, d.Missing...)
	return d, ctx.Err()
}

// evidence is all that a diagnosis is decided from.
type evidence struct {
	*snapshot
	now    time.Time
	events events
	// eventsUnknown is set where events could not be read.
	eventsUnknown bool
	failures      []failure
	// logs were caught before their pods went.
	logs []lifecycle.Log
	// suspects are the pods that were diagnosed, and diagnoses the outcome by UID.
	suspects  []*corev1.Pod
	diagnoses map[types.UID]lifecycle.PodDiagnosis
}

// diagnose collects the rest of the evidence. What cannot be read is listed as missing.
func diagnose(ctx context.Context, c *client.Client, s *snapshot, seen *testimony) *Diagnosis {
	if seen == nil {
		seen = &testimony{}
	}
	e := newEvidence(s, seen, time.Now())
	var (
		missing []string
		err     error
	)
	if e.events, err = readEvents(ctx, c, s); err != nil {
		missing, e.eventsUnknown = append(missing, unreadable("events", err)), true
	}
	if len(e.suspects) > 0 {
		diagnoses, err := lifecycle.Explain(ctx, c, e.suspects, lifecycle.CollectOptions{Logs: seen.logs})
		if err != nil {
			missing = append(missing, unreadable("evidence about pods", err))
		}
		for _, d := range diagnoses {
			e.diagnoses[d.Metadata.UID] = d
			missing = append(missing, d.Missing...)
		}
	}
	d := e.decide()
	slices.Sort(missing)
	d.Missing = slices.Compact(missing)
	return d
}

// newEvidence picks the pods that are worth a closer look, and judges them by their status.
func newEvidence(s *snapshot, seen *testimony, now time.Time) *evidence {
	e := &evidence{snapshot: s, now: now, failures: firstFailures(s, seen), logs: seen.logs, diagnoses: map[types.UID]lifecycle.PodDiagnosis{}}
	if len(e.failures) > 2 {
		e.failures = []failure{e.failures[0], e.failures[len(e.failures)-1]}
	}
	for _, f := range e.failures {
		if f.pod != nil {
			e.suspects = append(e.suspects, f.pod)
		}
	}
	if !s.js.finished() {
		e.suspects = union(e.suspects, s.unwellPods())
	}
	var logs lifecycle.Snapshot
	for _, log := range seen.logs {
		logs.AddLog(log)
	}
	for _, pod := range e.suspects {
		e.diagnoses[pod.UID] = lifecycle.Diagnose(pod, &logs, now)
	}
	return e
}

// A rule returns no findings to let the next one try.
type rule func(*evidence) (lifecycle.Verdict, []lifecycle.Finding)

// Earlier rules find the causes whose symptoms later ones would report.
var rules = []rule{
	unfinishedReplacement, completed, failed, deleting, queued, outOfSight,
	creationRefused, controllerAbsent, reconcileStalled, suspended,
	beingRestarted, podsUnwell, awaitingDependency, underWay,
}

func (e *evidence) decide() *Diagnosis {
	summary := e.summarize()
	d := &Diagnosis{TypeMeta: client.TypeMeta("JobSetDiagnosis"), Metadata: summary.Metadata, State: summary.State, Restarts: summary.Restarts}
	for _, rule := range rules {
		if d.Verdict, d.Findings = rule(e); len(d.Findings) > 0 {
			break
		}
	}
	return d
}
