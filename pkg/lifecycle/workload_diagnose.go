package lifecycle

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// The causes that the rules in this file find.
var (
	CauseRolloutStalled = diagnosis.Declare(diagnosis.Declaration{
		ID: "rollout-stalled", Area: diagnosis.Workloads, Verdict: diagnosis.Failing,
		Meaning: "The rollout passed its deadline, and no pod says why",
		Fix:     "`kubectl describe` the Deployment",
	})
)

// WorkloadDiagnosis says how a workload is and why.
type WorkloadDiagnosis struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        client.Ref        `json:"metadata"`
	WorkloadKind    WorkloadKind      `json:"workloadKind"`
	Verdict         diagnosis.Verdict `json:"verdict"`
	// State is a phrase such as "2 of 3 pods ready".
	State string `json:"state,omitempty"`
	// Findings holds the workload's own root causes, then one for each cause among its pods.
	// It is never empty.
	Findings []diagnosis.Finding `json:"findings"`
	// Pods holds the pods that are not well and bear on the verdict.
	Pods    []PodDiagnosis `json:"pods"`
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

// DiagnoseWorkload explains a workload by its pods, or by why it has none.
// It fails only if the snapshot lacks the workload.
func DiagnoseWorkload(w Workload, s *Snapshot, now time.Time) (WorkloadDiagnosis, error) {
	obj := w.in(s)
	r, isReservation := asReservation(obj)
	if obj == nil || w.Kind == Reservation && !isReservation {
		return WorkloadDiagnosis{}, fmt.Errorf("%s not found", w)
	}
	d := WorkloadDiagnosis{
		TypeMeta: client.TypeMeta("WorkloadDiagnosis"), Metadata: client.RefOf(obj), WorkloadKind: w.Kind,
		Pods: []PodDiagnosis{}, Missing: slices.Clone(s.Missing),
	}
	if isReservation {
		d.State, d.Findings = r.Status.Phase, explainReservation(r, s, now)
	} else {
		subject := workloadSubject{Workload: w, rollout: w.rollout(s), snapshot: s, now: now}
		subject.job, _ = obj.(*batchv1.Job)
		d.State, d.Pods = subject.state(), subject.unwellPods()
		d.Findings = subject.ownFindings(d.Pods)
	}
	for _, f := range d.Findings {
		d.Verdict = d.Verdict.Worse(f.Cause.Verdict())
	}
	own := len(d.Findings)
	for _, pod := range d.Pods {
		d.Verdict = d.Verdict.Worse(pod.Verdict)
		for _, f := range pod.Findings {
			i := slices.IndexFunc(d.Findings[own:], func(g diagnosis.Finding) bool { return g.Cause == f.Cause && g.Container == f.Container })
			if i < 0 {
				d.Findings = append(d.Findings, f)
			} else if len(f.Evidence) > len(d.Findings[own+i].Evidence) {
				d.Findings[own+i] = f // this is the pod whose log was read
			}
		}
	}
	return d, nil
}

type workloadSubject struct {
	Workload
	rollout  rollout
	job      *batchv1.Job // nil for other kinds
	snapshot *Snapshot
	now      time.Time
}

func (w workloadSubject) state() string {
	if w.job == nil {
		return w.rollout.String()
	}
	state := fmt.Sprintf("%d active, %d succeeded, %d failed", w.job.Status.Active, w.job.Status.Succeeded, w.job.Status.Failed)
	if c := jobFailure(w.job); c != nil {
		state = c.Reason + "; " + state
	}
	return state
}

// unwellPods leaves out pods that have failed or are leaving, once others have taken their place.
func (w workloadSubject) unwellPods() []PodDiagnosis {
	out := []PodDiagnosis{}
	if jobComplete(w.job) {
		return out
	}
	pods := w.snapshot.PodsOf(w.Workload)
	over := func(pod *corev1.Pod) bool {
		return podfacts.Ended(pod) || pod.DeletionTimestamp != nil || w.snapshot.Gone(pod)
	}
	live := slices.DeleteFunc(slices.Clone(pods), over)
	failed := jobFailure(w.job) != nil
	if len(live) >= int(w.rollout.wanted) && !failed {
		pods = live
	}
	for _, pod := range pods {
		d := Diagnose(pod, w.snapshot, w.now)
		if d.Verdict == diagnosis.Failing || d.Verdict != diagnosis.Healthy && !failed && !w.snapshot.Gone(pod) {
			out = append(out, d)
		}
	}
	return out
}

func (w workloadSubject) ownFindings(unwell []PodDiagnosis) []diagnosis.Finding {
	describe := diagnosis.Kubectl(w.Namespace, "describe", w.String())
	r := w.rollout
	if jobComplete(w.job) {
		return diagnosis.Found(diagnosis.CauseSucceeded, "Completed: %s succeeded", text.Count(w.job.Status.Succeeded, "pod")).Alone()
	}
	if c := jobFailure(w.job); c != nil {
		switch {
		case c.Reason == batchv1.JobReasonDeadlineExceeded:
			return diagnosis.Found(CauseDeadlineExceeded, "the Job was stopped after its activeDeadlineSeconds of %d", ptr.Deref(w.job.Spec.ActiveDeadlineSeconds, 0)).
				Because(diagnosis.SourceStatus, text.Labelled(c.Reason, c.Message)).Try(describe).Alone()
		case len(unwell) == 0:
			return diagnosis.Found(diagnosis.CauseJobFailed, "the Job failed, and the pods that could say why are gone: %s", c.Message).
				Because(diagnosis.SourceStatus, text.Labelled(c.Reason, c.Message)).Try(describe).Alone()
		}
		return nil
	}
	if f, ok := w.createFailure(); ok {
		return f.Alone()
	}
	switch {
	case r.suspended && w.job != nil:
		return diagnosis.Found(diagnosis.CauseWorkloadSuspended, "the Job is suspended, by a person or by a queue that has not admitted it").Try(describe).Alone()
	case len(unwell) > 0:
		return nil
	case r.complete():
		return diagnosis.Found(diagnosis.CauseHealthy, "Running: %s", r).Alone()
	case r.suspended:
		return diagnosis.Found(diagnosis.CauseWorkloadSuspended, "its rollout is paused at %s", r).Try(diagnosis.Kubectl(w.Namespace, "rollout", "resume", w.String()).Changing()).Alone()
	case r.wanted == 0 && !r.unobserved && w.Kind == DaemonSet:
		return diagnosis.Found(diagnosis.CauseNoPodsWanted, "it wants no pods: no node matches its node selector, affinity and tolerations").Try(describe).Alone()
	case r.wanted == 0 && !r.unobserved && (w.job == nil || w.job.Status.Succeeded == 0):
		return diagnosis.Found(diagnosis.CauseNoPodsWanted, "it is scaled to 0 pods").Try(describe).Alone()
	}
	if c := w.deploymentCondition(appsv1.DeploymentProgressing); c.Reason == "ProgressDeadlineExceeded" && !r.unobserved {
		return diagnosis.Found(CauseRolloutStalled, "its rollout has stopped at %s, and no pod says why", r).
			Because(diagnosis.SourceStatus, text.Labelled(c.Reason, c.Message)).Try(describe).Alone()
	}
	f := diagnosis.Found(diagnosis.CausePodsPending, "%s, with no sign of trouble", r)
	if r.unobserved {
		f = f.Because(diagnosis.SourceStatus, "its controller has not yet seen the current spec")
	}
	return f.Try(describe).Alone()
}

func (w workloadSubject) deploymentCondition(kind appsv1.DeploymentConditionType) appsv1.DeploymentCondition {
	if d, ok := w.in(w.snapshot).(*appsv1.Deployment); ok {
		for _, c := range d.Status.Conditions {
			if c.Type == kind {
				return c
			}
		}
	}
	return appsv1.DeploymentCondition{}
}

// createFailure explains pods that the API server refuses. Deployments and ReplicaSets keep that in
// a condition, and the other kinds only in events.
func (w workloadSubject) createFailure() (diagnosis.Finding, bool) {
	source, message := diagnosis.SourceStatus, ""
	switch obj := w.in(w.snapshot).(type) {
	case *appsv1.Deployment:
		if c := w.deploymentCondition(appsv1.DeploymentReplicaFailure); c.Status == corev1.ConditionTrue && c.Reason == "FailedCreate" {
			message = c.Message
		} else if c := w.deploymentCondition(appsv1.DeploymentProgressing); c.Reason == "ReplicaSetCreateError" {
			message = c.Message
		}
	case *appsv1.ReplicaSet:
		for _, c := range obj.Status.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue && c.Reason == "FailedCreate" {
				message = c.Message
			}
		}
	default:
		live := slices.DeleteFunc(w.snapshot.PodsOf(w.Workload), podfacts.Ended)
		events := w.snapshot.eventsAbout(string(w.Kind), obj)
		short := int(w.rollout.wanted) > max(len(live), int(w.rollout.ready)) || w.rollout.unobserved && len(live) == 0
		if e, ok := events.reason("FailedCreate").since(events.reason("SuccessfulCreate").lastTime()).newest(); ok && short && !w.rollout.suspended {
			source, message = diagnosis.SourceEvent, e.message
		}
	}
	if message == "" {
		return diagnosis.Finding{}, false
	}
	detail := after(message, "Error creating: ", "failed error: ", "is forbidden: ")
	f := diagnosis.Found(diagnosis.CausePodCreateRejected, "the API server refuses its pods: %s", detail).Try(diagnosis.Kubectl(w.Namespace, "describe", w.String()))
	if mentions(message, "exceeded quota", "failed quota", "insufficient quota") {
		f = diagnosis.Found(diagnosis.CauseQuotaExceeded, "a ResourceQuota refuses its pods: %s", detail).Try(diagnosis.Kubectl(w.Namespace, "describe", "resourcequota"))
	}
	return f.Because(source, text.Labelled("FailedCreate", message)), true
}
