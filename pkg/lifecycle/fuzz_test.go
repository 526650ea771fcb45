package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

// Rules take apart what runtimes, kubelets and applications say. Whatever that is, a pod that is not up is not healthy.
func FuzzMessages(f *testing.F) {
	for _, capture := range scene.Captures(f, "testdata/captures") {
		pod, s := capture.Load(f)
		for _, e := range s.EventsAbout(pod).Warnings() {
			f.Add(e.Reason, e.Message)
		}
	}
	f.Add("ErrImagePull", `failed to resolve reference "example.com/app:1": 401 Unauthorized`)
	f.Add("CreateContainerConfigError", "couldn't find key url in Secret shop/db")
	f.Add("Evicted", "The node was low on resource: memory. Container main was using 2Gi, request is 1Gi")
	f.Add("Error", "dial tcp: lookup db.shop.svc.cluster.local on 10.96.0.10:53: no such host")
	f.Fuzz(func(t *testing.T, reason, message string) {
		for _, s := range []*scene.Scene{
			scene.New(t).Waiting("main", reason, message),
			scene.New(t).Creating().Event(9, reason, message),
			scene.New(t).Running("main", 2).Event(9, reason, message),
			scene.New(t).Looping(reason, 1).Log("main", true, message).Event(9, reason, message),
			scene.New(t).Unscheduled(message).Event(9, reason, message),
			scene.New(t).Failed(reason, message),
		} {
			d := s.Diagnose()
			if d.Verdict == diagnosis.Healthy || strings.TrimSpace(d.Findings[0].Summary) == "" {
				t.Errorf("got %+v", d)
			}
			for _, stage := range lifecycle.BuildTimeline(s.Pod, &s.Snapshot, s.Snapshot.Time).Stages {
				if stage.Seconds != nil && *stage.Seconds < 0 {
					t.Errorf("got %+v", stage)
				}
			}
		}
	})
}
