package kueue

import (
	"cmp"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// flavorResource is what a quota is set for.
type flavorResource struct {
	flavor   string
	resource corev1.ResourceName
}

// amount counts as Kueue does: CPU in thousandths, and all else in units.
func amount(name corev1.ResourceName, quantity resource.Quantity) int64 {
	const largest = math.MaxInt64 >> 12 // "unlimited" quotas must not overflow when added up
	if name == corev1.ResourceCPU {
		return int64(min(math.Round(quantity.AsApproximateFloat64()*1000), largest))
	}
	return int64(min(math.Ceil(quantity.AsApproximateFloat64()), largest))
}

func formatAmount(name corev1.ResourceName, n int64) string {
	switch name {
	case corev1.ResourceCPU:
		return resource.NewMilliQuantity(n, resource.DecimalSI).String()
	case corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
		return resource.NewQuantity(n, resource.BinarySI).String()
	}
	return resource.NewQuantity(n, resource.DecimalSI).String()
}

func lookUp(flavors []FlavorAmounts, key flavorResource) ResourceAmount {
	for _, flavor := range flavors {
		for _, r := range flavor.Resources {
			if flavor.Name == key.flavor && r.Name == key.resource {
				return r
			}
		}
	}
	return ResourceAmount{}
}

// Cohort is empty for a ClusterQueue that stands alone.
func (q *ClusterQueue) Cohort() string { return cmp.Or(q.Spec.CohortName, q.Spec.CohortV1Beta1) }

// quotaKnown reports whether all was read that the ClusterQueue can draw on.
func (q *Queues) quotaKnown() bool {
	return q.Cluster != nil && (q.Cluster.Cohort() == "" || len(q.Peers) > 0)
}

// account is one resource of one flavor in a ClusterQueue or a cohort.
type account struct {
	parent *account
	limits ResourceAmount
	// quota and used include what the accounts below lend and borrow.
	quota, used int64
}

// kept is the quota that is never lent.
func (a *account) kept() int64 {
	if limit := a.limits.LendingLimit; limit != nil {
		return max(a.quota-amount(a.limits.Name, *limit), 0)
	}
	return 0
}

// change adds to the quota and use of an account, and passes on what its parent sees of that.
func (a *account) change(quota, used int64) {
	lent, borrowed := a.quota-a.kept(), max(a.used-a.kept(), 0)
	a.quota += quota
	a.used += used
	if a.parent != nil {
		a.parent.change(a.quota-a.kept()-lent, max(a.used-a.kept(), 0)-borrowed)
	}
}

// free is how much more the account may use now.
func (a *account) free() int64 {
	if a.parent == nil {
		return a.quota - a.used
	}
	free := max(a.kept()-a.used, 0) + a.parent.free()
	if limit := a.limits.BorrowingLimit; limit != nil {
		return min(free, a.quota+amount(a.limits.Name, *limit)-a.used)
	}
	return free
}

// most is how much the account could use if nothing else ran.
func (a *account) most() int64 {
	if a.parent == nil {
		return a.quota
	}
	most := a.kept() + a.parent.most()
	if limit := a.limits.BorrowingLimit; limit != nil {
		return min(most, a.quota+amount(a.limits.Name, *limit))
	}
	return most
}

// account builds the tree of cohorts for one resource, and returns the leaf of the ClusterQueue.
func (q *Queues) account(key flavorResource) *account {
	byName := map[string]*account{"": nil}
	cohort := func(name string) *account {
		if _, made := byName[name]; !made {
			byName[name] = &account{}
		}
		return byName[name]
	}
	limitsOf := func(groups []ResourceGroup) ResourceAmount {
		var flavors []FlavorAmounts
		for _, group := range groups {
			flavors = append(flavors, group.Flavors...)
		}
		return lookUp(flavors, key)
	}
	for _, c := range q.Cohorts {
		a := cohort(c.Name)
		a.limits = limitsOf(c.Spec.ResourceGroups)
		if parent := cohort(c.Spec.Parent); !parent.under(a) {
			a.parent = parent
		}
	}
	for _, c := range q.Cohorts {
		cohort(c.Name).change(amount(key.resource, cohort(c.Name).limits.Nominal), 0)
	}
	join := func(queue *ClusterQueue) *account {
		a := &account{parent: cohort(queue.Cohort()), limits: limitsOf(queue.Spec.ResourceGroups)}
		a.change(amount(key.resource, a.limits.Nominal), amount(key.resource, lookUp(queue.Status.Reserved, key).Total))
		return a
	}
	for _, peer := range q.Peers {
		if peer.Name != q.Cluster.Name {
			join(peer)
		}
	}
	return join(q.Cluster)
}

// under finds the cycles that the API lets cohorts form.
func (a *account) under(other *account) bool {
	return a != nil && (a == other || a.parent.under(other))
}

// held is the quota that a Workload holds. An elastic job that shrank holds less than it was given.
func (w *Workload) held(key flavorResource) (total int64) {
	if !w.QuotaReserved() || w.Status.Admission == nil {
		return 0
	}
	for _, given := range w.Status.Admission.PodSets {
		if given.Flavors[key.resource] != key.flavor {
			continue
		}
		n := amount(key.resource, given.Usage[key.resource])
		if set := w.PodSet(given.Name); set != nil && set.Count < given.Count {
			n = n / int64(given.Count) * int64(set.Count)
		}
		total += n
	}
	return total
}
