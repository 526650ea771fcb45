package lifecycle

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// outline writes "~" before a length that has only whole seconds, and "+" after one that grows.
func outline(t PodTimeline) []string {
	var out []string
	for _, s := range append(t.Stages, t.ToReady) {
		length := s.Duration().String()
		switch {
		case s.State == StageUnknown:
			length = "?"
		case s.State == StageOngoing:
			length += "+"
		case !s.Precise:
			length = "~" + length
		}
		out = append(out, strings.Join(strings.Fields(fmt.Sprint(s.Name, " ", s.Container, " ", length)), " "))
	}
	return out
}

func startedSlowly(s *scene) *scene {
	s.main().ReadinessProbe = httpProbe
	return s.initContainer("setup", false).ended("setup", run("Completed", 0, 4, 9)).ready(20).condition(corev1.PodReady, "True", 26, "", "")
}

func TestTimeline(t *testing.T) {
	for name, c := range map[string]struct {
		build func(*scene)
		want  []string
	}{
		"with events": {func(s *scene) {
			startedSlowly(s).event(1.25, "Scheduled", "").event(3.5, "Pulled/setup", "already present on machine").event(4.5, "Started/setup", "").
				event(10, "Pulling/main", "").event(19.75, "Pulled/main", "Successfully pulled").event(20.25, "Started/main", "")
		}, []string{"scheduling ~1s", "sandbox 2.25s", "pull setup 0s", "init setup ~5s", "pull main 9.75s", "start main 500ms", "ready ~6s", "run main 1m40s+", "to-ready ~26s"}},
		"events expired": {func(s *scene) { startedSlowly(s) },
			[]string{"scheduling ~1s", "sandbox ?", "pull setup ?", "init setup ~5s", "pull main ?", "start main ?", "ready ~6s", "run main 1m40s+", "to-ready ~26s"}},
		"a restart's events say nothing of the first start": {func(s *scene) {
			s.ready(100).restarted("main", 5, run("Error", 1, 50, 60)).event(99, "Pulled/main", "already present").event(100, "Started/main", "")
		}, []string{"scheduling ~1s", "sandbox ?", "pull main ?", "start main ?", "ready ?", "restart main ?", "run main ~10s", "restart main ~40s", "run main 20s+", "to-ready ?"}},
		"gated":   {func(s *scene) { s.unscheduled("").pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "g"}} }, []string{"gated 2m0s+", "to-ready 2m0s+"}},
		"pulling": {func(s *scene) { s.creating().event(3, "Pulling/main", "") }, []string{"scheduling ~1s", "sandbox ~2s", "pull main 1m57s+", "to-ready 2m0s+"}},
		"deleted while pulling": {func(s *scene) { s.creating().event(3, "Pulling/main", "").deleted(100, 30) },
			[]string{"scheduling ~1s", "sandbox ~2s", "pull main ?", "termination 20s+", "to-ready ?"}},
		"the node's clock is behind": {func(s *scene) { s.creating().event(-30, "Pulling/main", "") },
			[]string{"scheduling ~1s", "sandbox ?", "pull main 2m30s+", "to-ready 2m0s+"}},
		"resized": {func(s *scene) {
			s.ready(2).event(2, "Started/main", "").event(50, "ResizeStarted", "").event(50.5, "ResizeCompleted", "")
		},
			[]string{"scheduling ~1s", "sandbox ~1s", "start main ?", "ready ~0s", "run main 1m58s+", "resize 500ms", "to-ready ~2s"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c.build(s)
			if diff := cmp.Diff(c.want, outline(BuildTimeline(s.pod, &s.evidence, at(s.now)))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTimelineShowsTheReservation(t *testing.T) {
	s := newScene(t).ready(2)
	s.pod.Annotations = map[string]string{reservationUsedAnnotation: `{"name":"r1","uid":"u"}`}
	if got := BuildTimeline(s.pod, nil, at(9)); got.Reservation != "r1" || !strings.Contains(got.Stages[0].Detail, "reservation r1") {
		t.Errorf("got %+v", got)
	}
}

func TestLatencyPercentiles(t *testing.T) {
	var pods []*corev1.Pod
	for i := 1; i <= 200; i++ {
		s := newScene(t).named(fmt.Sprint(i)).ready(float64(i))
		s.pod.Spec.NodeName = fmt.Sprint("n", i%2)
		pods = append(pods, s.pod)
	}
	toReady := func(g PodLatency) Percentiles { return *g.Stages[len(g.Stages)-1].Percentiles }
	if got, want := toReady(MeasureLatency(pods, nil, at(300), LatencyOptions{})[0]), (Percentiles{P50: 100, P90: 180, P99: 198, Max: 200}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	groups := MeasureLatency(pods, &newScene(t).virtual().evidence, at(300), LatencyOptions{GroupBy: ByProvider})
	if len(groups) != 2 || groups[1].Metadata.Name != "mock" || groups[1].Pods != 100 || toReady(groups[1]).Max != 199 {
		t.Errorf("got %+v", groups)
	}
}

func TestSLO(t *testing.T) {
	fast := func() *scene { return newScene(t).ready(2) }
	for _, c := range []struct {
		name, slo string
		other     *scene
		want      diagnosis.Verdict
	}{
		{"met exactly", "p99=5s", newScene(t).ready(5), diagnosis.Healthy},
		{"missed", "p99=5s", newScene(t).ready(6), diagnosis.Failing},
		{"the slow pod is beyond the percentile", "p50=5s", newScene(t).ready(60), diagnosis.Healthy},
		{"a pod that is stuck counts", "p99=5s", newScene(t).creating(), diagnosis.Failing},
		{"a pod that may still make it", "p99=5m", newScene(t).creating(), diagnosis.Unknown},
		{"a pod that was rejected", "max=5m", newScene(t).failed("OutOfcpu", ""), diagnosis.Unknown},
		{"a pod that keeps crashing", "max=5m", newScene(t).looping("Error", 1), diagnosis.Unknown},
		{"a restarted pod that was ready in time anyway", "max=1m", newScene(t).ready(30).restarted("main", 1, run("Error", 1, 2, 5)), diagnosis.Healthy},
		{"a finished Job's pod", "max=5s", newScene(t).succeeded(), diagnosis.Healthy},
		{"whole seconds and a fraction", "max=2500ms", fast(), diagnosis.Unknown},
		{"a stage that no pod had", "init:p99=5s", fast(), diagnosis.Unknown},
	} {
		slo, err := ParseSLO(c.slo)
		if err != nil {
			t.Fatal(err)
		}
		got := MeasureLatency([]*corev1.Pod{fast().pod, c.other.pod}, nil, at(120), LatencyOptions{SLOs: []SLO{slo}})[0].SLOs[0]
		if got.Verdict != c.want {
			t.Errorf("%s: got %+v, want %s", c.name, got, c.want)
		}
	}
}

func TestParseSLO(t *testing.T) {
	if got, err := ParseSLO("pull:p99.9=1m30s"); err != nil || got != (SLO{StagePull, 99.9, 90 * time.Second}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, bad := range []string{"", "5s", "p99", "p99=5", "p0=1s", "p101=1s", "pNaN=1s", "99=1s", "boot:p99=1s"} {
		if _, err := ParseSLO(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
