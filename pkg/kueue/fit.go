package kueue

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// When says how soon the quota can hold some pods.
type When string

// The answers of [Queues.Fit].
const (
	Now     When = "Now"
	Later   When = "Later" // once others have ended or been preempted
	Never   When = "Never"
	Unknown When = "Unknown" // the ClusterQueue or its cohort could not be read
)

// Fit is whether some pods fit a queue's quota. It leaves out who else waits in line.
type Fit struct {
	When When
	// Cause and Reason say what is short, with the figures. They are set for Later and Never.
	Cause  diagnosis.Cause
	Reason string
	// Flavors holds, for Now, the flavors that each pod set would get.
	Flavors map[string][]string
}

// Fit says whether the pod sets fit. What the Workloads in own hold counts as free.
func (q *Queues) Fit(sets []PodSet, own ...*Workload) Fit {
	if !q.quotaKnown() {
		return Fit{When: Unknown}
	}
	accounts := map[flavorResource]*account{}
	accountOf := func(key flavorResource) *account {
		if accounts[key] == nil {
			accounts[key] = q.account(key)
			for _, w := range own {
				accounts[key].change(0, -min(w.held(key), accounts[key].used))
			}
		}
		return accounts[key]
	}
	now := q.assign(sets, supply{func(key flavorResource) int64 { return max(accountOf(key).free(), 0) }, "free"})
	if now.Cause == "" {
		now.When = Now
		return now
	}
	// Kueue gives each pod set the first flavor with room, so which it gets depends on what else
	// runs. "Never" is certain only if no order of the flavors would do.
	most := func(key flavorResource) int64 { return accountOf(key).most() }
	trials := [][]PodSet{sets}
	if slices.ContainsFunc(q.Cluster.Spec.ResourceGroups, func(g ResourceGroup) bool { return len(g.Flavors) > 1 }) {
		trials = slices.Collect(slices.Chunk(sets, 1))
	}
	for _, trial := range trials {
		if ever := q.assign(trial, supply{most, "at most"}); ever.Cause != "" {
			ever.When = Never
			return ever
		}
	}
	return Fit{When: Later, Cause: CauseQuotaInUse, Reason: now.Reason}
}

// supply is how much of each resource a trial may use, and the word for that in a reason.
type supply struct {
	limit func(flavorResource) int64
	word  string
}

// assign gives each pod set a flavor from each group of resources that it needs.
func (q *Queues) assign(sets []PodSet, s supply) Fit {
	fit, taken := Fit{Flavors: map[string][]string{}}, map[flavorResource]int64{}
	for _, set := range sets {
		needs := q.needs(set)
		for _, name := range slices.Sorted(maps.Keys(needs)) {
			if !q.covers(name) && name != corev1.ResourcePods && !q.ignores(name) {
				reason := fmt.Sprintf("%s asks for %s, for which ClusterQueue %s has no quota", set.Name, name, q.Cluster.Name)
				return Fit{Cause: CauseNoFlavor, Reason: reason}
			}
		}
		for _, group := range q.Cluster.Spec.ResourceGroups {
			needed := slices.DeleteFunc(slices.Clone(group.Covered), func(name corev1.ResourceName) bool { return needs[name] == 0 })
			if len(needed) == 0 {
				continue
			}
			var reasons []string
			cause := CauseNoFlavor
			chosen := slices.IndexFunc(group.Flavors, func(flavor FlavorAmounts) bool {
				if reason := q.mismatch(&set.Template.Spec, flavor.Name); reason != "" {
					reasons = append(reasons, set.Name+" "+reason)
					return false
				}
				for _, name := range needed {
					key := flavorResource{flavor.Name, name}
					if total := taken[key] + needs[name]; total > s.limit(key) {
						cause, reasons = CauseQuotaTooSmall, append(reasons, q.shortage(key, total, s))
						return false
					}
				}
				return true
			})
			if chosen < 0 {
				return Fit{Cause: cause, Reason: strings.Join(reasons, "; ")}
			}
			flavor := group.Flavors[chosen].Name
			fit.Flavors[set.Name] = append(fit.Flavors[set.Name], flavor)
			for _, name := range needed {
				taken[flavorResource{flavor, name}] += needs[name]
			}
		}
	}
	return fit
}

func (q *Queues) shortage(key flavorResource, needed int64, s supply) string {
	return fmt.Sprintf("it needs %s %s of flavor %s, and ClusterQueue %s has %s %s",
		formatAmount(key.resource, needed), key.resource, key.flavor,
		q.Cluster.Name, formatAmount(key.resource, s.limit(key)), s.word)
}

// needs is the least that a pod set can be admitted with.
func (q *Queues) needs(set PodSet) map[corev1.ResourceName]int64 {
	count := int64(ptr.Deref(set.MinCount, set.Count))
	needs := map[corev1.ResourceName]int64{corev1.ResourcePods: count}
	for name, quantity := range podfit.Requests(&corev1.Pod{Spec: set.Template.Spec}) {
		if each := amount(name, quantity); each > 0 && count > 0 {
			needs[name] = min(each, math.MaxInt64>>8/count) * count
		}
	}
	return needs
}

func (q *Queues) covers(name corev1.ResourceName) bool {
	return slices.ContainsFunc(q.Cluster.Spec.ResourceGroups, func(g ResourceGroup) bool {
		return slices.Contains(g.Covered, name)
	})
}

// ignores reports whether Kueue is seen to leave a resource out of its count. Its configuration can
// exclude or rename resources, and shows only in what it made of other Workloads.
func (q *Queues) ignores(name corev1.ResourceName) bool {
	for _, w := range q.Workloads {
		counted := w.counted()
		for _, set := range w.Spec.PodSets {
			resources, judged := counted[set.Name]
			if _, counts := resources[name]; judged && !counts && q.needs(set)[name] > 0 {
				return true
			}
		}
	}
	return false
}

// counted is the need of each pod set as Kueue counts it, once Kueue has looked at the Workload.
func (w *Workload) counted() map[string]corev1.ResourceList {
	counted := map[string]corev1.ResourceList{}
	for _, request := range w.Status.ResourceRequests {
		counted[request.Name] = request.Resources
	}
	if w.Status.Admission != nil {
		for _, given := range w.Status.Admission.PodSets {
			counted[given.Name] = given.Usage
		}
	}
	return counted
}

// mismatch says why pods cannot use a flavor. Of their selectors only spec.nodeSelector is tried.
func (q *Queues) mismatch(pod *corev1.PodSpec, name string) string {
	flavor := q.Flavor(name)
	if flavor == nil {
		return ""
	}
	for _, key := range slices.Sorted(maps.Keys(pod.NodeSelector)) {
		if value, set := flavor.Spec.NodeLabels[key]; set && value != pod.NodeSelector[key] {
			return fmt.Sprintf("selects %s=%s, which flavor %s is not", key, pod.NodeSelector[key], name)
		}
	}
	tolerant := &corev1.PodSpec{Tolerations: slices.Concat(pod.Tolerations, flavor.Spec.Tolerations)}
	for _, taint := range podfit.Untolerated(tolerant, flavor.Spec.NodeTaints) {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule {
			return fmt.Sprintf("does not tolerate the taint %s of flavor %s", taint.ToString(), name)
		}
	}
	return ""
}
