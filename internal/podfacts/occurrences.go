package podfacts

import corev1 "k8s.io/api/core/v1"

// Occurrences is how often an event has happened, in either event API.
func Occurrences(e *corev1.Event) int32 {
	if e.Series != nil {
		return max(e.Series.Count, 1)
	}
	return max(e.Count, 1)
}
