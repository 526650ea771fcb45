package files_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
)

// benchmarkLoad reads and diagnoses an input at two sizes. If the cost is linear, the figures for
// one pod are the same at both.
func benchmarkLoad(b *testing.B, write func(b *testing.B, path string, pods []*corev1.Pod)) {
	for _, size := range []int{500, 5000} {
		b.Run(fmt.Sprint("pods=", size), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "input")
			write(b, path, manyPods(b, size))
			before := liveHeap()
			var s *lifecycle.Snapshot
			b.ReportAllocs()
			for b.Loop() {
				var err error
				if s, err = files.Load(files.Options{Paths: []string{path}}); err != nil {
					b.Fatal(err)
				}
				if got := len(lifecycle.DiagnoseAll(s.Pods(), s)); got != size {
					b.Fatalf("read %d pods", got)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size), "µs/pod")
			b.ReportMetric((liveHeap()-before)/float64(size), "held-B/pod")
			runtime.KeepAlive(s)
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// manyPods repeats the captured pods under new names, so that every rule has its share.
func manyPods(b *testing.B, size int) []*corev1.Pod {
	var templates []*corev1.Pod
	for _, c := range scene.Captures(b, "../testdata/captures") {
		pod, _ := c.Load(b)
		pod.ManagedFields = nil
		templates = append(templates, pod)
	}
	pods := make([]*corev1.Pod, size)
	for i := range pods {
		pods[i] = (&scene.Scene{Pod: templates[i%len(templates)].DeepCopy()}).Named(fmt.Sprint("pod-", i)).Pod
	}
	return pods
}

func startedEvent(pod *corev1.Pod) *corev1.Event {
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: pod.Name + ".1", Namespace: pod.Namespace},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Reason:         "Started", Message: "Started container main", LastTimestamp: pod.CreationTimestamp,
	}
}

func writeInput(b *testing.B, path string, data []byte, err error) {
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkLoadTrace(b *testing.B) {
	benchmarkLoad(b, func(b *testing.B, path string, pods []*corev1.Pod) {
		var out bytes.Buffer
		for _, pod := range pods {
			writeRecord(b, &out, 0, "added", pod)
			writeRecord(b, &out, 1, "modified", pod)
			writeRecord(b, &out, 1, "added", startedEvent(pod))
		}
		writeInput(b, path, []byte(traceHeader+out.String()+traceEnd), nil)
	})
}

func BenchmarkLoadDump(b *testing.B) {
	benchmarkLoad(b, func(b *testing.B, path string, pods []*corev1.Pod) {
		opts := record.DumpOptions{Dir: path, Pods: pods, Recording: &lifecycle.Snapshot{}}
		for _, pod := range pods {
			opts.Recording.Put(startedEvent(pod))
			opts.Logs = append(opts.Logs, evidence.LogKey{Pod: client.RefOf(pod), Container: "main"}.Log("fatal: no database\n"))
		}
		// With its context ended, a dump sends no request and writes what it was given.
		ctx, cancel := context.WithCancel(b.Context())
		cancel()
		c, err := client.New(&rest.Config{Host: scene.ForbiddingServer(b).URL}, client.Options{})
		if err == nil {
			_, err = record.Dump(ctx, c, opts)
		}
		if err != nil {
			b.Fatal(err)
		}
	})
}

func BenchmarkLoadList(b *testing.B) {
	benchmarkLoad(b, func(b *testing.B, path string, pods []*corev1.Pod) {
		data, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": pods})
		writeInput(b, path, data, err)
	})
}

func BenchmarkLoadYAMLList(b *testing.B) {
	benchmarkLoad(b, func(b *testing.B, path string, pods []*corev1.Pod) {
		data, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": pods})
		writeInput(b, path, data, err)
	})
}

// BenchmarkLoadNamesakes reuses one name, as a StatefulSet's pod does that is made again and again.
func BenchmarkLoadNamesakes(b *testing.B) {
	benchmarkLoad(b, func(b *testing.B, path string, pods []*corev1.Pod) {
		var out bytes.Buffer
		for i, pod := range pods {
			pod.Name = "db-0"
			event := startedEvent(pod)
			event.Name = fmt.Sprint("db-0.", i)
			writeRecord(b, &out, 0, "added", event)
			writeRecord(b, &out, 1, "deleted", pod)
		}
		writeInput(b, path, []byte(traceHeader+out.String()+traceEnd), nil)
	})
}
