package lifecycle

import (
	"encoding/json"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// Explaining an unscheduled pod means going through every node or pod. Thousands of pods that wait
// for the same thing must not do that thousands of times.

func remember[T any](memo *sync.Map, key string, compute func() T) T {
	if known, ok := memo.Load(key); ok {
		return known.(T)
	}
	value := compute()
	memo.Store(key, value)
	return value
}

// nodes returns all nodes by name. The slice is shared.
func (s *Snapshot) nodes() []*corev1.Node {
	return remember(&s.aboutNodes, "nodes", func() []*corev1.Node { return all[*corev1.Node](s, "Node") })
}

// placementKey is equal for pods that the same nodes suit.
func (p *subject) placementKey() string {
	key, _ := json.Marshal([]any{p.Spec.NodeSelector, p.Spec.Affinity, p.Spec.Tolerations, requestsOf(p.Pod)}) // API types always encode
	return string(key)
}
