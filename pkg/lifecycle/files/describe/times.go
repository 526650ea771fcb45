package describe

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// earliest adds the ages of events to the times that those events cannot precede.
func (pod *described) earliest() (now time.Time) {
	atLeast := func(stamp metav1.Time, since time.Duration) {
		if stamp.Unix() > 0 {
			now = podfacts.Latest(now, stamp.Add(since))
		}
	}
	if start := pod.Status.StartTime; start != nil {
		atLeast(*start, 0)
		for _, e := range pod.events {
			if e.reason == "Scheduled" || e.fieldPath != "" || e.from == "kubelet" {
				atLeast(*start, e.first.least)
			}
		}
		if pod.overdue != nil {
			atLeast(*start, *pod.overdue)
		}
	}
	for _, c := range pod.containers() {
		var lastStart, lastEndedStart metav1.Time
		for _, run := range []*corev1.ContainerStateTerminated{c.LastTerminationState.Terminated, c.State.Terminated} {
			if run != nil {
				lastStart, lastEndedStart = run.StartedAt, run.StartedAt
				atLeast(run.FinishedAt, 0)
			}
		}
		if c.State.Running != nil {
			lastStart = c.State.Running.StartedAt
		}
		atLeast(lastStart, 0)
		// A kubelet drops events when there are many, so only a full count shows that the last is there.
		for _, e := range pod.events {
			switch {
			case e.fieldPath != c.fieldPath:
			case e.reason == "Started" && e.count == c.RestartCount+1:
				atLeast(lastStart, e.last.least)
			case e.reason == "Killing" && e.count >= c.RestartCount:
				atLeast(lastEndedStart, e.last.least)
			}
		}
	}
	return now
}

// at dates a copy of the pod. Its creation is put before all that is known of it.
func (pod *described) at(now time.Time) *corev1.Pod {
	dated := pod.DeepCopy()
	created := now
	if start := pod.Status.StartTime; start != nil {
		created = start.Time
	}
	var stopping time.Duration
	for _, e := range pod.events {
		if first := now.Add(-e.first.least); first.Before(created) {
			created = first
		}
		if e.reason == "Killing" {
			stopping = e.last.least
		}
	}
	dated.CreationTimestamp = metav1.NewTime(created)
	for i, condition := range dated.Status.Conditions {
		if condition.Type == corev1.PodScheduled && pod.Status.StartTime != nil {
			dated.Status.Conditions[i].LastTransitionTime = *pod.Status.StartTime
		}
	}
	switch {
	case pod.overdue != nil:
		dated.DeletionTimestamp = new(metav1.NewTime(now.Add(-*pod.overdue)))
	case pod.deleting:
		grace := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
		dated.DeletionTimestamp = new(metav1.NewTime(now.Add(max(grace-stopping, time.Second))))
	}
	return dated
}
