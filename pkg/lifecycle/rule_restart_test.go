package lifecycle

import (
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// cameBack is a ready container that has been up for age seconds, after a run of lasted seconds.
func (s *scene) cameBack(restarts int32, lasted, age float64) *scene {
	start := s.now - age
	return s.ready(start).restarted("main", restarts, run("OOMKilled", 137, start-10-lasted, start-10))
}

func TestWhyAndWaitAgreeOnAReadyPodThatHasRestarted(t *testing.T) {
	for name, c := range map[string]struct {
		restarts    int32
		lasted, age float64
		cause, fact string
	}{
		"just back from a first crash":   {1, 1, 2, "starting", "up for only 2s"},
		"one crash is soon forgiven":     {1, 60, 15, "healthy", "1 restart"},
		"two crashes are not":            {2, 60, 30, "starting", "last run: OOMKilled, exit code 137 after 60s"},
		"a fast loop":                    {7, 1, 0, "oom-killed", "7 restarts; ready again, but up for only 0s"},
		"a slow loop":                    {40, 240, 200, "oom-killed", "40 restarts"},
		"it has outlived its last run":   {40, 240, 251, "healthy", "has recovered"},
		"a long run was no part of loop": {40, 86400, 1, "healthy", "has recovered"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t).cameBack(c.restarts, c.lasted, c.age)
			expectFindings(t, s.diagnose().Findings, c.cause, c.fact)
			w := newWaitState(WaitOptions{})
			w.onPod(client.Change[corev1.Pod]{New: s.pod})
			if j := w.judge(at(s.now)); j.Met != (c.cause == "healthy") || j.hopeless {
				t.Errorf("wait: met %t, hopeless %t: %s", j.Met, j.hopeless, j.Reason)
			}
		})
	}
}

// A file that holds only the pod does not say when it was saved.
func TestRestartedPodInAFile(t *testing.T) {
	for restarts, want := range map[int32]string{1: "healthy", 7: "unknown"} {
		pod := newScene(t).cameBack(restarts, 1, 0).pod
		pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
		data, _ := json.Marshal(pod)
		s, err := loadText(string(data))
		if err != nil {
			t.Fatal(err)
		}
		expectFindings(t, Diagnose(s.Pods()[0], s, s.Time).Findings, want, "restart")
		expectFindings(t, Diagnose(s.Pods()[0], s, at(3600)).Findings, "healthy", "has recovered")
	}
}
