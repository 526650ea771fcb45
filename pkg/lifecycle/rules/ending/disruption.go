package ending

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The causes of a pod that was removed to make room, or to empty its node.
var (
	CausePreempted = diagnosis.Declare(diagnosis.Declaration{
		ID: "preempted", Area: diagnosis.Stopping, Verdict: diagnosis.Failing, Final: true,
		Meaning: "A pod of higher priority took its place",
		Fix:     "Raise its priority, or add capacity",
	})
	CauseEvictedByAPI = diagnosis.Declare(diagnosis.Declaration{
		ID: "evicted-by-api", Area: diagnosis.Stopping, Verdict: diagnosis.Failing, Final: true,
		Meaning: "A drain, an autoscaler or a descheduler evicted the pod (Waiting while a workload merely replaces it)",
		Fix:     "Protect it with a PodDisruptionBudget or the evictor's own annotation, or let its Job ignore disruptions",
	})
)

// Disruption is the rule for a pod that was preempted or evicted through the API. Its exit code is
// then a consequence.
func Disruption(p *evidence.Subject) []diagnosis.Finding {
	c := podfacts.Condition(p.Pod, corev1.DisruptionTarget)
	if c.Status != corev1.ConditionTrue {
		c = corev1.PodCondition{}
	}
	// An eviction that a budget or a webhook then refuses leaves its condition for two minutes.
	leaving := p.DeletionTimestamp != nil || podfacts.Ended(p.Pod) || !p.Gone.IsZero()
	if !leaving && c.Reason == "" && p.Status.Reason == "" {
		return nil
	}
	e, announced := p.Events.Where(announcesEviction).Newest()
	node := p.Spec.NodeName
	var f diagnosis.Finding
	switch {
	case c.Reason == corev1.PodReasonPreemptionByScheduler:
		const summary = "the scheduler took its place on node %s for a pod of higher priority than %d"
		f = diagnosis.Found(CausePreempted, summary, node, ptr.Deref(p.Spec.Priority, 0)).Saying(c.Reason).
			Try(evidence.PodsOnNode(node, "--sort-by", ".spec.priority"))
		e, _ = p.Events.WithReason("Preempted").Newest()
	case p.Status.Reason == "Preempting":
		return diagnosis.Found(CausePreempted, "node %s stopped it to admit a critical pod", node).
			Because(diagnosis.SourceStatus, text.Labelled(p.Status.Reason, p.Status.Message)).Try(p.DescribeNode()).Alone()
	case leaving && e.Reason == "Evict" && errtext.Mentions(e.Message, "preempt", "reclaim"): // Volcano
		f = diagnosis.Found(CausePreempted, "its scheduler took its place on node %s", node).Saying(e.Message).
			Try(p.DescribeNode())
	case leaving && c.Reason == "EvictionByEvictionAPI",
		announced && c.Reason == "" && p.Status.Reason == "" && p.DeletionTimestamp != nil: // before Kubernetes 1.26
		f = evictedByAPI(p, e)
	default:
		return nil
	}
	return f.Because(diagnosis.SourceStatus, text.Labelled(c.Reason, c.Message)).Citing(e.Evidence()).Alone()
}

// announcesEviction knows Karpenter, Cluster Autoscaler, the Vertical Pod Autoscaler, Volcano and the descheduler.
func announcesEviction(e evidence.Event) bool {
	switch e.Reason {
	case "ScaleDown", "EvictedByVPA", "Evict", "Descheduled":
		return true
	}
	return e.Reason == "Evicted" && strings.HasPrefix(e.Message, "Evicted pod") ||
		!e.Warning && errtext.Mentions(e.Source+e.Message, "descheduler")
}

func evictedByAPI(p *evidence.Subject, announcement evidence.Event) diagnosis.Finding {
	f := diagnosis.Found(CauseEvictedByAPI, "evicted from node %s through the Eviction API", p.Spec.NodeName)
	if announcement.Message == "" {
		f = f.Adding(", ", "as in a drain")
	}
	f = f.Adding(" by ", announcement.Source).Saying(announcement.Message).
		Try(p.Kubectl("get", "poddisruptionbudgets"), p.DescribeNode())
	// A server that its workload replaces has lost nothing.
	if p.Spec.RestartPolicy == corev1.RestartPolicyAlways && p.Store.OwnerName(p.Pod) != "" && p.Gone.IsZero() {
		f.Verdict, f.Permanent = diagnosis.Waiting, false
	}
	return f
}
