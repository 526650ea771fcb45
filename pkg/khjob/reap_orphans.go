package khjob

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// orphans groups, by name, the states and checker pods that no khjob, khcheck or HealthCheck has.
func orphans(in inventory, selector labels.Selector) []*ReapItem {
	owned := namesOf(in.jobs).Union(namesOf(in.checks)).Union(namesOf(in.healthChecks))
	pods := in.checkerPods()
	var items []*ReapItem
	add := func(ref client.Ref, state *state, pods []*corev1.Pod) {
		selected := selector.Empty() || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) })
		if selected {
			items = append(items, &ReapItem{Ref: ref, Objects: stateAndPods(state, pods), api: in.api, state: state, pods: pods})
		}
	}
	for _, state := range in.states {
		if name := nameOf(state); !owned.Has(name) {
			add(client.RefOf(state), state, pods[name])
			delete(pods, name)
		}
	}
	for name, group := range pods {
		if !owned.Has(name) {
			add(client.Ref{Namespace: name.Namespace, Name: name.Name}, nil, group)
		}
	}
	slices.SortFunc(items, func(a, b *ReapItem) int { return strings.Compare(a.Ref.String(), b.Ref.String()) })
	return items
}

func decideOrphan(item *ReapItem, opts ReapOptions, now time.Time) (take bool, reason string) {
	var active time.Time
	limit := opts.OlderThan
	if state := item.state; state != nil {
		active = state.CreationTimestamp.Time
		if state.Spec.LastRun != nil {
			active = state.Spec.LastRun.Time
		}
		if len(state.Spec.Errors) > 0 && opts.FailedOlderThan != nil {
			limit = *opts.FailedOlderThan
		}
	}
	live := false
	for _, pod := range item.pods {
		live = live || mayStillReport(pod, time.Time{}, now)
		if podfacts.Ended(pod) {
			active = podfacts.Latest(active, endOf(pod))
		} else {
			active = podfacts.Latest(active, pod.CreationTimestamp.Time, earliest(podDeadline(pod), now))
		}
	}
	age := max(now.Sub(active), 0)

	switch {
	case !opts.Orphans:
		return false, "orphaned (see --orphans)"
	case live:
		return false, "in progress"
	case age < limit:
		return false, "finished less than " + text.Duration(limit) + " ago"
	}
	return true, fmt.Sprintf("orphaned, idle for %s", duration.HumanDuration(age))
}
