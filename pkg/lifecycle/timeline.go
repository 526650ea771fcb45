package lifecycle

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/timeline"
)

// BuildTimeline lays out a pod's stages as of now. The snapshot may be nil.
func BuildTimeline(pod *corev1.Pod, s *Snapshot, now time.Time) timeline.PodTimeline {
	return timeline.Build(pod, s.Reader(now))
}

// MeasureLatency gives the percentiles of each stage for pods, by group, ordered by group name.
// The snapshot may be nil.
func MeasureLatency(pods []*corev1.Pod, s *Snapshot, now time.Time, opts timeline.LatencyOptions) []timeline.PodLatency {
	return timeline.MeasureLatency(pods, s.Reader(now).Store, now, opts)
}
