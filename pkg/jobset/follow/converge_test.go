package follow

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func TestConvergence(t *testing.T) {
	dependent := func(status string) jobsettest.Shape {
		return jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("a", 1, 2, "") + `, {name: b, dependsOn: [{name: a, status: ` + status + `}], template: {spec: {}}}`}
	}
	dropLast := func(s *model.Snapshot) { s.Jobs = s.Jobs[:len(s.Jobs)-1] }
	// The pods that had to stop are gone, and the status has yet to show it.
	drained := func(s *model.Snapshot) {
		s.PodsKnown = true
		for _, job := range s.Jobs {
			job.Spec.Suspend = new(true)
			jobsettest.End(job, batchv1.JobSuspended, "JobSuspended", 1)
			job.Status.Terminating = new(int32(4))
		}
	}
	addRunning := func(s *model.Snapshot, index int, ready corev1.ConditionStatus) {
		s.PodsKnown = true
		jobsettest.AddPod(s, s.Jobs[0], index, 0, 0).Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}}
	}
	suspended, single := jobsettest.Shape{Spec: "suspend: true,"}, jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 1, 1, "")}
	tests := []struct {
		name    string
		shape   jobsettest.Shape
		prepare func(*model.Snapshot)
		outcome Outcome
		message string
	}{
		{"all ready", jobsettest.Shape{}, func(*model.Snapshot) {}, OutcomeReady, "8/8 pods ready"},
		{"a Job keeps its old size", jobsettest.Shape{}, func(s *model.Snapshot) {
			s.Jobs[0].Spec.Parallelism, s.Jobs[0].Spec.Completions = new(int32(2)), new(int32(2))
		}, "", "6/8 pods ready, 1 Job to update"},
		{"a finished Job keeps its old size", jobsettest.Shape{}, func(s *model.Snapshot) {
			s.Jobs[0].Spec.Parallelism, s.Jobs[0].Spec.Completions = new(int32(2)), new(int32(2))
			jobsettest.Succeed(s.Jobs[0])
		}, OutcomeReady, "4/6 pods ready, 2 succeeded"},
		{"the status still counts removed pods", jobsettest.Shape{}, func(s *model.Snapshot) { s.Jobs[0].Status.Active = 6 }, "", "8/8 pods ready, 2 pods stopping"},
		{"the status still counts removed successes", jobsettest.Shape{}, func(s *model.Snapshot) {
			s.Jobs[0].Status = batchv1.JobStatus{Active: 3, Ready: new(int32(1)), Succeeded: 3, CompletedIndexes: "0,4-5"}
		}, "", "5/8 pods ready, 1 succeeded"},
		{"a removed pod outlives the status", jobsettest.Shape{}, func(s *model.Snapshot) {
			jobsettest.AddPod(s, s.Jobs[0], 4, 0, 0).Status = corev1.PodStatus{Phase: corev1.PodRunning}
		}, "", "8/8 pods ready, 1 pod stopping"},
		{"earlier successes fill no place while work is left", jobsettest.Shape{ReplicatedJobs: `{name: w, template: {spec: {parallelism: 2, completions: 9}}}`}, func(s *model.Snapshot) {
			s.Jobs[0].Status = batchv1.JobStatus{Active: 2, Succeeded: 4, CompletedIndexes: "0-3"}
		}, "", "0/2 pods ready"},
		{"a Job is missing", jobsettest.Shape{}, dropLast, "", "4/8 pods ready, 1 Job to create"},
		{"a restart has begun", jobsettest.Shape{}, func(s *model.Snapshot) { s.JobSet.Status.Restarts++ }, "", "0/8 pods ready, 2 Jobs to create, 2 Jobs to remove"},
		{"held until another completes", dependent("Complete"), dropLast, OutcomeReady, "2/2 pods ready"},
		{"held until another is ready", dependent("Ready"), dropLast, "", "2/3 pods ready, 1 Job to create"},
		{"suspension has not arrived", suspended, func(*model.Snapshot) {}, "", "suspended, 8 pods stopping, 2 Jobs to update"},
		{"the last pod is gone before the status says so", suspended, drained, OutcomeSuspended, "suspended"},
		{"only the status can be read", suspended, func(s *model.Snapshot) { drained(s); s.PodsKnown = false }, "", "suspended, 8 pods stopping"},
		{"one pod is left", suspended, func(s *model.Snapshot) { drained(s); addRunning(s, 0, corev1.ConditionTrue) }, "", "suspended, 1 pod stopping"},
		{"the Job controller may still create pods", suspended, func(s *model.Snapshot) { drained(s); s.Jobs[0].Status = batchv1.JobStatus{} }, "", "suspended, 1 Job to update"},
		{"the Job controller has not seen the resumption", single, func(s *model.Snapshot) {
			jobsettest.End(s.Jobs[0], batchv1.JobSuspended, "JobSuspended", 1)
			s.Jobs[0].Status.Ready = new(int32(1))
		}, "", "1/1 pods ready, 1 Job to update"},
		{"removed pods are gone before the status says so", single, func(s *model.Snapshot) {
			s.Jobs[0].Status.Terminating = new(int32(3))
			addRunning(s, 0, corev1.ConditionTrue)
		}, OutcomeReady, "1/1 pods ready"},
		{"the status counts a pod that is no longer ready", single, func(s *model.Snapshot) { addRunning(s, 0, corev1.ConditionFalse) }, "", "0/1 pods ready"},
		{"the status has yet to count a success", single, func(s *model.Snapshot) {
			pod := jobsettest.AddPod(s, s.Jobs[0], 0, 0, 0)
			s.PodsKnown, pod.Status.Phase, pod.Finalizers = true, corev1.PodSucceeded, []string{batchv1.JobTrackingFinalizer}
		}, OutcomeReady, "1/1 pods ready"},
		{"no controller has seen it", jobsettest.Shape{}, func(s *model.Snapshot) { s.JobSet.Status.ReplicatedJobs = nil }, "", "8/8 pods ready"},
	}
	for _, test := range tests {
		s := test.shape.Running(t)
		test.prepare(s)
		if outcome, progress := ConvergedOutcome(s, s.Converge("")); outcome != test.outcome || progress.Message != test.message {
			t.Errorf("%s: got %q, %q; want %q, %q", test.name, outcome, progress.Message, test.outcome, test.message)
		}
	}
}
