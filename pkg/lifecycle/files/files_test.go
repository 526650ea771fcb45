package files_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/timeline"
)

func loadText(text string) (*lifecycle.Snapshot, error) {
	return files.Load(files.Options{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
}

// The dump was taken under a real kubelet, of causes that the captures lack.
func TestDumpVersion1(t *testing.T) {
	got := scene.Summaries(scene.MustLoad(t, "../testdata/dump-v1"))
	for pod, want := range map[string]string{
		"affinity":  "admission-node-affinity: ",
		"crash":     "container-crash: container main exited with code 1: fatal: no database",
		"evict":     "evicted-storage-limit: ",
		"hook":      "starting: container main started 2m",
		"initfail":  "init-container-failed: init container load exited with code 2: bad input",
		"kata":      "sandbox-create-failed: ",
		"key":       `volume-source-missing: volume conf needs key "app.conf"`,
		"shell127":  "command-not-runnable: ",
		"sidecar":   "container-crash: container main exited with code 4",
		"sideprobe": "startup-probe-failed: sidecar proxy",
		"slowinit":  "init-container-running: ",
		"web":       "healthy: ",
		"zero":      "container-exits-zero: ",
	} {
		if !strings.HasPrefix(got[pod], want) {
			t.Errorf("%s: got %q, want %q", pod, got[pod], want)
		}
	}
}

// The pod's manifest had changed under a real kubelet, and its mirror pod still read 1/1 Running.
func TestStaticPodCapture(t *testing.T) {
	if got := scene.Summaries(scene.MustLoad(t, "../testdata/static-pod-stopping.json"))["agent-node-1"]; !strings.HasPrefix(got, "static-pod-predecessor") {
		t.Error(got)
	}
}

// The trace was recorded under a real kubelet. Both of its pods are gone by the end.
func TestTraceVersion1(t *testing.T) {
	s := scene.MustLoad(t, "../testdata/trace-v1.jsonl")
	if got := scene.Summaries(s); !strings.HasSuffix(got["crash"], "fatal: no database") || !strings.HasPrefix(got["web"], "healthy") || len(s.Missing) > 0 {
		t.Errorf("got %q, missing %q", got, s.Missing)
	}
	want := []string{"gated 4.487s", "scheduling 9ms", "sandbox 602ms", "pull setup 0s", "init setup ~2s", "pull proxy 0s", "start proxy 203ms",
		"pull main 38ms", "start main 130ms", "ready 3.979s", "run proxy ~2m3s", "run main ~2m1s", "resize 107ms", "termination 4.253s"}
	if diff := cmp.Diff(want, scene.Outline(lifecycle.BuildTimeline(s.Pods()[1], s, s.Time))[:len(want)]); diff != "" {
		t.Error(diff)
	}
	runs := slices.DeleteFunc(lifecycle.BuildTimeline(s.Pods()[0], s, s.Time).Stages, func(s timeline.Stage) bool { return s.Name != timeline.StageRun })
	if len(runs) != 5 {
		t.Errorf("the trace saw 5 runs, and the timeline has %d", len(runs))
	}
}

func TestTraceCutAnywhereStillOpens(t *testing.T) {
	trace := scene.ReadFile(t, "../testdata/trace-v1.jsonl")
	for cut := strings.IndexByte(trace, '\n'); cut < len(trace)-2; cut += len(trace) / 17 {
		s, err := loadText(trace[:cut])
		if err != nil || len(s.Missing) != 1 || s.Origin.Partial == "" {
			t.Fatalf("cut at %d: %v", cut, err)
		}
	}
}

func TestEncodingsGiveTheSameResult(t *testing.T) {
	for _, path := range []string{"../testdata/trace-v1.jsonl", "../testdata/captures/app-71.json", "../testdata/dump-v1/pods/shop/zero/pod.yaml"} {
		windows := strings.ReplaceAll(strings.ReplaceAll(scene.ReadFile(t, path), "\r", ""), "\n", "\r\n")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		for _, text := range []string{"\ufeff" + windows, utf16} {
			s, err := loadText(text)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(scene.Summaries(scene.MustLoad(t, path)), scene.Summaries(s)); diff != "" {
				t.Errorf("%s: %s", path, diff)
			}
		}
	}
}

func TestClusterInfoDumpOnOneStream(t *testing.T) {
	pods, _ := json.Marshal(corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, Items: []corev1.Pod{*scene.New(t).Looping("Error", 1).Pod}})
	s, err := loadText(string(pods) + "\n==== START logs for container main of pod shop/web ====\n{not: json\x00\nfatal: boom\n==== END logs for container main of pod shop/web ====\n" +
		`{"kind": "NodeList", "apiVersion": "v1", "items": null}`)
	if err != nil {
		t.Fatal(err)
	}
	if got := scene.Summaries(s)["web"]; !strings.HasSuffix(got, "fatal: boom") {
		t.Error(got)
	}
}

func TestLoadRefuses(t *testing.T) {
	const header = `{"kind":"PodTrace","version":1}` + "\n"
	for text, want := range map[string]string{
		`{"kind":"PodTrace","version":2,"time":[]}`:                      "format version 2",
		header + "{broken\n" + `{"type":"end"}`:                          "standard input:2: not a trace record",
		header + `{"type":"end",}`:                                       "standard input:2: not a trace record",
		header + `{"type":"pod","object":7}`:                             "standard input:2: not a trace record",
		"apiVersion: v2\nkind: Pod\n":                                    "apiVersion v1",
		"apiVersion: v1\nkind: Pod\nspec: {containers: {name: main}}\n":  "spec.containers",
		"apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nmetadata: {}\n": "metadata",
	} {
		if _, err := loadText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	for index, want := range map[string]string{
		`{"kind":"PodDumpIndex","version":2}`:                             "format version 2",
		`{"kind":"PodDumpIndex","version":1,"objects":["../other.yaml"]}`: "../other.yaml is not a file in it",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "dump.json"), []byte(index), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := files.Load(files.Options{Paths: []string{dir}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", index, err, want)
		}
	}
}

func TestLoadNamesWhatItIgnores(t *testing.T) {
	for text, want := range map[string]string{
		"apiVersion: v1\nkind: Pod\nstauts: {}\n": `standard input: ignoring unknown field "stauts"`,
		"apiVersion: v1\nkind: pod\n":             `standard input: ignoring unknown kind "pod"`,
	} {
		var warnings []string
		_, err := files.Load(files.Options{Paths: []string{"-"}, Stdin: strings.NewReader(text), Warn: func(m string) { warnings = append(warnings, m) }})
		if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], want) {
			t.Errorf("got %q, %v", warnings, err)
		}
	}
}

func FuzzReadTrace(f *testing.F) {
	lines := strings.SplitAfter(scene.ReadFile(f, "../testdata/trace-v1.jsonl"), "\n")
	for i := 1; i < len(lines)-1; i += 4 {
		f.Add([]byte(lines[0] + lines[i] + lines[i+1]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := loadText(string(data))
		if err != nil {
			return
		}
		for _, pod := range s.Pods() {
			if d := lifecycle.Diagnose(pod, s, s.Time); len(d.Findings) == 0 || d.Verdict == "" {
				t.Fatalf("got %+v", d)
			}
			for _, stage := range lifecycle.BuildTimeline(pod, s, s.Time).Stages {
				if stage.Seconds != nil && *stage.Seconds < 0 {
					t.Fatalf("got %+v", stage)
				}
			}
		}
		lifecycle.MeasureLatency(s.Pods(), s, s.Time, timeline.LatencyOptions{GroupBy: timeline.ByImage})
	})
}

// A file that holds only the pod does not say when it was saved.
func TestRestartedPodInAFile(t *testing.T) {
	for restarts, want := range map[int32]string{1: "unknown", 7: "unknown"} {
		pod := scene.New(t).CameBack(restarts, 1, 0).Pod
		pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
		data, _ := json.Marshal(pod)
		s, err := loadText(string(data))
		if err != nil {
			t.Fatal(err)
		}
		scene.ExpectFindings(t, lifecycle.Diagnose(s.Pods()[0], s, s.Time).Findings, want, "restart")
		scene.ExpectFindings(t, lifecycle.Diagnose(s.Pods()[0], s, scene.At(3600)).Findings, "healthy", "has recovered")
	}
}
