package capacity

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func (c *Cluster) limitByQuotas(limit *Limit, s *model.Snapshot, rjob *model.ReplicatedJob) {
	js := s.JobSet
	// What the JobSet's own pods use is counted in each quota, and is theirs to use again.
	own := slices.DeleteFunc(c.podsOf(js), podfacts.Ended)
	for _, quota := range c.Quotas {
		each := charge(quota, c.sample(js, rjob))
		for _, name := range slices.Sorted(maps.Keys(each)) {
			hard, limited := quota.Spec.Hard[name]
			if !limited || each[name] <= 0 {
				continue
			}
			used := units(name, quota.Status.Used[name])
			for _, pod := range own {
				used -= charge(quota, pod)[name]
			}
			// A quota's status trails the pods.
			used = max(used, 0)
			for _, other := range companions(s, rjob) {
				used += charge(quota, c.sample(js, other))[name] * podsNeeded(s, other, model.ConcurrentPods(&other.Template.Spec))
			}
			places := max(units(name, hard)-used, 0) / each[name]
			most := largestWhere(limit.Pods, func(n int32) bool { return podsNeeded(s, rjob, n) <= places })
			limit.lower(most, "ResourceQuota %s has room for %s of %s (by %s)", quota.Name, text.Count(places, "pod"), rjob.Name, name)
		}
	}
}

// units are millicores for a name of CPU, and whole units otherwise.
func units(name corev1.ResourceName, amount resource.Quantity) int64 {
	if slices.Contains([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceRequestsCPU, corev1.ResourceLimitsCPU}, name) {
		return amount.MilliValue()
	}
	return amount.Value()
}

// charge is what a pod counts for in a quota, under each name that a quota may use.
func charge(quota *corev1.ResourceQuota, pod *corev1.Pod) map[corev1.ResourceName]int64 {
	if !inScope(quota, pod) {
		return nil
	}
	charges := map[corev1.ResourceName]int64{corev1.ResourcePods: 1, "count/pods": 1}
	for name, amount := range podfit.Requests(pod) {
		charges["requests."+name] = units(name, amount)
		// An extended resource counts only under its prefixed name.
		if !strings.Contains(string(name), "/") {
			charges[name] = units(name, amount)
		}
	}
	for name, amount := range resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}) {
		if name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage {
			charges["limits."+name] = units(name, amount)
		}
	}
	return charges
}

func inScope(quota *corev1.ResourceQuota, pod *corev1.Pod) bool {
	requirements := slices.Clone(ptr.Deref(quota.Spec.ScopeSelector, corev1.ScopeSelector{}).MatchExpressions)
	for _, scope := range quota.Spec.Scopes {
		requirements = append(requirements,
			corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	return !slices.ContainsFunc(requirements, func(r corev1.ScopedResourceSelectorRequirement) bool { return !meets(pod, r) })
}

func meets(pod *corev1.Pod, r corev1.ScopedResourceSelectorRequirement) bool {
	requests := podfit.Requests(pod)
	bestEffort := requests.Cpu().IsZero() && requests.Memory().IsZero()
	switch r.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return pod.Spec.ActiveDeadlineSeconds != nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return pod.Spec.ActiveDeadlineSeconds == nil
	case corev1.ResourceQuotaScopeBestEffort:
		return bestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return !bestEffort
	case corev1.ResourceQuotaScopePriorityClass:
		return meetsClass(pod.Spec.PriorityClassName, r)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return pod.Spec.Affinity != nil && looksAcrossNamespaces(pod.Spec.Affinity)
	}
	return false
}

func meetsClass(class string, r corev1.ScopedResourceSelectorRequirement) bool {
	switch r.Operator {
	case corev1.ScopeSelectorOpIn:
		return slices.Contains(r.Values, class)
	case corev1.ScopeSelectorOpNotIn:
		return !slices.Contains(r.Values, class)
	case corev1.ScopeSelectorOpDoesNotExist:
		return class == ""
	}
	return class != ""
}

func looksAcrossNamespaces(affinity *corev1.Affinity) bool {
	with := ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{})
	apart := corev1.PodAffinity(ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{}))
	var terms []corev1.PodAffinityTerm
	for _, rules := range []corev1.PodAffinity{with, apart} {
		terms = append(terms, rules.RequiredDuringSchedulingIgnoredDuringExecution...)
		for _, weighted := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, weighted.PodAffinityTerm)
		}
	}
	return slices.ContainsFunc(terms, func(term corev1.PodAffinityTerm) bool {
		return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
	})
}
