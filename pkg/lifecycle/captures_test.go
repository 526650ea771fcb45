package lifecycle_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/timeline"
)

func TestCaptures(t *testing.T) {
	for _, c := range scene.Captures(t, "testdata/captures") {
		t.Run(filepath.Base(c.File), func(t *testing.T) {
			pod, s := c.Load(t)
			d := lifecycle.Diagnose(pod, s, c.At)
			scene.ExpectFindings(t, d.Findings, c.Causes, c.Fact)
			if d.Verdict != diagnosis.Healthy && (len(d.Findings[0].Next) == 0 || len(d.Findings[0].Evidence) == 0) {
				t.Errorf("no evidence or no next command: %+v", d.Findings[0])
			}
			if got := scene.CausesOf(lifecycle.Diagnose(pod, s, s.Time).Findings); got != c.Causes {
				t.Errorf("as of the newest time in the file: %s", got)
			}
		})
	}
}

// Less evidence may make a cause unknown. It must never make it another one.
func TestCapturesWithoutEvidence(t *testing.T) {
	for _, c := range scene.Captures(t, "testdata/captures") {
		pod, _ := c.Load(t)
		got := scene.CausesOf(lifecycle.Diagnose(pod, nil, c.At.Add(10*time.Minute)).Findings)
		if got != c.Causes && got != string(diagnosis.CauseUnknown) {
			t.Errorf("%s: %s became %s", c.File, c.Causes, got)
		}
	}
}

func TestCaptureTimelinesInventNothing(t *testing.T) {
	for _, c := range scene.Captures(t, "testdata/captures") {
		pod, s := c.Load(t)
		for _, evidence := range []*lifecycle.Snapshot{s, nil} {
			built := lifecycle.BuildTimeline(pod, evidence, c.At)
			for _, stage := range append(built.Stages, built.ToRunning, built.ToReady) {
				switch d := stage.Duration(); {
				case (stage.State == timeline.StageUnknown) != (stage.Seconds == nil),
					d < 0, d > c.At.Sub(pod.CreationTimestamp.Time)+15*time.Second,
					!stage.Precise && d%time.Second != 0,
					stage.Precise && evidence == nil:
					t.Errorf("%s: %+v lasts %s", c.File, stage, d)
				}
			}
		}
	}
}
