// Package workload explains the objects that stand for pods: by their rollout, by their pods, or by
// why they have none.
package workload

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/ending"
)

// The causes that the rules in this file find.
var (
	CauseRolloutStalled = diagnosis.Declare(diagnosis.Declaration{
		ID: "rollout-stalled", Area: diagnosis.Workloads, Verdict: diagnosis.Failing,
		Meaning: "The rollout passed its deadline, and no pod says why",
		Fix:     "`kubectl describe` the Deployment",
	})
	CauseRolloutHeld = diagnosis.Declare(diagnosis.Declaration{
		ID: "rollout-held", Area: diagnosis.Workloads, Verdict: diagnosis.Waiting,
		Meaning: "Its pods still run the old template, and its update strategy or partition replaces none of them",
		Fix:     "Delete the old pods one by one, or lower the partition",
	})
)

// Explain is the rule for the [evidence.WorkloadKinds].
func Explain(r *evidence.Reader, obj evidence.Object) evidence.Report {
	rollout, ok := evidence.RolloutOf(obj)
	if !ok {
		return ExplainAny(r, obj) // an API version that has been removed
	}
	w := subject{Reader: r, obj: obj, key: evidence.KeyOf(obj), rollout: rollout}
	r.Ask(rollout.Pods)
	if w.key.Kind == evidence.DeploymentKind {
		r.Ask(revisionsOf(rollout, evidence.ReplicaSetKind))
	}
	w.pods = r.Store.PodsOf(w.key)
	// A StatefulSet's status counts a pod that is terminating as not updated.
	if w.key.Kind == evidence.StatefulSetKind && len(w.pods) >= int(rollout.Wanted) && len(w.outdatedPods()) == 0 {
		w.rollout.Outdated, w.rollout.Kept = 0, 0
	}
	unwell := w.unwellPods()
	return evidence.Report{State: w.state(), Findings: w.ownFindings(unwell), Pods: unwell}
}

// revisionsOf selects the ReplicaSets or ControllerRevisions of a workload, which have its pods' labels.
func revisionsOf(rollout evidence.Rollout, kind schema.GroupKind) evidence.Query {
	query := rollout.Pods
	query.Kind = kind
	return query
}

// subject is a workload under diagnosis.
type subject struct {
	*evidence.Reader
	obj     evidence.Object
	key     evidence.Key
	rollout evidence.Rollout
	pods    []*corev1.Pod
}

func (w subject) kubectl(args ...string) diagnosis.Command {
	return diagnosis.Kubectl(w.key.Namespace, args...)
}

func (w subject) state() string {
	job, ok := w.obj.(*batchv1.Job)
	if !ok {
		return w.rollout.String()
	}
	state := fmt.Sprintf("%d active, %d succeeded, %d failed", job.Status.Active, job.Status.Succeeded, job.Status.Failed)
	if c := evidence.JobFailure(job); c != nil {
		state = c.Reason + "; " + state
	}
	return state
}

func (w subject) over(pod *corev1.Pod) bool {
	return podfacts.Ended(pod) || pod.DeletionTimestamp != nil || w.Store.Gone(pod)
}

func (w subject) livePods() []*corev1.Pod { return slices.DeleteFunc(slices.Clone(w.pods), w.over) }

func (w subject) outdatedPods() []*corev1.Pod {
	return slices.DeleteFunc(w.livePods(), func(pod *corev1.Pod) bool { return evidence.UpToDate(w.Store, w.obj, pod) })
}

// unwellPods leaves out pods that have failed or are leaving, once others have taken their place.
func (w subject) unwellPods() []evidence.PodReport {
	if evidence.JobComplete(w.obj) {
		return nil
	}
	pods, failed := w.pods, evidence.JobFailure(w.obj) != nil
	if live := w.livePods(); len(live) >= int(w.rollout.Wanted) && !failed {
		pods = live
	}
	return w.ExplainPods(pods, func(report evidence.PodReport) bool {
		return report.Failing() || report.Unwell() && !failed && !w.Store.Gone(report.Pod)
	})
}

func (w subject) ownFindings(unwell []evidence.PodReport) []diagnosis.Finding {
	job, isJob := w.obj.(*batchv1.Job)
	if evidence.JobFinished(job) {
		return w.jobEnd(job, unwell)
	}
	if f, ok := w.refusal(); ok {
		return withChanges(w.Reader, w.obj, f).Alone()
	}
	r := w.rollout
	switch {
	case r.Suspended && isJob:
		const summary = "the Job is suspended, by a person or by a queue that has not admitted it"
		return diagnosis.Found(diagnosis.CauseWorkloadSuspended, summary).Try(w.key.Describe()).Alone()
	case len(unwell) > 0:
		return nil
	case w.obj.GetDeletionTimestamp() != nil:
		return terminating(w.Reader, w.obj).Alone()
	case r.Complete():
		return diagnosis.Found(diagnosis.CauseHealthy, "Running: %s", r).Alone()
	case r.Idle() && w.key.Kind == evidence.DaemonSetKind:
		const summary = "it wants no pods: no node matches its node selector, affinity and tolerations"
		return diagnosis.Found(diagnosis.CauseNoPodsWanted, summary).Try(w.key.Describe()).Alone()
	case r.Idle() && (!isJob || job.Status.Succeeded == 0):
		return diagnosis.Found(diagnosis.CauseNoPodsWanted, "it is scaled to 0 pods").Try(w.key.Describe()).Alone()
	case r.Suspended:
		return diagnosis.Found(diagnosis.CauseWorkloadSuspended, "its rollout is paused at %s", r).
			Try(w.kubectl("rollout", "resume", w.key.String()).Changing()).Alone()
	case r.Unobserved:
		return diagnosis.Found(diagnosis.CausePodsPending, "its controller has not yet seen the current spec").
			Because(diagnosis.SourceStatus, "before the change: "+r.String()).Try(w.key.Describe()).Alone()
	case r.HeldBy != "" && r.Outdated > 0:
		return w.held().Alone()
	}
	if c := deploymentCondition(w.obj, appsv1.DeploymentProgressing); c.Reason == "ProgressDeadlineExceeded" {
		f := diagnosis.Found(CauseRolloutStalled, "its rollout has stopped at %s, and no pod says why", r).
			Because(diagnosis.SourceStatus, text.Labelled(c.Reason, c.Message)).Try(w.key.Describe())
		return withChanges(w.Reader, w.obj, f).Alone()
	}
	return diagnosis.Found(diagnosis.CausePodsPending, "%s, with no sign of trouble", r).Try(w.key.Describe()).Alone()
}

func (w subject) jobEnd(job *batchv1.Job, unwell []evidence.PodReport) []diagnosis.Finding {
	c := evidence.JobFailure(job)
	var f diagnosis.Finding
	switch {
	case c == nil:
		pods := text.Count(job.Status.Succeeded, "pod")
		return diagnosis.Found(diagnosis.CauseSucceeded, "Completed: %s succeeded", pods).Alone()
	case c.Reason == batchv1.JobReasonDeadlineExceeded:
		f = diagnosis.Found(ending.CauseDeadlineExceeded, "the Job was stopped after its activeDeadlineSeconds of %d",
			ptr.Deref(job.Spec.ActiveDeadlineSeconds, 0))
	case len(unwell) == 0:
		f = diagnosis.Found(diagnosis.CauseJobFailed, "the Job failed, and the pods that could say why are gone: %s", c.Message)
	default:
		return nil
	}
	return f.Because(diagnosis.SourceStatus, text.Labelled(c.Reason, c.Message)).Try(w.key.Describe()).Final().Alone()
}

func (w subject) held() diagnosis.Finding {
	r := w.rollout
	f := diagnosis.Found(CauseRolloutHeld, "%d of %s still on the old revision, and with %s none is replaced",
		r.Outdated, text.Count(r.Wanted, "pod"), r.HeldBy)
	if r.HeldBy != evidence.HeldByOnDelete {
		const patch = `{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}`
		return f.Try(w.kubectl("patch", w.key.String(), "-p", patch).Changing())
	}
	if old := w.outdatedPods(); len(old) > 0 {
		name := old[len(old)-1].Name
		return f.Try(w.kubectl("delete", "pod", name).On("Pod", name).Changing().Noting("and so on, one at a time"))
	}
	return f.Try(w.key.Describe())
}

// deploymentCondition is empty for any other kind.
func deploymentCondition(obj evidence.Object, kind appsv1.DeploymentConditionType) appsv1.DeploymentCondition {
	if d, ok := obj.(*appsv1.Deployment); ok {
		for _, c := range d.Status.Conditions {
			if c.Type == kind {
				return c
			}
		}
	}
	return appsv1.DeploymentCondition{}
}
