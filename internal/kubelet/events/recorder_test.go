package events

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestNormalEventsYieldButDoNotStarve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewRecorder(nil, nil)
		record := func(eventType string, n int) {
			for range n {
				r.Record("node", corev1.ObjectReference{}, eventType, "Reason", "")
			}
		}
		// take gives the first letters of the next four events' types, and - for a turn that is let pass.
		take := func() (order string) {
			for range 4 {
				r.Yield()
				if event, _ := r.next(true); event != nil {
					order += event.Type[:1]
				} else {
					order += "-"
				}
			}
			return order
		}
		record(corev1.EventTypeNormal, 2*backlog)
		record(corev1.EventTypeWarning, 2)
		if got := take(); got != "WW--" {
			t.Errorf("during a burst: got %s", got)
		}
		time.Sleep(longestDelay) // on a simulated clock
		record(corev1.EventTypeWarning, 9)
		if got := take(); got != "NWNW" {
			t.Errorf("once they are overdue: got %s", got)
		}
	})
}
