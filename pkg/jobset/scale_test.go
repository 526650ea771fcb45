package jobset

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
)

func TestScaleIsUnconfirmedWhenTheJobsFinishFirst(t *testing.T) {
	before := jobsettest.Shape{}.Running(t)
	p, err := plan.Scale(before, plan.Request{Pods: new(int32(6))}, plan.Cluster{Editable: true})
	if err != nil {
		t.Fatal(err)
	}
	after := jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 2, 6, ""), Status: `conditions: [{type: Completed, status: "True"}]`}.Running(t)
	check := scaledGoal(&decision{before: before, plan: p}).Check
	for _, job := range after.Jobs {
		jobsettest.Succeed(job)
	}
	if outcome, _, _ := check(after); outcome != follow.OutcomeCompleted {
		t.Errorf("Jobs that finished at the new size: got %q", outcome)
	}
	for _, job := range after.Jobs {
		job.Spec.Parallelism = new(int32(4))
	}
	if outcome, _, _ := check(after); outcome != follow.OutcomeUnconfirmed {
		t.Errorf("Jobs that finished at the old size: got %q", outcome)
	}
	if _, _, err := check(jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 2, 5, "")}.Running(t)); err == nil {
		t.Error("another's scale should end the wait with an error")
	}
}

func TestShrinkingWaitsForPodsThatOutliveTheirJob(t *testing.T) {
	before := jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 2, 1, "")}.Running(t)
	dropped := before.Jobs[1]
	done := &decision{before: before, plan: &plan.Plan{ReplicatedJob: "w", From: model.Size{Replicas: 2, Pods: 1}, To: model.Size{Replicas: 1, Pods: 1}, Stop: []string{dropped.Name}}}
	now := jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 1, 1, "")}.Running(t)
	pod := jobsettest.AddPod(now, dropped, 0, 0, 0)
	for phase, want := range map[corev1.PodPhase]follow.Outcome{corev1.PodRunning: "", corev1.PodFailed: follow.OutcomeReady} {
		pod.Status = corev1.PodStatus{Phase: phase}
		if got, progress, err := scaledGoal(done).Check(now); got != want || err != nil {
			t.Errorf("with a %s pod left: %q (%s), %v; want %q", phase, got, progress.Message, err, want)
		}
	}
}
