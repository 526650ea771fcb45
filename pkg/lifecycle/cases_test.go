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

// These were written from the sources of Kubernetes 1.35 and 1.36, Koordinator and Liqo, none of which was run.
func TestOutsideSystems(t *testing.T) {
	now := time.Date(2026, 12, 1, 11, 0, 2, 0, time.UTC)
	for file, want := range map[string]struct{ cause, fact string }{
		"gang-waiting":            {"waiting-for-pod-group", "PodGroup workers"},
		"koordinator-aligned":     {"reservation-unavailable", "free ports"},
		"koordinator-by-node":     {"unschedulable-resources", "room for 4 cpu (other pods"},
		"koordinator-full-stop":   {"unschedulable-resources", "room for 4 cpu"},
		"koordinator-quota":       {"quota-exceeded", "quotaName: team-a"},
		"liqo-not-offloaded":      {"not-started-by-node", `OffloadingBackOff: Reflection to cluster "remote" disabled`},
		"nominated-while-binding": {"pvc-unbound", "disk quota exceeded"},
		"restart-all-creating":    {"restarting-by-rule", "container worker, exit code In [42]"},
		"restart-all-waiting":     {"restarting-by-rule", "restart rule"},
	} {
		t.Run(file, func(t *testing.T) {
			s := scene.MustLoad(t, "testdata/outside/"+file+".yaml")
			d := lifecycle.Diagnose(s.Pods()[0], s, now)
			scene.ExpectFindings(t, d.Findings, want.cause, want.fact)
			if _, final := d.Permanent(); final || d.Verdict != diagnosis.Cause(want.cause).Verdict() {
				t.Errorf("the verdict is %s, and final is %t", d.Verdict, final)
			}
		})
	}
}

func TestPodsThatFailOnOneThingShareItAsRoot(t *testing.T) {
	for want, build := range map[string]func(*scene.Scene){
		"Node/n1: node-not-ready":                            func(s *scene.Scene) { s.Ready(2).Node.Status.Conditions[0].Status = corev1.ConditionUnknown },
		"Image/registry.example/shop/web:1: image-not-found": func(s *scene.Scene) { s.Waiting("main", "ErrImagePull", "x: not found") },
		"PersistentVolumeClaim/data: pvc-missing": func(s *scene.Scene) {
			s.Claim("data").Unscheduled(`0/1 nodes are available: persistentvolumeclaim "data" not found.`)
		},
		"Secret/db: env-source-missing": func(s *scene.Scene) { s.Waiting("main", "CreateContainerConfigError", `secret "db" not found`) },
		"ConfigMap/conf: volume-source-missing": func(s *scene.Scene) {
			s.Creating().Event(9, "FailedMount", `MountVolume.SetUp failed for volume "v" : configmap "conf" not found`)
		},
		"": func(s *scene.Scene) {
			s.Creating().Event(9, "FailedCreatePodSandBox", "write sysctl key net.x: invalid argument")
		},
	} {
		s := scene.New(t)
		build(s)
		if got := scene.RootOf(s.Diagnose().Findings); got != want {
			t.Errorf("the root is %q, want %q", got, want)
		}
	}
}
