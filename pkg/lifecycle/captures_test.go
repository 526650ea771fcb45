package lifecycle

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// capture is a pod recorded under a real kubelet, with the cause that was provoked.
type capture struct {
	file, pod, causes, fact string
	at                      time.Time
}

func captures(t testing.TB) []capture {
	table, err := os.ReadFile("testdata/captures/expected.tsv")
	if err != nil {
		t.Fatal(err)
	}
	var out []capture
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		row := strings.Split(strings.TrimSpace(line), "\t")
		when, err := time.Parse(time.RFC3339, row[6])
		if err != nil {
			t.Fatal(err)
		}
		out = append(out, capture{filepath.Join("testdata/captures", row[0]), row[1], row[3], row[5], when})
	}
	return out
}

func (c capture) load(t testing.TB) (*corev1.Pod, *Snapshot) {
	s, err := Load(LoadOptions{Paths: []string{c.file}, Warn: func(m string) { t.Error(m) }})
	if err != nil {
		t.Fatal(err)
	}
	pods := s.Pods()
	pod := pods[slices.IndexFunc(pods, func(p *corev1.Pod) bool { return p.Name == c.pod })]
	logs, _ := filepath.Glob(strings.TrimSuffix(c.file, "json") + "*.log")
	for _, file := range logs {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		s.AddLog(Log{Namespace: pod.Namespace, Pod: pod.Name, Container: strings.Split(filepath.Base(file), ".")[1],
			Previous: strings.HasSuffix(file, ".previous.log"), Text: string(text)})
	}
	return pod, s
}

func TestCaptures(t *testing.T) {
	for _, c := range captures(t) {
		t.Run(filepath.Base(c.file), func(t *testing.T) {
			pod, s := c.load(t)
			d := Diagnose(pod, s, c.at)
			expectFindings(t, d.Findings, c.causes, c.fact)
			if d.Verdict != diagnosis.Healthy && (len(d.Findings[0].Next) == 0 || len(d.Findings[0].Evidence) == 0) {
				t.Errorf("no evidence or no next command: %+v", d.Findings[0])
			}
			if got := causesOf(Diagnose(pod, s, s.Time).Findings); got != c.causes {
				t.Errorf("as of the newest time in the file: %s", got)
			}
		})
	}
}

// Less evidence may make a cause unknown. It must never make it another one.
func TestCapturesWithoutEvidence(t *testing.T) {
	for _, c := range captures(t) {
		pod, _ := c.load(t)
		got := causesOf(Diagnose(pod, nil, c.at.Add(10*time.Minute)).Findings)
		if got != c.causes && got != string(diagnosis.CauseUnknown) {
			t.Errorf("%s: %s became %s", c.file, c.causes, got)
		}
	}
}

func TestCaptureTimelinesInventNothing(t *testing.T) {
	for _, c := range captures(t) {
		pod, s := c.load(t)
		for _, evidence := range []*Snapshot{s, nil} {
			timeline := BuildTimeline(pod, evidence, c.at)
			for _, stage := range append(timeline.Stages, timeline.ToRunning, timeline.ToReady) {
				switch d := stage.Duration(); {
				case (stage.State == StageUnknown) != (stage.Seconds == nil),
					d < 0, d > c.at.Sub(pod.CreationTimestamp.Time)+15*time.Second,
					!stage.Precise && d%time.Second != 0,
					stage.Precise && evidence == nil:
					t.Errorf("%s: %+v lasts %s", c.file, stage, d)
				}
			}
		}
	}
}
