package plan

import (
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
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
		"elastic":  {state: queued{admitted: true, elastic: true}, suspends: true},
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
			_, err := Suspend(s.JobSet, q, Suspension{Suspend: true, Force: force})
			expect("suspend", err, test.suspends)
			_, err = Suspend(s.JobSet, q, Suspension{Force: force})
			expect("resume", err, false)
			_, err = Scale(s, Request{Pods: new(int32(4)), Force: force}, Cluster{Queue: q})
			expect("growth", err, test.growthStops)
		}
	}
}
