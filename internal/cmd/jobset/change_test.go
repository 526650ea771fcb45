package jobset

import (
	"context"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
)

func TestOnlyADeadlineInMidChangeHasAResult(t *testing.T) {
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	target, partway := jobset.Target{Namespace: "ns", Name: "js"}, &jobset.UnfinishedError{State: "saved", Err: late.Err()}

	if r := timedOutPartway(late, partway, target); r == nil || r.Outcome != jobset.OutcomeTimedOut || r.Metadata.Name != "js" || r.Message != "saved" {
		t.Errorf("a deadline in mid-change: got %+v", r)
	}
	if r := timedOutPartway(late, late.Err(), target); r != nil {
		t.Errorf("a deadline before any change: got %+v", r)
	}
	if r := timedOutPartway(interrupted, partway, target); r != nil {
		t.Errorf("an interruption: got %+v", r)
	}
}
