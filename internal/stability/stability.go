// Package stability says when a ready pod has stayed up for long enough to be believed. A container
// with no readiness probe is ready from its first moment, even if it crashes in its second.
package stability

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// Rule is the meaning of --stable-for. The zero value believes every pod at once.
type Rule struct {
	// For is how long a container without a readiness probe must have run.
	For time.Duration
	// Explicit makes it a soak: every container must have run, and the pod been ready, for that long.
	Explicit bool
}

// Default is the rule unless the user gives another.
var Default = Rule{For: 5 * time.Second}

// Remaining is how much longer a ready pod has to stay so, and 0 once it has. now is on the cluster's clock.
func (r Rule) Remaining(pod *corev1.Pod, now time.Time) time.Duration {
	var since time.Time
	see := func(specs []corev1.Container, statuses []corev1.ContainerStatus) {
		for _, status := range statuses {
			probed := slices.ContainsFunc(specs, func(c corev1.Container) bool {
				return c.Name == status.Name && c.ReadinessProbe != nil
			})
			if running := status.State.Running; running != nil && (r.Explicit || !probed) {
				// The start is on the node's clock, which may be slow.
				since = podfacts.Latest(since, running.StartedAt.Time, pod.CreationTimestamp.Time,
					podfacts.Condition(pod, corev1.PodScheduled).LastTransitionTime.Time)
			}
		}
	}
	see(pod.Spec.InitContainers, pod.Status.InitContainerStatuses)
	see(pod.Spec.Containers, pod.Status.ContainerStatuses)
	if r.Explicit {
		since = podfacts.Latest(since, podfacts.Condition(pod, corev1.PodReady).LastTransitionTime.Time)
	}
	return r.After(since, now)
}

// After is how much of the period that began at a stamp is left.
func (r Rule) After(stamp, now time.Time) time.Duration {
	if r.For == 0 || stamp.IsZero() {
		return 0
	}
	// A stamp is cut to whole seconds, so the moment itself may be up to a second later.
	return max(stamp.Add(r.For+time.Second).Sub(now), 0)
}
