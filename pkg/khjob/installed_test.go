package khjob

import (
	"testing"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

func TestACopyWaitsForAGapBetweenTheOriginalsRuns(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	original := func(interval, dueIn time.Duration) backend.Outcome {
		due := now.Add(dueIn)
		return backend.Outcome{Interval: interval, Due: due, Started: due.Add(-interval), Finished: due.Add(time.Minute - interval)}
	}
	for name, test := range map[string]struct {
		original backend.Outcome
		want     string
	}{
		"at work":                 {backend.Outcome{Busy: true}, "is running"},
		"due later":               {original(10*time.Minute, 2*time.Minute), ""},
		"due before a copy ends":  {original(10*time.Minute, time.Minute), "is about to run"},
		"long overdue":            {original(10*time.Minute, -time.Hour), ""},
		"with no gap to wait for": {original(90*time.Second, 20*time.Second), ""},
	} {
		if got := overlap(test.original, now); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
