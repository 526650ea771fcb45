package why

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/scheduling"
)

// The causes of a JobSet under Kueue, besides those of package kueue.
var (
	CauseJobSetQueued = diagnosis.Declare(diagnosis.Declaration{
		ID: "jobset-queued", Area: diagnosis.JobSets, Verdict: diagnosis.Waiting,
		Meaning: "Kueue has not admitted the JobSet, and nothing but its turn is known to hold it.",
		Fix:     "Wait. With permission to list Workloads, `why` says more.",
	})
	CauseBeyondQuota = diagnosis.Declare(diagnosis.Declaration{
		ID: "jobset-beyond-quota", Area: diagnosis.JobSets, Verdict: diagnosis.Failing,
		Meaning: "An elastic JobSet was edited to run more pods than Kueue has admitted, and has no gate to hold them.",
		Fix:     "Scale it back to the size that was admitted. `kubectl jobset scale` keeps growth within the quota.",
	})
)

func queued(f *facts) []diagnosis.Finding {
	js, w := f.JobSet, f.Workload()
	// Kueue evicts the Workload a moment before it suspends the JobSet.
	evicting := w != nil && (!w.Active() || w.Holds(kueue.ConditionEvicted))
	if f.Queue == nil || !js.Spec.Suspend && !evicting {
		return nil
	}
	state := *f.Queue
	state.Events = f.events.About(js.UID)
	finding, held := kueue.Explain(&state, f.now)
	switch {
	case !held:
		finding = diagnosis.Found(CauseJobSetQueued,
			"Kueue has admitted the JobSet from queue %q, and has yet to resume it", state.Queue())
	case w == nil && finding.Cause == kueue.CausePending:
		finding = diagnosis.Found(CauseJobSetQueued, "Kueue has not admitted the JobSet from queue %q", state.Queue()).
			Try(finding.Next...)
		if event := f.events.Latest(js.UID, "CreatedWorkload", "Stopped", "Suspended"); event != nil {
			finding = finding.Becausef(diagnosis.SourceEvent, "%s: %s", event.Reason, event.Message)
		}
	case finding.Cause == kueue.CausePending:
		finding.Cause = CauseJobSetQueued
	}
	if owner := metav1.GetControllerOfNoCopy(js); owner != nil && state.Object.GetUID() == owner.UID {
		finding = prefixed(finding, "Kueue queues the JobSet as its owner, %s %s", owner.Kind, owner.Name)
	}
	return slices.Concat(f.stuckPods("its return to the queue", anyPod), f.withUnreadyPod(finding))
}

// evictedPods returns a few of the pods for whose sake Kueue evicted the JobSet.
func (f *facts) evictedPods() (pods []*corev1.Pod) {
	const most = 5
	if !f.evictedForPods() {
		return nil
	}
	if len(f.observed.Unready) > 0 {
		return f.observed.Unready[max(len(f.observed.Unready)-most, 0):]
	}
	for _, job := range f.run.Jobs {
		// The newest pod of a Job that has anything to say is of the last admission, or as good.
		for _, pod := range slices.Backward(job.Pods) {
			if job.Object == nil || pod.Events == nil || len(pods) == most {
				continue
			}
			if rebuilt := pod.Events.Rebuild(job.Object); rebuilt != nil {
				pods = append(pods, rebuilt)
				break
			}
		}
	}
	return pods
}

// withUnreadyPod puts the cause in the pods before an eviction that only follows from it.
func (f *facts) withUnreadyPod(eviction diagnosis.Finding) []diagnosis.Finding {
	i := slices.IndexFunc(f.evicted, func(pod *corev1.Pod) bool { return f.diagnoses[pod.UID].Verdict == diagnosis.Failing })
	if i < 0 {
		return eviction.Alone()
	}
	pod := f.evicted[i]
	return kueue.BehindEviction(kueue.NotReadyInTime(pod.Name, f.diagnoses[pod.UID].Findings[0]), eviction)
}

// beyondQuota finds an elastic JobSet whose new pods run although Kueue turned its larger Workload down.
func beyondQuota(f *facts) []diagnosis.Finding {
	if f.Workload() == nil || f.Workload().Refusal() == "" {
		return nil
	}
	admitted := kueue.Unfinished(f.Queue.Workloads)[0]
	for _, set := range f.Workload().Spec.PodSets {
		given := admitted.PodSet(set.Name)
		if given == nil || set.Count <= given.Count || kueue.HasElasticGate(&set.Template.Spec) {
			continue
		}
		refusal, _ := kueue.Explain(f.Queue, f.now)
		return diagnosis.Found(CauseBeyondQuota, "the JobSet runs %s of %s, and Kueue has admitted only %d",
			text.Count(set.Count, "pod"), set.Name, given.Count).
			Because(diagnosis.SourceQueue, refusal.Summary).Try(refusal.Next...).Alone()
	}
	return nil
}

// gatedByKueue reports whether the Workload, and not the pod, says why a pod is not scheduled.
func (f *facts) gatedByKueue(pod *corev1.Pod) bool {
	return f.Workload() != nil && model.GatedByKueue(pod)
}

// podsGated explains the pods that carry the gate of an elastic job.
func podsGated(f *facts) []diagnosis.Finding {
	pods := slices.DeleteFunc(f.AllPods(), func(pod *corev1.Pod) bool { return !f.gatedByKueue(pod) })
	if len(pods) == 0 {
		return nil
	}
	gate := fmt.Sprintf("the gate %s holds %s", kueue.ElasticJob, text.Count(len(pods), "pod"))
	if !f.Workload().Elastic() {
		const needs = "that takes the annotation %s and Kueue's feature ElasticJobsViaWorkloadSlices"
		return diagnosis.Found(scheduling.CauseSchedulingGate,
			"%s, and nothing lifts it: Kueue does not see the JobSet as elastic", gate).
			Becausef(diagnosis.SourceSpec, needs, kueue.ElasticJob).As(diagnosis.Failing).Final().
			Try(f.JobSet.Command("delete").Changing().Noting("then submit it without the gate")).Alone()
	}
	finding, held := kueue.Explain(f.Queue, f.now)
	if finding.Cause == kueue.CausePending {
		finding.Cause = CauseJobSetQueued
	}
	if held {
		return prefixed(finding, "%s until Kueue admits the new size", gate).Alone()
	}
	finding = diagnosis.Found(scheduling.CauseSchedulingGate, "%s, which Kueue has admitted and has yet to notice", gate)
	if f.now.Sub(podfacts.Latest(pods[0].CreationTimestamp.Time, f.lastActivity())) < controllerPatience {
		return finding.As(diagnosis.Waiting).Alone()
	}
	return finding.Because(diagnosis.SourceQueue, "Kueue lifts the gate only when the JobSet changes").
		Try(f.JobSet.Command("resume").Changing().Noting("has Kueue look again")).As(diagnosis.Failing).Alone()
}
