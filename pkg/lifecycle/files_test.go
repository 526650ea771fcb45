package lifecycle

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

func mustLoad(t *testing.T, path string) *Snapshot {
	t.Helper()
	s, err := Load(LoadOptions{Paths: []string{path}})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func loadText(text string) (*Snapshot, error) {
	return Load(LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func summaries(s *Snapshot) map[string]string {
	out := map[string]string{}
	for _, d := range diagnoseAll(s.Pods(), s) {
		out[d.Metadata.Name] = causesOf(d.Findings) + ": " + d.Findings[0].Summary
	}
	return out
}

// The dump was taken under a real kubelet, of causes that the captures lack.
func TestDumpVersion1(t *testing.T) {
	got := summaries(mustLoad(t, "testdata/dump-v1"))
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
	if got := summaries(mustLoad(t, "testdata/static-pod-stopping.json"))["agent-node-1"]; !strings.HasPrefix(got, "static-pod-predecessor") {
		t.Error(got)
	}
}

// The trace was recorded under a real kubelet. Both of its pods are gone by the end.
func TestTraceVersion1(t *testing.T) {
	s := mustLoad(t, "testdata/trace-v1.jsonl")
	if got := summaries(s); !strings.HasSuffix(got["crash"], "fatal: no database") || !strings.HasPrefix(got["web"], "healthy") || len(s.Missing) > 0 {
		t.Errorf("got %q, missing %q", got, s.Missing)
	}
	want := []string{"gated 4.487s", "scheduling 9ms", "sandbox 602ms", "pull setup 0s", "init setup ~2s", "pull proxy 0s", "start proxy 203ms",
		"pull main 38ms", "start main 130ms", "ready 3.979s", "run proxy ~2m3s", "run main ~2m1s", "resize 107ms", "termination 4.253s"}
	if diff := cmp.Diff(want, outline(BuildTimeline(s.Pods()[1], s, s.Time))[:len(want)]); diff != "" {
		t.Error(diff)
	}
	runs := slices.DeleteFunc(BuildTimeline(s.Pods()[0], s, s.Time).Stages, func(s Stage) bool { return s.Name != StageRun })
	if len(runs) != 5 {
		t.Errorf("the trace saw 5 runs, and the timeline has %d", len(runs))
	}
}

func TestTraceCutAnywhereStillOpens(t *testing.T) {
	trace := readFile(t, "testdata/trace-v1.jsonl")
	for cut := strings.IndexByte(trace, '\n'); cut < len(trace)-2; cut += len(trace) / 17 {
		s, err := loadText(trace[:cut])
		if err != nil || len(s.Missing) != 1 {
			t.Fatalf("cut at %d: %v", cut, err)
		}
	}
}

func TestEncodingsGiveTheSameResult(t *testing.T) {
	for _, path := range []string{"testdata/trace-v1.jsonl", "testdata/captures/app-71.json", "testdata/dump-v1/pods/shop/zero/pod.yaml"} {
		windows := strings.ReplaceAll(strings.ReplaceAll(readFile(t, path), "\r", ""), "\n", "\r\n")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		for _, text := range []string{"\ufeff" + windows, utf16} {
			s, err := loadText(text)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(summaries(mustLoad(t, path)), summaries(s)); diff != "" {
				t.Errorf("%s: %s", path, diff)
			}
		}
	}
}

func TestClusterInfoDumpOnOneStream(t *testing.T) {
	pods, _ := json.Marshal(corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, Items: []corev1.Pod{*newScene(t).looping("Error", 1).pod}})
	s, err := loadText(string(pods) + "\n==== START logs for container main of pod shop/web ====\n{not: json\x00\nfatal: boom\n==== END logs for container main of pod shop/web ====\n" +
		`{"kind": "NodeList", "apiVersion": "v1", "items": null}`)
	if err != nil {
		t.Fatal(err)
	}
	if got := summaries(s)["web"]; !strings.HasSuffix(got, "fatal: boom") {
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
		`{"kind":"PodDumpIndex","version":1,"objects":["../other.yaml"]}`: "escapes",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, dumpIndexFile), []byte(index), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(LoadOptions{Paths: []string{dir}}); err == nil || !strings.Contains(err.Error(), want) {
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
		_, err := Load(LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text), Warn: func(m string) { warnings = append(warnings, m) }})
		if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], want) {
			t.Errorf("got %q, %v", warnings, err)
		}
	}
}

func forbiddingServer(t testing.TB) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(server.Close)
	return server
}

// A stand-in server that refuses everything leaves the dump with only what the caller holds.
func TestDumpWithoutTheCluster(t *testing.T) {
	c, err := client.New(&rest.Config{Host: forbiddingServer(t).URL}, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	pod := newScene(t).named("../../web").looping("Error", 1).pod
	pod.Namespace, pod.Spec.Containers[0].Name, pod.Status.ContainerStatuses[0].Name = "..", "/etc/x", "/etc/x"
	parent := t.TempDir()
	opts := DumpOptions{
		Dir: filepath.Join(parent, "out"), Pods: []*corev1.Pod{pod},
		Objects: []runtime.Object{&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s"}, StringData: map[string]string{"k": "hunter2"}}},
		Logs:    []Log{{Namespace: pod.Namespace, Pod: pod.Name, Container: "/etc/x", Text: "caught in time\n"}},
	}
	for range 2 { // a second dump may share the directory
		result, err := Dump(t.Context(), c, opts)
		if err != nil || !result.Missing.Forbids("nodes") {
			t.Fatalf("got %+v, %v", result, err)
		}
	}
	if got := summaries(mustLoad(t, opts.Dir))[pod.Name]; !strings.HasSuffix(got, "caught in time") {
		t.Errorf("read back as %q", got)
	}
	if entries, _ := os.ReadDir(parent); len(entries) != 1 {
		t.Errorf("the dump left its directory: %v", entries)
	}
	if _, err := os.Stat(filepath.Join(opts.Dir, "objects")); err == nil {
		t.Error("the Secret was written")
	}

	if err := os.WriteFile(filepath.Join(opts.Dir, dumpIndexFile), []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Dump(t.Context(), c, opts); err == nil || readFile(t, filepath.Join(opts.Dir, dumpIndexFile)) != "mine" {
		t.Errorf("someone else's dump.json was overwritten: %v", err)
	}
}

func FuzzReadTrace(f *testing.F) {
	lines := strings.SplitAfter(readFile(f, "testdata/trace-v1.jsonl"), "\n")
	for i := 1; i < len(lines)-1; i += 4 {
		f.Add([]byte(lines[0] + lines[i] + lines[i+1]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var s Snapshot
		if s.readTrace("trace", bytes.NewReader(data)) != nil {
			return
		}
		for _, pod := range s.Pods() {
			if d := Diagnose(pod, &s, s.Time); len(d.Findings) == 0 || d.Verdict == "" {
				t.Fatalf("got %+v", d)
			}
			for _, stage := range BuildTimeline(pod, &s, s.Time).Stages {
				if stage.Seconds != nil && *stage.Seconds < 0 {
					t.Fatalf("got %+v", stage)
				}
			}
		}
		MeasureLatency(s.Pods(), &s, s.Time, LatencyOptions{GroupBy: ByImage})
	})
}

func FuzzSchedulingRules(f *testing.F) {
	f.Add(noReservation, "0/2 reservations are available: 2 Reservation(s) Insufficient cpu.", `{"name":"r1"}`)
	f.Add("0/3 nodes are available: 1 node(s) had untolerated taint {a: b}, 2 Insufficient cpu"+preemptionTail, "", "")
	f.Fuzz(func(t *testing.T, message, event, affinity string) {
		s := newScene(t).wantingReservation(affinity, message).addYAML(reservationYAML("r1", anyOwner, "phase: Available"))
		if event != "" {
			s.event(2, "FailedScheduling-Reservation", event)
		}
		if d := s.diagnose(); d.Verdict != diagnosis.Failing || d.Findings[0].Summary == "" {
			t.Fatalf("got %+v", d)
		}
	})
}
