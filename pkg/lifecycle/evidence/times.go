package evidence

import (
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// Span words the time between two stamps, in whole seconds.
func Span(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return "an unknown time"
	}
	return duration.HumanDuration(max(to.Truncate(time.Second).Sub(from.Truncate(time.Second)), 0))
}

// FirstSet returns the first of the times that is not zero.
func FirstSet(times ...time.Time) time.Time {
	for _, t := range times {
		if !t.IsZero() {
			return t
		}
	}
	return time.Time{}
}
