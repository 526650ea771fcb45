package autoscale

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/capacity"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func TestOnlyPodsOfThePresentSizeAreJudged(t *testing.T) {
	pending := func(s *model.Snapshot, index int) {
		pod := jobsettest.AddPod(s, s.Jobs[0], index, 0, 0)
		turnedDown := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}
		pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{Conditions: []corev1.PodCondition{turnedDown}}
	}
	stopping := func(s *model.Snapshot, node string) {
		pod := jobsettest.AddPod(s, s.Jobs[0], 2, 0, 0)
		pod.Spec.NodeName, pod.Status, pod.DeletionTimestamp = node, corev1.PodStatus{}, new(jobsettest.Second(30))
	}
	for name, test := range map[string]struct {
		prepare func(*model.Snapshot)
		paused  bool
	}{
		"nothing else":                     {func(*model.Snapshot) {}, false},
		"the Job has its old size":         {func(s *model.Snapshot) { s.Jobs[0].Spec.Parallelism = new(int32(3)) }, true},
		"a surplus pod is left":            {func(s *model.Snapshot) { pending(s, 2) }, true},
		"one is giving up its room":        {func(s *model.Snapshot) { stopping(s, "up") }, true},
		"one hangs on a node that is gone": {func(s *model.Snapshot) { stopping(s, "gone") }, false},
	} {
		s := jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 1, 2, "")}.Running(t)
		pending(s, 1)
		test.prepare(s)
		cluster := &capacity.Cluster{Nodes: []*corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "up"}}}}
		look := LookAt(s, &s.JobSet.Spec.ReplicatedJobs[0], cluster, jobsettest.Created)
		if look.Paused != test.paused || look.Unschedulable != 1 || look.Scheduled != 1 {
			t.Errorf("%s: got %+v", name, look)
		}
	}
}
