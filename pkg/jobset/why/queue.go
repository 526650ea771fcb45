package why

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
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
		Meaning: "An elastic JobSet runs more pods than Kueue has admitted. Kueue does not hold back a JobSet's new pods.",
		Fix:     "Scale it back to the size that was admitted.",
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
		finding = lead(finding, "Kueue queues the JobSet as its owner, %s %s", owner.Kind, owner.Name)
	}
	return slices.Concat(f.stuck("its return to the queue", anyPod), f.withUnreadyPod(finding))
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

// beyondQuota finds an elastic JobSet that has grown although Kueue turned its larger Workload down.
func beyondQuota(f *facts) []diagnosis.Finding {
	if f.Queue == nil {
		return nil
	}
	workloads := kueue.Unfinished(f.Queue.Workloads)
	if len(workloads) < 2 || f.Workload().Condition(kueue.ConditionQuotaReserved).Status != metav1.ConditionFalse {
		return nil
	}
	pods := func(w *kueue.Workload) (total int32) {
		for _, set := range w.Spec.PodSets {
			total += set.Count
		}
		return total
	}
	refusal, _ := kueue.Explain(f.Queue, f.now)
	return diagnosis.Found(CauseBeyondQuota, "the JobSet runs %s, and Kueue has admitted only %d",
		text.Count(pods(f.Workload()), "pod"), pods(workloads[0])).
		Because(diagnosis.SourceQueue, refusal.Summary).Try(refusal.Next...).Alone()
}

// describeOwner is the command that shows the controller of a JobSet.
func describeOwner(js *model.JobSet, owner *metav1.OwnerReference) diagnosis.Command {
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	return js.Kubectl("describe", strings.ToLower(kind.String()), owner.Name)
}
