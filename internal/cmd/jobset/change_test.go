package jobset

import (
	"context"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func TestOnlyADeadlineInMidChangeHasAResult(t *testing.T) {
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	target, partway := model.Target{Namespace: "ns", Name: "js"}, &model.UnfinishedError{State: "saved", Err: late.Err()}

	if r := timedOutPartway(late, partway, target); r == nil || r.Outcome != follow.OutcomeTimedOut || r.Metadata.Name != "js" || r.Message != "saved" {
		t.Errorf("a deadline in mid-change: got %+v", r)
	}
	if r := timedOutPartway(late, late.Err(), target); r != nil {
		t.Errorf("a deadline before any change: got %+v", r)
	}
	if r := timedOutPartway(interrupted, partway, target); r != nil {
		t.Errorf("an interruption: got %+v", r)
	}
}
