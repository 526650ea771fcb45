package khv3

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

func TestAWatchKeepsTheFirstResultAndCountsAttempts(t *testing.T) {
	failed, passed := status{FailureCount: 1, Errors: []string{"e"}}, status{OK: true, SuccessCount: 1}
	for want, statuses := range map[backend.Verdict][]status{
		backend.Failed:  {{CurrentUUID: "1"}, failed, {OK: true, SuccessCount: 1, FailureCount: 1}},
		backend.Passed:  {{CurrentUUID: "1"}, passed, {CurrentUUID: "2", OK: true, SuccessCount: 1}},
		backend.Unknown: {{CurrentUUID: "1"}, {CurrentUUID: "2"}, passed},
	} {
		var r *record
		var seen history
		for _, s := range statuses {
			h := &healthCheck{Status: s}
			h.Spec.SingleRunOnly = true
			r, seen = newRecord(h), seen.after(h)
		}
		r.seen = seen
		if got := r.Judge(backend.Moment{}); got.Verdict != want {
			t.Errorf("%+v: got %s, want %s", statuses, got.Verdict, want)
		}
	}
}

func TestARunGetsTheShortIntervalOnlyWhereALongOneCouldStallACheck(t *testing.T) {
	installed := func(interval, timeout string) *healthCheck {
		h := &healthCheck{ObjectMeta: metav1.ObjectMeta{Name: "installed"}}
		h.Spec.RunInterval, h.Spec.Timeout = interval, timeout
		return h
	}
	overruns, punctual := installed("2m", "15m"), installed("10m", "1m")
	for name, test := range map[string]struct {
		around installedChecks
		terms  backend.Terms
		short  bool
	}{
		"beside a check that may overrun": {survey([]*healthCheck{overruns}, true), backend.Terms{}, true},
		"beside one that never does, too": {survey([]*healthCheck{overruns, punctual}, false), backend.Terms{Attended: true}, false},
		"alone and followed":              {survey(nil, true), backend.Terms{Attended: true}, true},
		"alone and left":                  {survey(nil, true), backend.Terms{}, false},
		"with other namespaces unseen":    {survey(nil, false), backend.Terms{}, true},
	} {
		plan := test.around.plan(&check.Check{Timeout: time.Minute}, test.terms)
		if repeats := plan.interval < plan.life; repeats != test.short || plan.life <= time.Minute+leastCleanUp {
			t.Errorf("%s: got %+v", name, plan)
		}
	}
}
