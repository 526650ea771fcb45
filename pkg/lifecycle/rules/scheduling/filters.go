package scheduling

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/schedmsg"
)

// CauseUnschedulableOther is a refusal in words that no filter knows.
var CauseUnschedulableOther = diagnosis.Declare(diagnosis.Declaration{
	ID: "unschedulable-other", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
	Meaning: "The scheduler gave another reason",
	Fix:     "Read its message in the summary",
})

// A filter is one of the scheduler's checks.
type filter struct {
	cause   diagnosis.Cause
	phrases []string
	explain func(*evidence.Subject, schedmsg.Items) diagnosis.Finding
}

// filters are in the scheduler's order. It reports only the first that each node fails, so the
// last one in a message is what stops the pod on the nodes that suit it best.
var filters = []filter{
	{CauseUnschedulableCordon, []string{"were unschedulable"}, explainCordon},
	{CauseUnschedulableTaint, []string{"untolerated taint", "had taint"}, explainTaints},
	{CauseUnschedulableNodeAffinity, []string{
		"node affinity/selector", "match node selector", "plugin(s) [NodeAffinity]", "enforced node affinity",
		"pod affinity terms conflict", "filtered out by the prefilter",
	}, explainNodeAffinity},
	{CauseUnschedulableHostPort, []string{"free ports"}, explainHostPorts},
	{CauseUnschedulableResources, []string{
		"Insufficient ", "Too many pods", "resource fit failed", "pod number exceeded", "have enough resources",
	}, explainResources},
	{CauseUnschedulableVolume, []string{"volume", "free storage", "available disk"}, explainVolumes},
	{CauseUnschedulableTopologySpread, []string{"topology spread"}, explainSpread},
	{CauseUnschedulablePodAffinity, []string{"pod affinity", "anti-affinity"}, explainPodAffinity},
	{CauseUnschedulableDeviceClaim, []string{"resourceclaim", "allocate all claims", "device class"}, explainDeviceClaims},
}

var (
	// choosingNodes are the filters that keep a pod off the nodes that it is not meant for.
	choosingNodes = []diagnosis.Cause{CauseUnschedulableCordon, CauseUnschedulableTaint, CauseUnschedulableNodeAffinity}
	// aboutNodesOnly are the causes whose findings are the same for pods with one placementKey.
	aboutNodesOnly = append(slices.Clone(choosingNodes), CauseUnschedulableResources)
	// quotaPhrases are those of Koordinator, Volcano and the capacity plugin.
	quotaPhrases = []string{"Insufficient quotas", "non-preemptible quotas", "quota insufficient", "because ElasticQuota"}
)

// unschedulable returns at least one finding.
func unschedulable(p *evidence.Subject, message schedmsg.Message) []diagnosis.Finding {
	said := message.String()
	other := diagnosis.Found(CauseUnschedulableOther, "the scheduler cannot place it").Try(p.Describe())
	switch {
	case errtext.Mentions(said, quotaPhrases...):
		return diagnosis.Found(diagnosis.CauseQuotaExceeded, "a quota of its scheduler has no room for it").Saying(said).
			Try(p.Describe()).Alone()
	case strings.HasPrefix(said, "no nodes available"):
		return diagnosis.Found(CauseUnschedulableNoNodes, "the cluster has no nodes").Try(getNodes).Alone()
	case !message.Parsed:
		return other.Saying(said).Alone()
	}
	failed, items, unknown := sortItems(message.Items)
	// A node that fails a check which is not known here has passed those that choose nodes.
	if failed == nil || unknown != nil && slices.Contains(choosingNodes, failed[len(failed)-1].cause) {
		return other.Saying(cmp.Or(unknown.String(), said)).Alone()
	}
	p.Nodes() // asked for here, since what is remembered asks for nothing
	key := placementKey(p) + said
	var found []diagnosis.Finding
	for _, f := range evidence.Remember(p.Store, key, func() []filter { return decidingFilters(p, failed) }) {
		explain := func() diagnosis.Finding { return f.explain(p, items[f.cause]) }
		if slices.Contains(aboutNodesOnly, f.cause) {
			found = append(found, cloneFinding(evidence.Remember(p.Store, key+string(f.cause), explain)))
		} else {
			found = append(found, explain())
		}
	}
	found[0] = found[0].Adding("; it is also refused with ", unknown.String())
	return found
}

// sortItems returns the filters that some node failed, in their order, with the items of each.
func sortItems(all schedmsg.Items) (failed []filter, items map[diagnosis.Cause]schedmsg.Items, unknown schedmsg.Items) {
	items = map[diagnosis.Cause]schedmsg.Items{}
	for _, item := range all {
		i := slices.IndexFunc(filters, func(f filter) bool { return errtext.Mentions(item.Reason, f.phrases...) })
		switch {
		case item.AboutReservation():
		case i < 0:
			unknown = append(unknown, item)
		default:
			items[filters[i].cause] = append(items[filters[i].cause], item)
		}
	}
	for _, f := range filters {
		if items[f.cause] != nil {
			failed = append(failed, f)
		}
	}
	return failed, items, unknown
}

// decidingFilters picks the root cause among the filters that some node failed.
func decidingFilters(p *evidence.Subject, failed []filter) []filter {
	last := failed[len(failed)-1:]
	cause := last[0].cause
	switch {
	case len(failed) == 1, !slices.Contains(aboutNodesOnly, cause):
		return last
	case cause == CauseUnschedulableNodeAffinity && len(p.Nodes()) == 0:
		return failed // without the nodes there is no telling which ones the pod is meant for
	}
	// If the only nodes that could ever hold the pod are closed to it, that is the cause. Control
	// plane nodes do not count, unless the pod asks for them.
	var closed diagnosis.Cause
	for _, node := range suitableNodes(p) {
		taints := untolerated(p, node)
		switch {
		case len(taints) == 0:
			return last
		case cause != CauseUnschedulableNodeAffinity && slices.ContainsFunc(taints, isControlPlaneTaint):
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

// placementKey is equal for pods that the same nodes suit.
func placementKey(p *evidence.Subject) string {
	parts := []any{p.Spec.NodeSelector, p.Spec.Affinity, p.Spec.Tolerations, podfit.Requests(p.Pod)}
	key, _ := json.Marshal(parts) // API types always encode
	return string(key)
}

func cloneFinding(f diagnosis.Finding) diagnosis.Finding {
	f.Evidence, f.Next = slices.Clone(f.Evidence), slices.Clone(f.Next)
	return f
}
