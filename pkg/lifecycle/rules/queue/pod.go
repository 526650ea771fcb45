package queue

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/ending"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/scheduling"
)

// HeldPod explains a pod that Kueue's gate keeps from being scheduled. Where there is no word from
// Kueue, it leaves the pod to the rule for any gate.
func HeldPod(p *evidence.Subject) []diagnosis.Finding {
	if !slices.Contains(p.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: kueue.AdmissionGate}) || podfacts.Ended(p.Pod) {
		return nil
	}
	s := stateOf(p.Reader, p.Pod)
	f, held := kueue.Explain(s, p.Now)
	// A pod may be held until its owner has a Workload, which is not this rule's to judge.
	forOwner := p.Annotations[kueue.Group+"/pod-suspending-parent"] != "" && f.Cause == kueue.CauseNoWorkload
	if !held || forOwner || len(s.Workloads) == 0 && f.Cause == kueue.CausePending {
		return nil
	}
	// The pod's own cause is the gate. Why that stays is the cause of its Workload.
	gate := diagnosis.Found(scheduling.CauseSchedulingGate, "held by Kueue's scheduling gate (%s): %s", f.Cause, f.Summary).
		As(f.Verdict)
	gate.Permanent, gate.Evidence, gate.Next = f.Permanent, f.Evidence, f.Next
	if w := kueue.Current(s.Workloads); w != nil {
		gate.Root = roots.Of(evidence.Key{Kind: workloadKind, Namespace: w.Namespace, Name: w.Name}, f)
		if refusal := w.Refusal(); refusal != "" && f.Cause != kueue.CausePending {
			gate = gate.Adding("; Kueue says: ", refusal)
			gate.Evidence = slices.DeleteFunc(slices.Clone(f.Evidence), func(e diagnosis.Evidence) bool {
				return e.Source == diagnosis.SourceStatus
			})
		}
	}
	return gate.Alone()
}

// StoppedPod says that it was Kueue that deleted a pod, and why.
func StoppedPod(p *evidence.Subject, f diagnosis.Finding) diagnosis.Finding {
	c := podfacts.Condition(p.Pod, "TerminationTarget")
	if c.Status != corev1.ConditionTrue {
		return f
	}
	reason, evicted := strings.CutPrefix(c.Reason, "WorkloadEvictedDueTo")
	if !evicted || f.Cause != ending.CauseTerminatingGracePeriod {
		return f.Because(diagnosis.SourceQueue, "Kueue stopped it: "+text.Labelled(c.Reason, c.Message))
	}
	stopped := diagnosis.Found(kueue.CauseEvicted, "Kueue evicted it: %s", c.Message)
	if strings.HasPrefix(reason, "Preempted") {
		queues := stateOf(p.Reader, p.Pod).Queues
		stopped = diagnosis.Found(kueue.CausePreempted, "Kueue preempted it for %s", queues.Preemptor(c.Message, p.Namespace))
	}
	// Unlike a Job, a pod does not go back into the queue.
	return stopped.Because(diagnosis.SourceStatus, f.Summary).As(diagnosis.Failing).Final()
}
