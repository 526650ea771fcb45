package kueue

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// The causes that lie in a queue's quota.
var (
	CauseQuotaInUse = diagnosis.Declare(diagnosis.Declaration{
		ID: "queue-quota-in-use", Area: diagnosis.Queueing, Verdict: diagnosis.Waiting,
		Meaning: "The queue's quota is large enough, and other Workloads hold it.",
		Fix:     "Wait for them to end, ask for less, or use a priority class that preempts them.",
	})
	CauseQuotaTooSmall = diagnosis.Declare(diagnosis.Declaration{
		ID: "queue-quota-too-small", Area: diagnosis.Queueing, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The object needs more than the queue has, even with all that it may borrow.",
		Fix:     "Ask for fewer or smaller pods, or use a larger queue.",
	})
	CauseNoFlavor = diagnosis.Declare(diagnosis.Declaration{
		ID: "queue-no-flavor", Area: diagnosis.Queueing, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The queue has no quota for a resource that the pods ask for, or no flavor that suits their " +
			"selectors and tolerations.",
		Fix: "Drop the request or the selector, add the toleration, or have the resource added to the ClusterQueue.",
	})
)

func (e *explainer) shortOfQuota() (diagnosis.Finding, bool) {
	if e.w.QuotaReserved() {
		return diagnosis.Finding{}, false
	}
	refusal := e.w.Refusal()
	sets := readObstacles(refusal)
	fit := e.Queues.Fit(e.w.Spec.PodSets, e.Workloads...)
	i := slices.IndexFunc(sets, podSetObstacles.ruledOut)
	if i >= 0 && !e.triesOtherFlavors(sets[i], fit) {
		cause := CauseNoFlavor
		if slices.ContainsFunc(sets[i].known, func(o obstacle) bool { return o.cause == CauseQuotaTooSmall }) {
			cause = CauseQuotaTooSmall
		}
		return e.never(cause, describeObstacles(sets[i].known)), true
	}
	// Kueue stops at the first resource that is short, and under StrictFIFO looks only at the head
	// of the line. Its settings can make it count less than we do, but not after it has counted.
	if fit.When == Never && (fit.Cause == CauseQuotaTooSmall || len(e.w.counted()) > 0) {
		return e.never(fit.Cause, fit.Reason), true
	}
	var temporary []obstacle
	for _, set := range sets {
		temporary = append(temporary, set.temporary()...)
	}
	if len(temporary) == 0 {
		return diagnosis.Finding{}, false
	}
	f := diagnosis.Found(CauseQuotaInUse, "it waits for quota in queue %q: %s", e.Queue(), describeObstacles(temporary))
	if match := preempting.FindStringSubmatch(refusal); match != nil {
		f = f.Becausef(diagnosis.SourceQueue, "Kueue is preempting %s other Workload(s) for it", match[1])
	}
	if fit.When == Later {
		f = f.Because(diagnosis.SourceQueue, fit.Reason)
	}
	seen := map[flavorResource]bool{}
	for _, o := range temporary {
		if !seen[o.flavorResource] {
			f = f.Because(diagnosis.SourceQueue, e.holders(o.flavorResource))
		}
		seen[o.flavorResource] = true
	}
	return f.Because(diagnosis.SourceQueue, e.ahead()), true
}

// triesOtherFlavors reports whether the message leaves out a flavor. After a round in which it
// chose one, Kueue goes on from there, and names only the rest.
func (e *explainer) triesOtherFlavors(set podSetObstacles, fit Fit) bool {
	if e.Queues.Cluster == nil || fit.When == Never {
		return false
	}
	named := func(flavor FlavorAmounts) bool {
		return slices.ContainsFunc(set.known, func(o obstacle) bool { return o.flavor == flavor.Name })
	}
	return slices.ContainsFunc(e.Queues.Cluster.Spec.ResourceGroups, func(group ResourceGroup) bool {
		return len(group.Flavors) > 1 && named(group.Flavors[len(group.Flavors)-1]) && !named(group.Flavors[0])
	})
}

func (e *explainer) never(cause diagnosis.Cause, reason string) diagnosis.Finding {
	f := neverFits(cause, e.Queue(), reason)
	if e.Queues.Local != nil {
		f = f.Try(diagnosis.Kubectl("", "describe", "clusterqueue", e.Queues.Local.Spec.ClusterQueue))
	}
	return f
}

// neverFits is the finding for a [Fit] of Never.
func neverFits(cause diagnosis.Cause, queue, reason string) diagnosis.Finding {
	return diagnosis.Found(cause, "queue %q can never admit it: %s", queue, reason)
}

// holders names the Workloads that hold a resource, the largest first.
func (e *explainer) holders(key flavorResource) string {
	holders := slices.DeleteFunc(slices.Clone(e.Queues.Workloads), func(w *Workload) bool {
		return w.held(key) == 0 || !e.Queues.drawsOn(w.Status.Admission.ClusterQueue)
	})
	if len(holders) == 0 {
		return ""
	}
	slices.SortStableFunc(holders, func(a, b *Workload) int { return cmp.Compare(b.held(key), a.held(key)) })
	names := make([]string, len(holders))
	for i, w := range holders {
		names[i] = fmt.Sprintf("%s (%s)", w.owner(e.w.Namespace), formatAmount(key.resource, w.held(key)))
	}
	return fmt.Sprintf("%s of flavor %s is held by %s", key.resource, key.flavor, text.Few(names))
}

// drawsOn reports whether a ClusterQueue is this one, or in its cohort.
func (q *Queues) drawsOn(clusterQueue string) bool {
	if q.Local == nil {
		return false
	}
	return clusterQueue == q.Local.Spec.ClusterQueue || slices.ContainsFunc(q.Peers, func(peer *ClusterQueue) bool {
		return peer.Name == clusterQueue && q.Cluster != nil && peer.Cohort() != "" && peer.Cohort() == q.Cluster.Cohort()
	})
}

// ahead names the Workloads that a StrictFIFO queue takes first, as far as they share its LocalQueue.
func (e *explainer) ahead() string {
	if e.Queues.Cluster == nil || e.Queues.Cluster.Spec.QueueingStrategy != "StrictFIFO" {
		return ""
	}
	var names []string
	for _, w := range Unfinished(e.Queues.Workloads) {
		waits := w.Namespace == e.w.Namespace && w.Spec.QueueName == e.Queue() && w.Active() && !w.QuotaReserved()
		order := cmp.Or(cmp.Compare(e.w.Spec.Priority, w.Spec.Priority), w.CreationTimestamp.Compare(e.w.CreationTimestamp.Time))
		if waits && order < 0 {
			names = append(names, w.owner(e.w.Namespace))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "the queue is StrictFIFO, and first admits " + text.Few(names)
}
