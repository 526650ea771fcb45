// Package scheduling explains pods that have no node yet, and Koordinator reservations.
package scheduling

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/schedmsg"
)

// The causes of a pod that the scheduler has not refused.
var (
	CauseSchedulingGate = diagnosis.Declare(diagnosis.Declaration{
		ID: "scheduling-gate", Area: diagnosis.Scheduling, Verdict: diagnosis.Waiting,
		Meaning: "The pod has scheduling gates",
		Fix:     "Check the controller that owns the gate, such as a queue",
	})
	CauseAwaitingScheduler = diagnosis.Declare(diagnosis.Declaration{
		ID: "awaiting-scheduler", Area: diagnosis.Scheduling, Verdict: diagnosis.Waiting,
		Meaning: "Just created or just ungated",
		Fix:     "Wait",
	})
	CauseNoScheduler = diagnosis.Declare(diagnosis.Declaration{
		ID: "no-scheduler", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "No scheduler has looked at the pod (Waiting in its first 5 s)",
		Fix:     "Correct `schedulerName`, or start that scheduler",
	})
	CauseWaitingForPreemption = diagnosis.Declare(diagnosis.Declaration{
		ID: "waiting-for-preemption", Area: diagnosis.Scheduling, Verdict: diagnosis.Waiting,
		Meaning: "Pods of lower priority are leaving a node for it",
		Fix:     "Wait for their grace period",
	})
)

// Explain is the rule for a pod that has no node.
func Explain(p *evidence.Subject) []diagnosis.Finding {
	if p.Spec.NodeName != "" || podfacts.Ended(p.Pod) {
		return nil
	}
	if len(p.Spec.SchedulingGates) > 0 {
		return schedulingGate(p).Alone()
	}
	source, said := schedulerSaid(p)
	message := schedmsg.Parse(said)
	if found := claimProblems(p, said); found != nil {
		return found
	}
	if f, ok := nominated(p, said); ok {
		return f.Because(source, message.String()).Alone()
	}
	if f, ok := awaitingGroup(p, message); ok {
		return f.Because(source, said).Alone()
	}
	if said == "" {
		return withAutoscaler(p, noAttempt(p).Alone())
	}
	if f, ok := reservationUnavailable(p, message); ok {
		return f.Alone()
	}
	found := unschedulable(p, message)
	if message.Total > 0 {
		said = fmt.Sprintf("0/%d nodes are available: %s", message.Total, message)
	}
	found[0] = withVolcanoGroup(p, found[0].Because(source, said))
	return withAutoscaler(p, found)
}

// schedulerSaid prefers the condition, which is current, whereas a series of events keeps its first text.
func schedulerSaid(p *evidence.Subject) (diagnosis.Source, string) {
	c := podfacts.Condition(p.Pod, corev1.PodScheduled)
	if c.Status == corev1.ConditionFalse && c.Reason != corev1.PodReasonSchedulingGated && c.Message != "" {
		return diagnosis.SourceStatus, c.Message
	}
	e, _ := p.Events.WithReason("FailedScheduling").Except(fromKarpenter).Newest()
	return diagnosis.SourceEvent, e.Message
}

func age(p *evidence.Subject) string { return evidence.Span(p.CreationTimestamp.Time, p.Now) }

func schedulingGate(p *evidence.Subject) diagnosis.Finding {
	var names []string
	for _, gate := range p.Spec.SchedulingGates {
		names = append(names, gate.Name)
	}
	gates := strings.Join(names, ", ")
	f := diagnosis.Found(CauseSchedulingGate, "held back for %s by scheduling gate %s", age(p), gates).
		Because(diagnosis.SourceSpec, "the scheduler ignores the pod until the controller that owns each gate removes it").
		Citing(p.Events.Warnings().NewestEvidence())
	if strings.Contains(gates, "kueue.x-k8s.io/") {
		return f.Try(p.Kubectl("get", "workloads.kueue.x-k8s.io"))
	}
	return f.Try(p.ShowField(".spec.schedulingGates"))
}

// schedulerGrace is how long it is too early to blame a scheduler other than the default one.
const schedulerGrace = 5 * time.Second

func noAttempt(p *evidence.Subject) diagnosis.Finding {
	scheduler := cmp.Or(p.Spec.SchedulerName, corev1.DefaultSchedulerName)
	waited := p.Now.Sub(p.CreationTimestamp.Time)
	if scheduler == corev1.DefaultSchedulerName {
		// A pod that had gates keeps that condition until the scheduler's first attempt.
		ungated := podfacts.Condition(p.Pod, corev1.PodScheduled).Reason == corev1.PodReasonSchedulingGated
		if ungated || waited < evidence.PickupAllowance {
			return diagnosis.Found(CauseAwaitingScheduler, "created %s ago; scheduler %s has not placed it yet", age(p),
				scheduler).
				Try(p.WaitCommand())
		}
		if claims := evidence.ClaimNames(p.Pod); len(claims) > 0 && p.Claim(claims[0]) == nil {
			const summary = "not scheduled after %s: either claim %s is still being provisioned, or no scheduler runs"
			return diagnosis.Found(diagnosis.CauseUnknown, summary, age(p), text.Few(claims)).
				Try(p.Kubectl("describe", "pvc", claims[0]))
		}
	}
	// Some schedulers, such as YuniKorn, speak only in events of their own.
	if e, ok := p.Events.Where(func(e evidence.Event) bool { return e.Source == scheduler }).Newest(); ok {
		return diagnosis.Found(CauseAwaitingScheduler, "scheduler %s has not placed it in %s: %s",
			scheduler, age(p), errtext.Gist(e.Message)).Citing(e.Evidence()).Try(p.Describe())
	}
	const summary = "scheduler %s has not looked at the pod in %s; check that it runs and is spelt right"
	f := diagnosis.Found(CauseNoScheduler, summary, scheduler, age(p)).
		Becausef(diagnosis.SourceSpec, "schedulerName: %s", scheduler).Try(diagnosis.Kubectl("", "get", "leases", "-A"))
	if waited < schedulerGrace {
		return f.As(diagnosis.Waiting)
	}
	return f
}

// nominated explains a pod for which the scheduler has chosen a node. That means preemption or,
// since Kubernetes 1.35, that the pod fits and is being bound, with the last refusal left in place.
func nominated(p *evidence.Subject, said string) (diagnosis.Finding, bool) {
	node := p.Status.NominatedNodeName
	if node == "" {
		return diagnosis.Finding{}, false
	}
	binding := diagnosis.Found(CauseAwaitingScheduler, "the scheduler has chosen node %s, and has yet to bind it there",
		node).
		Try(p.WaitCommand())
	if said == "" {
		return binding, true
	}
	onNode := evidence.Query{Kind: evidence.PodKind, Node: node}
	p.Ask(onNode)
	victims := evidence.Remember(p.Store, "terminating on "+node, func() []*corev1.Pod {
		pods := evidence.Select[*corev1.Pod](p.Store, onNode)
		return slices.DeleteFunc(pods, func(other *corev1.Pod) bool { return other.DeletionTimestamp == nil })
	})
	if len(victims) == 0 && (p.Store.Listed(onNode) || strings.Contains(said, "No preemption victims found")) {
		return binding, true
	}
	f := diagnosis.Found(CauseWaitingForPreemption, "waits for preempted pods to leave node %s", node)
	var names []string
	for i, victim := range victims {
		names = append(names, victim.Namespace+"/"+victim.Name)
		if i < 3 {
			f = f.Becausef(diagnosis.SourcePod, "%s is terminating, with %s of grace left",
				names[i], evidence.Span(p.Now, victim.DeletionTimestamp.Time))
		}
	}
	return f.Saying(text.Few(names)).Try(evidence.PodsOnNode(node)), true
}
