package files_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/timeline"
)

var (
	traceHeader = fmt.Sprintf(`{"kind":"PodTrace","version":1,"time":%q}`+"\n", scene.At(1).Format(time.RFC3339))
	traceEnd    = fmt.Sprintf(`{"type":"end","time":%q}`+"\n", scene.At(900).Format(time.RFC3339))
)

func writeRecord(t testing.TB, out *bytes.Buffer, at float64, action string, obj evidence.Object) {
	kind := strings.ToLower(evidence.KindOf(obj).Kind)
	if kind != "pod" && kind != "event" {
		kind = "object"
	}
	record := map[string]any{"time": scene.At(at), "type": kind, "action": action, "object": obj}
	if err := json.NewEncoder(out).Encode(record); err != nil {
		t.Fatal(err)
	}
}

type step struct {
	at     float64
	action string
	scene  *scene.Scene
}

func replay(t *testing.T, steps ...step) *lifecycle.Snapshot {
	t.Helper()
	var out bytes.Buffer
	for _, s := range steps {
		writeRecord(t, &out, s.at, s.action, s.scene.Pod)
	}
	s, err := loadText(traceHeader + out.String() + traceEnd)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// The Job had a backoffLimit of 1, and its pod was ready again when the controller deleted it.
func TestAJobThatFailedUnderATrace(t *testing.T) {
	got := scene.Summaries(scene.MustLoad(t, "../testdata/failed-job-trace.jsonl"))["b1-f2rlz"]
	if !strings.HasPrefix(got, "container-crash") || !strings.HasSuffix(got, "fatal: refused") {
		t.Error(got)
	}
}

func TestWhatATraceSawDecides(t *testing.T) {
	ready := func() *scene.Scene { return scene.New(t).Ready(2) }
	back := func(reason string, code int32) *scene.Scene {
		return scene.New(t).Ready(30).Restarted("main", 1, scene.Run(reason, code, 2, 29))
	}
	stopped := func(reason string, code int32, at float64) *scene.Scene {
		return scene.New(t).Ended("main", scene.Run(reason, code, 2, at)).Failed("", "").Deleted(60, 30)
	}
	evicted := func(s *scene.Scene) *scene.Scene {
		return s.Condition(corev1.DisruptionTarget, corev1.ConditionTrue, 60, "EvictionByEvictionAPI", "Eviction API: evicting")
	}
	newImage := func(s *scene.Scene) *scene.Scene {
		s.Main().Image += "-next"
		return s
	}
	for name, test := range map[string]struct {
		want  diagnosis.Verdict
		steps []step
	}{
		"came back":          {diagnosis.Failing, []step{{2, "added", ready()}, {30, "modified", back("OOMKilled", 137)}}},
		"came back earlier":  {diagnosis.Healthy, []step{{40, "listed", back("Error", 1)}}},
		"given a new image":  {diagnosis.Healthy, []step{{2, "added", ready()}, {28, "modified", newImage(ready())}, {30, "modified", newImage(back("Error", 143))}}},
		"cleaned up":         {diagnosis.Healthy, []step{{2, "added", ready()}, {61, "deleted", stopped("Error", 143, 61)}}},
		"exits 1 on SIGTERM": {diagnosis.Healthy, []step{{2, "added", ready()}, {61, "deleted", stopped("Error", 1, 61)}}},
		"reported late":      {diagnosis.Failing, []step{{2, "added", ready()}, {61, "deleted", stopped("Error", 1, 50)}}},
		"evicted": {diagnosis.Failing, []step{
			{2, "added", ready()}, {60, "modified", evicted(ready())}, {60, "modified", evicted(ready()).Deleted(60, 30)},
			{61, "deleted", evicted(stopped("Error", 143, 61))},
		}},
	} {
		s := replay(t, test.steps...)
		if d := lifecycle.DiagnoseAll(s.Pods(), s)[0]; d.Verdict != test.want {
			t.Errorf("%s: %s, want %s: %+v", name, d.Verdict, test.want, d.Findings)
		}
	}
}

func TestAnSLOCountsThePodsThatStartedInTheTrace(t *testing.T) {
	var steps []step
	for i := range 20 {
		steps = append(steps, step{1, "listed", scene.New(t).Named(fmt.Sprint("old-", i)).Ready(1)})
	}
	check := func(want diagnosis.Verdict, pods int) {
		t.Helper()
		s := replay(t, steps...)
		opts := timeline.LatencyOptions{SLOs: []timeline.SLO{{Percentile: 90, Limit: 4 * time.Second}}}
		if got := lifecycle.MeasureLatency(s.Pods(), s, s.Time, opts)[0]; got.SLOs[0].Verdict != want || got.Pods != pods || got.Earlier != 20 {
			t.Errorf("got %+v", got)
		}
	}
	check(diagnosis.Unknown, 0)
	steps = append(steps, step{1, "added", scene.New(t).Creating()}, step{7, "modified", scene.New(t).Ready(7)})
	check(diagnosis.Failing, 1)
}

func TestATraceKeepsWorkloadsAndTheirVersions(t *testing.T) {
	job := func(name string, conditions ...batchv1.JobCondition) *batchv1.Job {
		return &batchv1.Job{
			TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Status: batchv1.JobStatus{Conditions: conditions},
		}
	}
	var out bytes.Buffer
	writeRecord(t, &out, 2, "added", job("failed"))
	writeRecord(t, &out, 3, "deleted", job("failed", batchv1.JobCondition{Type: batchv1.JobFailed, Status: corev1.ConditionTrue}))
	writeRecord(t, &out, 4, "deleted", job("cleaned-up"))
	s, err := files.Load(files.Options{Paths: []string{"-"}, Stdin: strings.NewReader(traceHeader + out.String()), Versions: true})
	if err != nil {
		t.Fatal(err)
	}
	if objects := s.Objects(); len(objects) != 1 || objects[0].GetName() != "failed" {
		t.Errorf("got %v", objects)
	}
	if versions := s.Origin.Versions(evidence.JobKind); len(versions) != 3 || !versions[1].Time.Equal(scene.At(3)) {
		t.Errorf("got %v", versions)
	}
}
