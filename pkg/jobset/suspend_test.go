package jobset

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

func TestSuspensionUnderKueueIsNotCalledQueued(t *testing.T) {
	d := &decision{queue: queueing.State{Managed: true, Workloads: []*kueue.Workload{{}}}}
	s := jobsettest.Shape{Meta: "labels: {" + kueue.LabelQueue + ": q},"}.Running(t)
	expect := func(outcome follow.Outcome, message string) {
		t.Helper()
		if got, progress, err := d.checkSuspended(s); got != outcome || progress.Message != message || err != nil {
			t.Errorf("got %q, %q, %v; want %q, %q", got, progress.Message, err, outcome, message)
		}
	}
	expect("", "waiting for Kueue to stop the pods")

	s.JobSet.Spec.Suspend = true
	for _, job := range s.Jobs {
		job.Spec.Suspend = new(true)
		jobsettest.End(job, batchv1.JobSuspended, "JobSuspended", 1)
	}
	s.Jobs[0].Status.Terminating = new(int32(3))
	expect("", "suspended, 3 pods stopping")

	s.Jobs[0].Status.Terminating = nil
	expect(follow.OutcomeSuspended, "suspended")
}
