package scene

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
)

// Capture is a pod recorded under a real kubelet, with the cause that was provoked.
type Capture struct {
	File, pod, Causes, Fact string
	At                      time.Time
}

func Captures(t testing.TB, dir string) []Capture {
	table, err := os.ReadFile(filepath.Join(dir, "expected.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	var out []Capture
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		row := strings.Split(strings.TrimSpace(line), "\t")
		when, err := time.Parse(time.RFC3339, row[6])
		if err != nil {
			t.Fatal(err)
		}
		out = append(out, Capture{filepath.Join(dir, row[0]), row[1], row[3], row[5], when})
	}
	return out
}

func (c Capture) Load(t testing.TB) (*corev1.Pod, *lifecycle.Snapshot) {
	s, err := files.Load(files.Options{Paths: []string{c.File}, Warn: func(m string) { t.Error(m) }})
	if err != nil {
		t.Fatal(err)
	}
	pods := s.Pods()
	pod := pods[slices.IndexFunc(pods, func(p *corev1.Pod) bool { return p.Name == c.pod })]
	AddLogsBeside(t, s, c.File, pod.Namespace, pod.Name)
	return pod, s
}

// AddLogsBeside gives a pod the logs NAME.CONTAINER[.previous].log that lie beside NAME.json.
func AddLogsBeside(t testing.TB, s *lifecycle.Snapshot, path, namespace, pod string) {
	logs, _ := filepath.Glob(strings.TrimSuffix(path, "json") + "*.log")
	for _, file := range logs {
		s.AddLog(evidence.Log{
			Namespace: namespace, Pod: pod, Container: strings.Split(filepath.Base(file), ".")[1],
			Previous: strings.HasSuffix(file, ".previous.log"), Text: ReadFile(t, file),
		})
	}
}
