package stability

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRemaining(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	ago := func(seconds int) metav1.Time { return metav1.NewTime(now.Add(-time.Duration(seconds) * time.Second)) }
	soak := Rule{For: time.Minute, Explicit: true}
	for name, c := range map[string]struct {
		rule                          Rule
		probe                         *corev1.Probe
		created, started, ready, want int
	}{
		"new, with no probe":       {Default, nil, 9, 2, 2, 4},
		"old, with no probe":       {Default, nil, 9, 6, 0, 0},
		"new, with a probe":        {Default, &corev1.Probe{}, 1, 0, 0, 0},
		"on a node that is slow":   {Default, nil, 1, 30, 30, 5},
		"switched off":             {Rule{Explicit: true}, nil, 0, 0, 0, 0},
		"a soak holds for a probe": {soak, &corev1.Probe{}, 90, 30, 30, 31},
		"a soak starts again":      {soak, &corev1.Probe{}, 900, 900, 10, 51},
	} {
		running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: ago(c.started)}}
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{CreationTimestamp: ago(c.created)},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", ReadinessProbe: c.probe}}},
			Status: corev1.PodStatus{
				Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, LastTransitionTime: ago(c.ready)}},
				ContainerStatuses: []corev1.ContainerStatus{{Name: "main", State: running}},
			},
		}
		if got := c.rule.Remaining(pod, now); got != time.Duration(c.want)*time.Second {
			t.Errorf("%s: got %s, want %ds", name, got, c.want)
		}
	}
}
