package collect

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

func encoded(t testing.TB, pod *corev1.Pod) []byte {
	data, err := pod.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// A pod that is passed over at a glance must be one in which the rules find no fault.
func TestGlanceAgreesWithTheRules(t *testing.T) {
	pods := map[string]*corev1.Pod{}
	for _, c := range scene.Captures(t, "../testdata/captures") {
		pod, _ := c.Load(t)
		pods[pod.Name] = pod
	}
	for name, spoil := range map[string]func(*scene.Scene){
		"deleted":     func(s *scene.Scene) { s.Deleted(100, 30) },
		"crash loop":  func(s *scene.Scene) { s.CameBack(7, 1, 0) },
		"stale ready": func(s *scene.Scene) { s.Looping("Error", 1) },
		"disrupted":   func(s *scene.Scene) { s.Condition(corev1.DisruptionTarget, "True", 9, "TerminationByKubelet", "") },
		"resizing":    func(s *scene.Scene) { s.Condition(corev1.PodResizePending, "True", 9, "Infeasible", "") },
		"evicted":     func(s *scene.Scene) { s.Succeeded().Pod.Status.Reason = "Evicted" },
		"stopped":     func(s *scene.Scene) { s.Succeeded().Pod.Spec.RestartPolicy = corev1.RestartPolicyAlways },
		"static":      func(s *scene.Scene) { s.Mirror("hash") },
		"changed": func(s *scene.Scene) {
			s.Pod.Generation = 2
			for i := range s.Pod.Status.Conditions {
				s.Pod.Status.Conditions[i].ObservedGeneration = 1
			}
		},
	} {
		s := scene.New(t).Ready(2)
		spoil(s)
		if _, plain := glance(encoded(t, s.Pod)); plain {
			t.Errorf("%s: passed over", name)
		}
	}
	passed := 0
	for name, pod := range pods {
		outline, plain := glance(encoded(t, pod))
		if !plain {
			continue
		}
		passed++
		d := lifecycle.Diagnose(pod, nil, time.Now())
		if d.Verdict != diagnosis.Healthy || string(outline.name) != name || string(outline.node) != pod.Spec.NodeName {
			t.Errorf("%s: passed over as %q on %q, but it is %s", name, outline.name, outline.node, d.Verdict)
		}
	}
	if passed == 0 {
		t.Error("no captured pod is plainly well")
	}
}

func FuzzGlance(f *testing.F) {
	f.Add(encoded(f, scene.New(f).Ready(2).Pod))
	f.Add(encoded(f, scene.New(f).Succeeded().Pod))
	f.Fuzz(func(t *testing.T, data []byte) {
		var pod corev1.Pod
		if _, plain := glance(data); !plain || pod.Unmarshal(data) != nil {
			return
		}
		// A server writes each field once, and so does encoding the pod again.
		if _, plain := glance(encoded(t, &pod)); plain && pod.Status.Phase != corev1.PodSucceeded && !podfacts.Ready(&pod) &&
			len(pod.Status.Conditions) < 2 {
			t.Errorf("passed over %v", &pod)
		}
	})
}
