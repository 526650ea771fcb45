package jobset

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestConvergence(t *testing.T) {
	dependent := func(status string) shape {
		return shape{rjobs: rjobYAML("a", 1, 2, "") + `, {name: b, dependsOn: [{name: a, status: ` + status + `}], template: {spec: {}}}`}
	}
	dropLast := func(s *snapshot) { s.jobs = s.jobs[:len(s.jobs)-1] }
	// The pods that had to stop are gone, and the status has yet to show it.
	drained := func(s *snapshot) {
		s.podsKnown = true
		for _, job := range s.jobs {
			job.Spec.Suspend = new(true)
			end(job, batchv1.JobSuspended, "JobSuspended", 1)
			job.Status.Terminating = new(int32(4))
		}
	}
	addRunning := func(s *snapshot, index int, ready corev1.ConditionStatus) {
		s.podsKnown = true
		addPod(s, s.jobs[0], index, 0, 0).Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}}
	}
	suspended, single := shape{spec: "suspend: true,"}, shape{rjobs: rjobYAML("w", 1, 1, "")}
	tests := []struct {
		name    string
		shape   shape
		prepare func(*snapshot)
		outcome Outcome
		message string
	}{
		{"all ready", shape{}, func(*snapshot) {}, OutcomeReady, "8/8 pods ready"},
		{"a Job keeps its old size", shape{}, func(s *snapshot) {
			s.jobs[0].Spec.Parallelism, s.jobs[0].Spec.Completions = new(int32(2)), new(int32(2))
		}, "", "6/8 pods ready, 1 Job to update"},
		{"a finished Job keeps its old size", shape{}, func(s *snapshot) {
			s.jobs[0].Spec.Parallelism, s.jobs[0].Spec.Completions = new(int32(2)), new(int32(2))
			succeed(s.jobs[0])
		}, OutcomeReady, "6/6 pods ready"},
		{"the status still counts removed pods", shape{}, func(s *snapshot) { s.jobs[0].Status.Active = 6 }, "", "8/8 pods ready, 2 pods stopping"},
		{"the status still counts removed successes", shape{}, func(s *snapshot) {
			s.jobs[0].Status = batchv1.JobStatus{Active: 3, Ready: new(int32(1)), Succeeded: 3, CompletedIndexes: "0,4-5"}
		}, "", "6/8 pods ready"},
		{"a removed pod outlives the status", shape{}, func(s *snapshot) {
			addPod(s, s.jobs[0], 4, 0, 0).Status = corev1.PodStatus{Phase: corev1.PodRunning}
		}, "", "8/8 pods ready, 1 pod stopping"},
		{"earlier successes fill no place while work is left", shape{rjobs: `{name: w, template: {spec: {parallelism: 2, completions: 9}}}`}, func(s *snapshot) {
			s.jobs[0].Status = batchv1.JobStatus{Active: 2, Succeeded: 4, CompletedIndexes: "0-3"}
		}, "", "0/2 pods ready"},
		{"a Job is missing", shape{}, dropLast, "", "4/8 pods ready, 1 Job to create"},
		{"a restart has begun", shape{}, func(s *snapshot) { s.js.Status.Restarts++ }, "", "0/8 pods ready, 2 Jobs to create, 2 Jobs to remove"},
		{"held until another completes", dependent("Complete"), dropLast, OutcomeReady, "2/2 pods ready"},
		{"held until another is ready", dependent("Ready"), dropLast, "", "2/3 pods ready, 1 Job to create"},
		{"suspension has not arrived", suspended, func(*snapshot) {}, "", "suspended, 8 pods stopping, 2 Jobs to update"},
		{"the last pod is gone before the status says so", suspended, drained, OutcomeSuspended, "suspended"},
		{"only the status can be read", suspended, func(s *snapshot) { drained(s); s.podsKnown = false }, "", "suspended, 8 pods stopping"},
		{"one pod is left", suspended, func(s *snapshot) { drained(s); addRunning(s, 0, corev1.ConditionTrue) }, "", "suspended, 1 pod stopping"},
		{"the Job controller may still create pods", suspended, func(s *snapshot) { drained(s); s.jobs[0].Status = batchv1.JobStatus{} }, "", "suspended, 1 Job to update"},
		{"the Job controller has not seen the resumption", single, func(s *snapshot) {
			end(s.jobs[0], batchv1.JobSuspended, "JobSuspended", 1)
			s.jobs[0].Status.Ready = new(int32(1))
		}, "", "1/1 pods ready, 1 Job to update"},
		{"removed pods are gone before the status says so", single, func(s *snapshot) {
			s.jobs[0].Status.Terminating = new(int32(3))
			addRunning(s, 0, corev1.ConditionTrue)
		}, OutcomeReady, "1/1 pods ready"},
		{"the status counts a pod that is no longer ready", single, func(s *snapshot) { addRunning(s, 0, corev1.ConditionFalse) }, "", "0/1 pods ready"},
		{"the status has yet to count a success", single, func(s *snapshot) {
			pod := addPod(s, s.jobs[0], 0, 0, 0)
			s.podsKnown, pod.Status.Phase, pod.Finalizers = true, corev1.PodSucceeded, []string{batchv1.JobTrackingFinalizer}
		}, OutcomeReady, "1/1 pods ready"},
		{"no controller has seen it", shape{}, func(s *snapshot) { s.js.Status.ReplicatedJobs = nil }, "", "8/8 pods ready"},
	}
	for _, test := range tests {
		s := test.shape.running(t)
		test.prepare(s)
		if outcome, progress := s.settledOutcome(s.converge("")); outcome != test.outcome || progress.Message != test.message {
			t.Errorf("%s: got %q, %q; want %q, %q", test.name, outcome, progress.Message, test.outcome, test.message)
		}
	}
}

func TestScaleIsUnconfirmedWhenTheJobsFinishFirst(t *testing.T) {
	before := shape{}.running(t)
	plan, err := planScale(before, toPods(6), true)
	if err != nil {
		t.Fatal(err)
	}
	after := shape{rjobs: rjobYAML("w", 2, 6, ""), status: `conditions: [{type: Completed, status: "True"}]`}.running(t)
	check := scaledGoal(&made{before: before, plan: plan}).check
	for _, job := range after.jobs {
		succeed(job)
	}
	if outcome, _, _ := check(after); outcome != OutcomeCompleted {
		t.Errorf("Jobs that finished at the new size: got %q", outcome)
	}
	for _, job := range after.jobs {
		job.Spec.Parallelism = new(int32(4))
	}
	if outcome, _, _ := check(after); outcome != OutcomeUnconfirmed {
		t.Errorf("Jobs that finished at the old size: got %q", outcome)
	}
	if _, _, err := check(shape{rjobs: rjobYAML("w", 2, 5, "")}.running(t)); err == nil {
		t.Error("another's scale should end the wait with an error")
	}
}

func TestShrinkingWaitsForPodsThatOutliveTheirJob(t *testing.T) {
	before := shape{rjobs: rjobYAML("w", 2, 1, "")}.running(t)
	dropped := before.jobs[1]
	done := &made{before: before, plan: &Plan{ReplicatedJob: "w", From: Size{Replicas: 2, Pods: 1}, To: Size{Replicas: 1, Pods: 1}, Stop: []string{dropped.Name}}}
	now := shape{rjobs: rjobYAML("w", 1, 1, "")}.running(t)
	pod := addPod(now, dropped, 0, 0, 0)
	for phase, want := range map[corev1.PodPhase]Outcome{corev1.PodRunning: "", corev1.PodFailed: OutcomeReady} {
		pod.Status = corev1.PodStatus{Phase: phase}
		if got, progress, err := scaledGoal(done).check(now); got != want || err != nil {
			t.Errorf("with a %s pod left: %q (%s), %v; want %q", phase, got, progress.Message, err, want)
		}
	}
}
