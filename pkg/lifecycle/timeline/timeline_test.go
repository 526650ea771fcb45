package timeline_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/timeline"
)

func startedSlowly(s *scene.Scene) *scene.Scene {
	s.Main().ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz"}}}
	return s.InitContainer("setup", false).Ended("setup", scene.Run("Completed", 0, 4, 9)).Ready(20).Condition(corev1.PodReady, "True", 26, "", "")
}

func TestTimeline(t *testing.T) {
	for name, c := range map[string]struct {
		build func(*scene.Scene)
		want  []string
	}{
		"with events": {func(s *scene.Scene) {
			startedSlowly(s).Event(1.25, "Scheduled", "").Event(3.5, "Pulled/setup", "already present on machine").Event(4.5, "Started/setup", "").
				Event(10, "Pulling/main", "").Event(19.75, "Pulled/main", "Successfully pulled").Event(20.25, "Started/main", "")
		}, []string{"scheduling ~1s", "sandbox 2.25s", "pull setup 0s", "init setup ~5s", "pull main 9.75s", "start main 500ms", "ready ~6s", "run main 1m40s+", "to-ready ~26s"}},
		"events expired": {func(s *scene.Scene) { startedSlowly(s) },
			[]string{"scheduling ~1s", "sandbox ?", "pull setup ?", "init setup ~5s", "pull main ?", "start main ?", "ready ~6s", "run main 1m40s+", "to-ready ~26s"}},
		"a restart's events say nothing of the first start": {func(s *scene.Scene) {
			s.Ready(100).Restarted("main", 5, scene.Run("Error", 1, 50, 60)).Event(99, "Pulled/main", "already present").Event(100, "Started/main", "")
		}, []string{"scheduling ~1s", "sandbox ?", "pull main ?", "start main ?", "ready ?", "restart main ?", "run main ~10s", "restart main ~40s", "run main 20s+", "to-ready ?"}},
		"gated": {func(s *scene.Scene) {
			s.Unscheduled("").Pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "g"}}
		}, []string{"gated 2m0s+", "to-ready 2m0s+"}},
		"pulling": {func(s *scene.Scene) { s.Creating().Event(3, "Pulling/main", "") }, []string{"scheduling ~1s", "sandbox ~2s", "pull main 1m57s+", "to-ready 2m0s+"}},
		"deleted while pulling": {func(s *scene.Scene) { s.Creating().Event(3, "Pulling/main", "").Deleted(100, 30) },
			[]string{"scheduling ~1s", "sandbox ~2s", "pull main ?", "termination 20s+", "to-ready ?"}},
		"the node's clock is behind": {func(s *scene.Scene) { s.Creating().Event(-30, "Pulling/main", "") },
			[]string{"scheduling ~1s", "sandbox ?", "pull main 2m30s+", "to-ready 2m0s+"}},
		"resized": {func(s *scene.Scene) {
			s.Ready(2).Event(2, "Started/main", "").Event(50, "ResizeStarted", "").Event(50.5, "ResizeCompleted", "")
		},
			[]string{"scheduling ~1s", "sandbox ~1s", "start main ?", "ready ~0s", "run main 1m58s+", "resize 500ms", "to-ready ~2s"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			c.build(s)
			if diff := cmp.Diff(c.want, scene.Outline(lifecycle.BuildTimeline(s.Pod, &s.Snapshot, scene.At(s.Now)))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTimelineShowsTheReservation(t *testing.T) {
	s := scene.New(t).Ready(2)
	s.Pod.Annotations = map[string]string{evidence.ReservationUsedAnnotation: `{"name":"r1","uid":"u"}`}
	if got := lifecycle.BuildTimeline(s.Pod, nil, scene.At(9)); got.Reservation != "r1" || !strings.Contains(got.Stages[0].Detail, "reservation r1") {
		t.Errorf("got %+v", got)
	}
}

func TestLatencyPercentiles(t *testing.T) {
	var pods []*corev1.Pod
	for i := 1; i <= 200; i++ {
		s := scene.New(t).Named(fmt.Sprint(i)).Ready(float64(i))
		s.Pod.Spec.NodeName = fmt.Sprint("n", i%2)
		pods = append(pods, s.Pod)
	}
	toReady := func(g timeline.PodLatency) timeline.Percentiles { return *g.Stages[len(g.Stages)-1].Percentiles }
	if got, want := toReady(lifecycle.MeasureLatency(pods, nil, scene.At(300), timeline.LatencyOptions{})[0]), (timeline.Percentiles{P50: 100, P90: 180, P99: 198, Max: 200}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	groups := lifecycle.MeasureLatency(pods, &scene.New(t).Virtual().Snapshot, scene.At(300), timeline.LatencyOptions{GroupBy: timeline.ByProvider})
	if len(groups) != 2 || groups[1].Metadata.Name != "mock" || groups[1].Pods != 100 || toReady(groups[1]).Max != 199 {
		t.Errorf("got %+v", groups)
	}
}

func TestSLO(t *testing.T) {
	fast := func() *scene.Scene { return scene.New(t).Ready(2) }
	for _, c := range []struct {
		name, slo string
		other     *scene.Scene
		want      diagnosis.Verdict
	}{
		{"met exactly", "p99=5s", scene.New(t).Ready(5), diagnosis.Healthy},
		{"missed", "p99=5s", scene.New(t).Ready(6), diagnosis.Failing},
		{"the slow pod is beyond the percentile", "p50=5s", scene.New(t).Ready(60), diagnosis.Healthy},
		{"a pod that is stuck counts", "p99=5s", scene.New(t).Creating(), diagnosis.Failing},
		{"a pod that may still make it", "p99=5m", scene.New(t).Creating(), diagnosis.Unknown},
		{"a pod that was rejected", "max=5m", scene.New(t).Failed("OutOfcpu", ""), diagnosis.Unknown},
		{"a pod that keeps crashing", "max=5m", scene.New(t).Looping("Error", 1), diagnosis.Unknown},
		{"a restarted pod that was ready in time anyway", "max=1m", scene.New(t).Ready(30).Restarted("main", 1, scene.Run("Error", 1, 2, 5)), diagnosis.Healthy},
		{"a finished Job's pod", "max=5s", scene.New(t).Succeeded(), diagnosis.Healthy},
		{"whole seconds and a fraction", "max=2500ms", fast(), diagnosis.Unknown},
		{"a stage that no pod had", "init:p99=5s", fast(), diagnosis.Unknown},
	} {
		slo, err := timeline.ParseSLO(c.slo)
		if err != nil {
			t.Fatal(err)
		}
		got := lifecycle.MeasureLatency([]*corev1.Pod{fast().Pod, c.other.Pod}, nil, scene.At(120), timeline.LatencyOptions{SLOs: []timeline.SLO{slo}})[0].SLOs[0]
		if got.Verdict != c.want {
			t.Errorf("%s: got %+v, want %s", c.name, got, c.want)
		}
	}
}

func TestASlowNodeClockMeetsNoSLO(t *testing.T) {
	for behind, want := range map[float64]diagnosis.Verdict{1: diagnosis.Healthy, 4: diagnosis.Unknown} {
		pod := scene.New(t).Ready(2).Pod
		pod.Status.StartTime = new(scene.StampAt(-behind))
		opts := timeline.LatencyOptions{SLOs: []timeline.SLO{{Percentile: 99, Limit: 3 * time.Second}}}
		got := lifecycle.MeasureLatency([]*corev1.Pod{pod}, nil, scene.At(120), opts)[0].SLOs[0]
		if got.Verdict != want || strings.Contains(got.Summary, "4s behind") != (want == diagnosis.Unknown) {
			t.Errorf("%v s behind: got %+v", behind, got)
		}
	}
}

func TestParseSLO(t *testing.T) {
	if got, err := timeline.ParseSLO("pull:p99.9=1m30s"); err != nil || got != (timeline.SLO{timeline.StagePull, 99.9, 90 * time.Second}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, bad := range []string{"", "5s", "p99", "p99=5", "p0=1s", "p101=1s", "pNaN=1s", "99=1s", "boot:p99=1s"} {
		if _, err := timeline.ParseSLO(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
