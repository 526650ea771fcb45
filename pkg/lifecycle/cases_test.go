package lifecycle_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

// The cases were rebuilt from public reports of failures, and are model-labelled.
func TestFailuresAsTheWorldWritesThem(t *testing.T) {
	const dir = "testdata/cases"
	for _, line := range strings.Split(strings.TrimSpace(scene.ReadFile(t, filepath.Join(dir, "expected.tsv"))), "\n")[1:] {
		row := strings.Split(strings.TrimSpace(line), "\t")
		file, namespace, name, cause, fact := row[0], row[1], row[2], row[4], row[5]
		t.Run(file, func(t *testing.T) {
			now, err := time.Parse(time.RFC3339, row[3])
			if err != nil {
				t.Fatal(err)
			}
			path := filepath.Join(dir, file)
			s := scene.MustLoad(t, path)
			scene.AddLogsBeside(t, s, path, namespace, name)
			findings := findingsFor(t, s, namespace, name, now)
			t.Log(findings[0].Summary)
			scene.ExpectFindings(t, findings, cause, fact)
		})
	}
}

func findingsFor(t *testing.T, s *lifecycle.Snapshot, namespace, name string, now time.Time) []diagnosis.Finding {
	if name, ok := strings.CutPrefix(name, "deploy/"); ok {
		d, err := lifecycle.DiagnoseWorkload(evidence.Key{Kind: evidence.DeploymentKind, Namespace: namespace, Name: name}, s, now)
		if err != nil {
			t.Fatal(err)
		}
		return d.Findings
	}
	pod := evidence.Lookup[*corev1.Pod](&s.Store, evidence.PodKind, namespace, name)
	if pod == nil {
		t.Fatalf("pod %s is not in the file", name)
	}
	return lifecycle.Diagnose(pod, s, now).Findings
}
