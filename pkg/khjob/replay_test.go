package khjob_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/internal/fixture"
)

func replay(t *testing.T, capture string, visit func(fixture.Step)) {
	fixture.Replay(t, filepath.Join("testdata", "captures", capture+".yaml"), visit)
}

// runAt is nil once the job or HealthCheck is deleted.
func runAt(step fixture.Step, later time.Duration) *khjob.CheckRun {
	runs := khjob.JudgeRuns(khjob.Records(step.Inventories), labels.Everything(), backend.Moment{Now: step.Now.Add(later)})
	if len(runs) == 0 {
		return nil
	}
	return runs[0]
}

func describe(run *khjob.CheckRun) string {
	if run == nil {
		return "gone"
	}
	if run.Verdict == khjob.Passed || !run.Verdict.Over() {
		return string(run.Verdict)
	}
	return string(run.Verdict) + ":" + string(run.Findings[0].Cause)
}

// captured holds each capture's verdicts in order, as someone who looks without a watch sees them.
var captured = map[string]string{
	"v2/pass":               "Pending Running Passed gone",
	"v2/fail":               "Pending Running Failed:check-failed gone",
	"v2/crash":              "Pending Running Errored:container-crash",
	"v2/timeout":            "Pending Running Errored:checker-never-reported",
	"v2/never-scheduled":    "Pending Running Errored:checker-not-started",
	"v2/image-pull":         "Pending Running Errored:checker-not-started",
	"v2/report-then-hang":   "Pending Running Errored:checker-never-exited",
	"v2/late-report":        "Pending Running Errored:container-crash Running",
	"v2/killed-mid-run":     "Pending Running Unknown:run-abandoned",
	"v2/sigterm-mid-run":    "Pending Running Unknown:controller-stopped",
	"v2/deleted-mid-run":    "Pending Running gone",
	"v2/created-while-down": "Pending Unknown:no-controller Running Passed",
	"v2/name-reused":        "Pending Running Failed:check-failed gone Pending Running Passed",

	"v3/pass":                  "Pending Running Passed gone",
	"v3/fail":                  "Pending Running Failed:check-failed",
	"v3/crash":                 "Pending Running Errored:container-crash",
	"v3/timeout":               "Pending Running Errored:checker-never-reported",
	"v3/never-scheduled":       "Pending Running Errored:unschedulable-node-affinity",
	"v3/pod-rejected":          "Pending Running Errored:pod-create-rejected",
	"v3/bad-timeout-neighbour": "Pending Running Passed",
	"v3/restart-mid-run":       "Pending Running Unknown:controller-stopped",
	"v3/restart-reruns":        "Pending Running Passed",
	"v3/single-run-ignored":    "Pending Running Passed",
	"v3/scheduler-asleep":      "Pending Running Passed",
	"v3/run-now":               "Pending Running Failed:check-failed Unknown:results-conflict",
}

func eachCapture(t *testing.T, test func(t *testing.T, capture string)) {
	files, err := filepath.Glob("testdata/captures/v?/*.yaml")
	fixture.Must(t, err)
	if len(files) != len(captured) {
		t.Fatalf("%d captures, but verdicts for %d", len(files), len(captured))
	}
	for capture := range captured {
		t.Run(capture, func(t *testing.T) { test(t, capture) })
	}
}

func TestVerdictAfterEveryCapturedEvent(t *testing.T) {
	eachCapture(t, func(t *testing.T, capture string) {
		var verdicts []string
		replay(t, capture, func(step fixture.Step) { verdicts = append(verdicts, describe(runAt(step, 0))) })
		if got := strings.Join(slices.Compact(verdicts), " "); got != captured[capture] {
			t.Errorf("got %s, want %s", got, captured[capture])
		}
	})
}

// Each state is also judged a day later, as if the controller had died right then.
func TestPassedNeedsAnOKReport(t *testing.T) {
	eachCapture(t, func(t *testing.T, capture string) {
		replay(t, capture, func(step fixture.Step) {
			now, later := runAt(step, 0), runAt(step, 24*time.Hour)
			if now == nil {
				return
			}
			if (now.Verdict == khjob.Passed || later.Verdict == khjob.Passed) && !step.ReportedOK {
				t.Fatalf("Passed after %s with no OK report", step.Elapsed)
			}
			if !later.Verdict.Over() {
				t.Fatalf("a run frozen after %s stays %s for ever", step.Elapsed, later.Verdict)
			}
		})
	})
}

func TestAPassNamesItsPodAndDuration(t *testing.T) {
	for capture, want := range map[string]string{
		"v2/pass":               "pass-1798195284 node-1 13s",
		"v2/created-while-down": "created-while-down-1798195804 node-1 12s",
		"v2/name-reused":        "name-reused-1798195339 node-1 7s",
	} {
		var got string
		replay(t, capture, func(step fixture.Step) {
			if run := runAt(step, 0); run != nil && run.Verdict == khjob.Passed && run.Pod != "" {
				got = run.Pod + " " + run.Node + " " + run.Duration.Duration.String()
			}
		})
		if got != want {
			t.Errorf("%s: got %q, want %q", capture, got, want)
		}
	}
}
