// Package scheduling explains pods that have no node yet, and Koordinator reservations.
package scheduling

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/schedmsg"
)

// The causes that the rules in this file find.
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
	CauseUnschedulableOther = diagnosis.Declare(diagnosis.Declaration{
		ID: "unschedulable-other", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "The scheduler gave another reason",
		Fix:     "Read its message in the summary",
	})
)

func Explain(p *evidence.Subject) []diagnosis.Finding {
	if p.Spec.NodeName != "" || podfacts.Ended(p.Pod) {
		return nil
	}
	if len(p.Spec.SchedulingGates) > 0 {
		return schedulingGate(p).Alone()
	}
	// The condition is current, whereas a series of events keeps its first text.
	source, text := diagnosis.SourceStatus, ""
	if c := podfacts.Condition(p.Pod, corev1.PodScheduled); c.Status == corev1.ConditionFalse && c.Reason != corev1.PodReasonSchedulingGated {
		text = c.Message
	}
	if e, ok := p.Events.WithReason("FailedScheduling").Newest(); ok && text == "" {
		source, text = diagnosis.SourceEvent, e.Message
	}
	message := schedmsg.Parse(text)
	if found := claimProblems(p, text); found != nil {
		return found
	}
	if f, ok := awaitingPreemption(p); ok {
		return f.Because(source, message.String()).Alone()
	}
	if text == "" {
		return noAttempt(p).Alone()
	}
	if f, ok := reservationUnavailable(p, message); ok {
		return f.Alone()
	}
	return unschedulable(p, source, message)
}

func schedulingGate(p *evidence.Subject) diagnosis.Finding {
	var gates []string
	for _, gate := range p.Spec.SchedulingGates {
		gates = append(gates, gate.Name)
	}
	f := diagnosis.Found(CauseSchedulingGate, "held back for %s by scheduling gate %s", evidence.Span(p.CreationTimestamp.Time, p.Now), strings.Join(gates, ", ")).
		Because(diagnosis.SourceSpec, "the scheduler ignores the pod until the controller that owns each gate removes it")
	if errtext.Mentions(strings.Join(gates, " "), "kueue.x-k8s.io/") {
		return f.Try(p.Kubectl("get", "workloads.kueue.x-k8s.io"))
	}
	return f.Try(p.ShowField(".spec.schedulingGates"))
}

func noAttempt(p *evidence.Subject) diagnosis.Finding {
	scheduler := cmp.Or(p.Spec.SchedulerName, corev1.DefaultSchedulerName)
	age := evidence.Span(p.CreationTimestamp.Time, p.Now)
	// A pod that had gates keeps that condition until the scheduler's first attempt.
	ungated := podfacts.Condition(p.Pod, corev1.PodScheduled).Reason == corev1.PodReasonSchedulingGated
	if scheduler == corev1.DefaultSchedulerName && (ungated || p.Now.Sub(p.CreationTimestamp.Time) < evidence.PickupAllowance) {
		return diagnosis.Found(CauseAwaitingScheduler, "created %s ago; scheduler %s has not placed it yet", age, scheduler).Try(p.WaitCommand())
	}
	if claims := evidence.ClaimNames(p.Pod); len(claims) > 0 && scheduler == corev1.DefaultSchedulerName && claim(p, claims[0]) == nil {
		return diagnosis.Found(diagnosis.CauseUnknown, "not scheduled after %s: either claim %s is still being provisioned, or no scheduler runs", age, text.Few(claims)).
			Try(p.Kubectl("describe", "pvc", claims[0]))
	}
	return diagnosis.Found(CauseNoScheduler, "scheduler %s has not looked at the pod in %s; check that it runs and is spelt right", scheduler, age).
		Becausef(diagnosis.SourceSpec, "schedulerName: %s", scheduler).Try(diagnosis.Kubectl("", "get", "leases", "-A"))
}

func awaitingPreemption(p *evidence.Subject) (diagnosis.Finding, bool) {
	node := p.Status.NominatedNodeName
	// Since Kubernetes 1.35 a node is also nominated while a pod that fits is being bound.
	if node == "" || podfacts.Condition(p.Pod, corev1.PodScheduled).Status != corev1.ConditionFalse {
		return diagnosis.Finding{}, false
	}
	f := diagnosis.Found(CauseWaitingForPreemption, "waits for preempted pods to leave node %s", node)
	victims := p.Peers("victims "+node, func(other *corev1.Pod) bool { return other.Spec.NodeName == node && other.DeletionTimestamp != nil })
	for _, victim := range victims[:min(len(victims), 3)] {
		f = f.Becausef(diagnosis.SourcePod, "%s/%s is terminating, with %s of grace left", victim.Namespace, victim.Name, evidence.Span(p.Now, victim.DeletionTimestamp.Time))
	}
	return f.Try(diagnosis.Kubectl("", "get", "pods", "-A", "--field-selector", "spec.nodeName="+node)), true
}

// A filter is one of the scheduler's checks.
type filter struct {
	cause   diagnosis.Cause
	phrases []string
	explain func(*evidence.Subject, []schedmsg.Item) diagnosis.Finding
}

// filters are in the scheduler's order. It reports only the first that each node fails, so the
// last one in a message is what stops the pod on the nodes that suit it best.
var filters = []filter{
	{CauseUnschedulableNoNodes, []string{"no nodes available"}, explainNoNodes},
	{CauseUnschedulableCordon, []string{"were unschedulable"}, explainCordon},
	{CauseUnschedulableTaint, []string{"untolerated taint", "had taint"}, explainTaints},
	{CauseUnschedulableNodeAffinity, []string{"node affinity/selector", "match node selector", "plugin(s) [NodeAffinity]", "enforced node affinity", "pod affinity terms conflict"}, explainNodeAffinity},
	{CauseUnschedulableHostPort, []string{"free ports"}, explainHostPorts},
	{CauseUnschedulableResources, []string{"Insufficient ", "Too many pods"}, explainResources},
	{CauseUnschedulableVolume, []string{"volume", "free storage", "available disk"}, explainVolumes},
	{CauseUnschedulableTopologySpread, []string{"topology spread"}, explainSpread},
	{CauseUnschedulablePodAffinity, []string{"pod affinity", "anti-affinity"}, explainPodAffinity},
	{CauseUnschedulableDeviceClaim, []string{"resourceclaim", "allocate all claims", "device class"}, explainDeviceClaims},
}

// aboutNodesOnly are the causes whose findings are the same for pods with one placementKey.
var aboutNodesOnly = []diagnosis.Cause{CauseUnschedulableCordon, CauseUnschedulableTaint, CauseUnschedulableNodeAffinity, CauseUnschedulableResources}

func unschedulable(p *evidence.Subject, source diagnosis.Source, message schedmsg.Message) []diagnosis.Finding {
	items := map[diagnosis.Cause][]schedmsg.Item{}
	for _, item := range message.Items {
		i := slices.IndexFunc(filters, func(f filter) bool { return errtext.Mentions(item.Reason, f.phrases...) })
		if i >= 0 && !strings.Contains(item.Reason, "Reservation(s)") {
			items[filters[i].cause] = append(items[filters[i].cause], item)
		}
	}
	var failed []filter
	for _, f := range filters {
		if items[f.cause] != nil {
			failed = append(failed, f)
		}
	}
	var found []diagnosis.Finding
	key := placementKey(p) + message.String()
	for _, f := range evidence.Remember(p.Store, key, func() []filter { return decidingFilters(p, failed) }) {
		explain := func() diagnosis.Finding { return f.explain(p, items[f.cause]) }
		if slices.Contains(aboutNodesOnly, f.cause) {
			found = append(found, cloneFinding(evidence.Remember(p.Store, key+string(f.cause), explain)))
		} else {
			found = append(found, explain())
		}
	}
	if found == nil {
		found = diagnosis.Found(CauseUnschedulableOther, "the scheduler cannot place it: %s", message).Try(p.Describe()).Alone()
	}
	verdict := message.String()
	if message.Total > 0 {
		verdict = fmt.Sprintf("0/%d nodes are available: %s", message.Total, verdict)
	}
	found[0] = found[0].Because(source, verdict).Citing(p.Events.WithReason("TriggeredScaleUp", "NotTriggerScaleUp", "Nominated").NewestEvidence())
	return found
}

// decidingFilters picks the root cause among the filters that some node failed.
func decidingFilters(p *evidence.Subject, failed []filter) []filter {
	if len(failed) <= 1 {
		return failed
	}
	last := failed[len(failed)-1:]
	nodes := p.Nodes()
	if last[0].cause == CauseUnschedulableNodeAffinity && len(nodes) == 0 {
		return failed // without the nodes there is no telling which ones the pod is meant for
	}
	if last[0].cause != CauseUnschedulableTaint && last[0].cause != CauseUnschedulableNodeAffinity && last[0].cause != CauseUnschedulableResources {
		return last
	}
	// If the only nodes that could ever hold the pod are closed to it, that is the cause. Control
	// plane nodes do not count, unless the pod asks for them.
	var closed diagnosis.Cause
	for _, node := range suitableNodes(p) {
		switch taints := untolerated(p.Pod, node); {
		case len(taints) == 0 && !node.Spec.Unschedulable:
			return last
		case last[0].cause != CauseUnschedulableNodeAffinity && slices.ContainsFunc(taints, isControlPlaneTaint):
		case node.Spec.Unschedulable:
			closed = CauseUnschedulableCordon
		case closed == "":
			closed = CauseUnschedulableTaint
		}
	}
	if i := slices.IndexFunc(failed, func(f filter) bool { return f.cause == closed }); i >= 0 {
		return failed[i : i+1]
	}
	return last
}
