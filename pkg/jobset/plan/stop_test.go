package plan

import (
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

func TestStoppingEveryPodIsRefusedWhereThatFailsAJob(t *testing.T) {
	policy := &batchv1.PodFailurePolicy{}
	decode(t, policy, `{rules: [{action: FailJob, onExitCodes: {operator: NotIn, values: [0]}}]}`)
	for name, test := range map[string]struct {
		state                 queued
		withoutKueue          bool
		suspends, growthStops bool
	}{
		"running":  {state: queued{admitted: true}, withoutKueue: true, suspends: true},
		"admitted": {state: queued{admitted: true}, suspends: true, growthStops: true},
		"gated":    {state: queued{admitted: true, elastic: true, gated: true}, suspends: true},
		"queued":   {},
	} {
		s, q := test.state.build(t)
		if test.withoutKueue {
			s.JobSet.Labels, q = nil, queueing.State{}
		}
		s.JobSet.Spec.ReplicatedJobs[0].Template.Spec.PodFailurePolicy = policy
		for _, force := range []bool{false, true} {
			expect := func(what string, err error, stopsPods bool) {
				refused := stopsPods && !force
				if (err != nil) != refused || refused && !strings.Contains(err.Error(), "may exit with 143") {
					t.Errorf("%s, %s, force %t: got %v", name, what, force, err)
				}
			}
			_, err := Suspend(s, q, Suspension{Suspend: true, Force: force})
			expect("suspend", err, test.suspends)
			_, err = Suspend(s, q, Suspension{Force: force})
			expect("resume", err, false)
			_, err = Scale(s, Request{Pods: new(int32(4)), Force: force}, Cluster{Queue: q})
			expect("growth", err, test.growthStops)
		}
	}
}

func TestAPodThatNeverRanMayGoInSpiteOfAFailJobRule(t *testing.T) {
	const rule = "podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [137]}}]},"
	const running, unschedulable, gated, undecided, missing = "running", "unschedulable", "gated", "undecided", "missing"
	for _, test := range []struct {
		pods            [4]string
		shrinks, pauses bool
	}{
		{pods: [4]string{running, running, unschedulable, gated}, shrinks: true},
		{pods: [4]string{unschedulable, unschedulable, unschedulable, unschedulable}, shrinks: true, pauses: true},
		{pods: [4]string{running, unschedulable, running, unschedulable}},
		{pods: [4]string{running, running, unschedulable, undecided}},
		{pods: [4]string{running, running, unschedulable, missing}},
	} {
		s := jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 1, 4, rule)}.Running(t)
		s.PodsKnown = true
		for index, state := range test.pods {
			if state == missing {
				continue
			}
			pod := jobsettest.AddPod(s, s.Jobs[0], index, 0, 0)
			pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{Phase: corev1.PodPending}
			switch state {
			case running:
				pod.Spec.NodeName, pod.Status.Phase = "node", corev1.PodRunning
			case unschedulable:
				pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}
			case gated:
				pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: kueue.ElasticJob}}
			}
		}
		if _, err := Scale(s, toPods(2), Cluster{}); (err == nil) != test.shrinks {
			t.Errorf("a shrink with the pods %v: got %v", test.pods, err)
		}
		if _, err := Suspend(s, queueing.State{}, Suspension{Suspend: true}); (err == nil) != test.pauses {
			t.Errorf("a suspension with the pods %v: got %v", test.pods, err)
		}
	}
}
