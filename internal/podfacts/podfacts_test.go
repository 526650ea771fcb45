package podfacts

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestEnded(t *testing.T) {
	for phase, want := range map[corev1.PodPhase]bool{
		"": false, corev1.PodPending: false, corev1.PodRunning: false, corev1.PodUnknown: false,
		corev1.PodSucceeded: true, corev1.PodFailed: true,
	} {
		if got := Ended(&corev1.Pod{Status: corev1.PodStatus{Phase: phase}}); got != want {
			t.Errorf("phase %q: ended is %v, want %v", phase, got, want)
		}
	}
}

func TestReadyLooksAtItsOwnConditionOnly(t *testing.T) {
	pod := &corev1.Pod{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.ContainersReady, Status: corev1.ConditionTrue}}}}
	if Ready(pod) {
		t.Error("a pod with no Ready condition is ready")
	}
	for status, want := range map[corev1.ConditionStatus]bool{corev1.ConditionTrue: true, corev1.ConditionFalse: false, corev1.ConditionUnknown: false} {
		pod.Status.Conditions = append(pod.Status.Conditions[:1], corev1.PodCondition{Type: corev1.PodReady, Status: status})
		if got := Ready(pod); got != want {
			t.Errorf("Ready=%s: ready is %v, want %v", status, got, want)
		}
	}
}

func TestEventTimesOfBothAPIs(t *testing.T) {
	first := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	last := first.Add(time.Minute)
	for name, c := range map[string]struct {
		event       corev1.Event
		first, last time.Time
	}{
		"kubelet":   {corev1.Event{FirstTimestamp: metav1.NewTime(first), LastTimestamp: metav1.NewTime(last)}, first, last},
		"scheduler": {corev1.Event{EventTime: metav1.NewMicroTime(first)}, first, first},
		"series":    {corev1.Event{EventTime: metav1.NewMicroTime(first), Series: &corev1.EventSeries{LastObservedTime: metav1.NewMicroTime(last)}}, first, last},
		"unstamped": {corev1.Event{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(first)}}, first, first},
	} {
		if gotFirst, gotLast := FirstSeen(&c.event), LastSeen(&c.event); !gotFirst.Equal(c.first) || !gotLast.Equal(c.last) {
			t.Errorf("%s: seen from %v to %v, want %v to %v", name, gotFirst, gotLast, c.first, c.last)
		}
	}
}
