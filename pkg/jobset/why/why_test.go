package why

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/history"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

type scene struct {
	*model.Snapshot
	seen   Observed
	events history.Events
	age    time.Duration
}

func (sc *scene) event(reason, message string) {
	sc.events = append(sc.events, &corev1.Event{Reason: reason, Message: message, InvolvedObject: corev1.ObjectReference{UID: sc.JobSet.UID}})
}

func (sc *scene) diagnose() *Diagnosis {
	f := &facts{Snapshot: sc.Snapshot, observed: sc.seen, events: sc.events, now: jobsettest.Created.Add(sc.age)}
	f.rebuildRun(sc.events)
	f.choosePods()
	return f.decide()
}

func (sc *scene) untouched() { sc.Jobs, sc.JobSet.Status.ReplicatedJobs = nil, nil }

func (sc *scene) failJob(index, at int) *batchv1.Job {
	jobsettest.End(sc.Jobs[index], batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded, at)
	return sc.Jobs[index]
}

// These are the cases that turn on timing, which the end-to-end tests cannot arrange.
func TestDiagnosis(t *testing.T) {
	tests := []struct {
		name    string
		shape   jobsettest.Shape
		prepare func(*scene)
		verdict diagnosis.Verdict
		// want holds the start of each finding, as "cause: summary".
		want []string
	}{
		{"the earliest pod, not the Job that the controller names", jobsettest.Shape{Status: jobsettest.FailedStatus}, func(sc *scene) {
			jobsettest.AddPod(sc.Snapshot, sc.failJob(0, 8), 0, 1, 7)
			jobsettest.AddPod(sc.Snapshot, sc.failJob(1, 9), 0, 1, 6)
			jobsettest.AddPod(sc.Snapshot, sc.Jobs[1], 3, 2, 5)
		}, diagnosis.Failing, []string{"container-crash: pod js-w-1-3 failed first"}},
		{"not a sibling that was stopped in the same second", jobsettest.Shape{Status: jobsettest.FailedStatus}, func(sc *scene) {
			jobsettest.AddPod(sc.Snapshot, sc.failJob(0, 8), 0, 143, 7).DeletionTimestamp = new(jobsettest.Second(8))
			jobsettest.AddPod(sc.Snapshot, sc.Jobs[0], 1, 143, 7)
			jobsettest.AddPod(sc.Snapshot, sc.Jobs[0], 2, 1, 7)
		}, diagnosis.Failing, []string{"container-crash: pod js-w-0-2 failed first"}},
		{"a deadline, not a crash that was retried", jobsettest.Shape{Status: jobsettest.FailedStatus}, func(sc *scene) {
			jobsettest.End(sc.Jobs[0], batchv1.JobFailed, batchv1.JobReasonDeadlineExceeded, 60)
			jobsettest.AddPod(sc.Snapshot, sc.Jobs[0], 0, 1, 2)
		}, diagnosis.Failing, []string{"deadline-exceeded: Job js-w-0 failed first"}},
		{"an earlier attempt known from its event", jobsettest.Shape{Status: jobsettest.FailedStatus + "restarts: 1"}, func(sc *scene) {
			sc.event("RestartJobSetFailurePolicyAction", "applying (first failed job: js-w-1)")
			jobsettest.AddPod(sc.Snapshot, sc.failJob(0, 8), 0, 1, 7)
		}, diagnosis.Failing, []string{"job-failed: Job js-w-1 failed and caused the first restart", "container-crash: pod js-w-0-0 failed first in attempt 2"}},
		{"an earlier attempt that a wait saw", jobsettest.Shape{Status: jobsettest.FailedStatus + "restarts: 1"}, func(sc *scene) {
			earlier := jobsettest.Shape{}.Running(t)
			job := earlier.Jobs[1]
			job.UID = "earlier"
			jobsettest.End(job, batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded, 3)
			pod := jobsettest.AddPod(earlier, job, 2, 137, 2)
			pod.Status.ContainerStatuses[0].State.Terminated.Reason = "OOMKilled"
			sc.seen = Observed{FailedJobs: []*batchv1.Job{job}, Pods: []*corev1.Pod{pod}}
			jobsettest.AddPod(sc.Snapshot, sc.failJob(0, 8), 0, 1, 7)
		}, diagnosis.Failing, []string{"oom-killed: pod js-w-1-2 failed first in attempt 1", "container-crash: pod js-w-0-0 failed first in attempt 2"}},
		{"a pod that its Job has replaced", jobsettest.Shape{}, func(sc *scene) { jobsettest.AddPod(sc.Snapshot, sc.Jobs[0], 0, 1, 2) },
			diagnosis.Healthy, []string{"healthy: the JobSet is running with 8/8 pods ready"}},
		{"a quota that stops a Job partway through its work", jobsettest.Shape{ReplicatedJobs: `{name: w, template: {spec: {parallelism: 2, completions: 9}}}`}, func(sc *scene) {
			sc.Jobs[0].Status = batchv1.JobStatus{Succeeded: 4, CompletedIndexes: "0-3"}
			sc.event("FailedCreate", `Error creating: pods "js-w-0-4" is forbidden: exceeded quota: gpus`)
			sc.events[0].InvolvedObject.UID = sc.Jobs[0].UID
		}, diagnosis.Failing, []string{"quota-exceeded: Job js-w-0 cannot create its pods"}},
		{"just created", jobsettest.Shape{}, (*scene).untouched, diagnosis.Waiting, []string{"awaiting-controller"}},
		{"never picked up", jobsettest.Shape{}, func(sc *scene) { sc.untouched(); sc.age = time.Minute }, diagnosis.Failing, []string{"no-controller"}},
		{"an old event about a Job that exists now", jobsettest.Shape{}, func(sc *scene) {
			sc.event("JobCreationFailed", `job "js-w-0" creation failed with error: jobs.batch "js-w-0" already exists`)
			sc.Jobs = sc.Jobs[:1]
		}, diagnosis.Waiting, []string{"pods-pending"}},
		{"a suspension that has just been asked for", jobsettest.Shape{Spec: "suspend: true,"}, func(*scene) {}, diagnosis.Waiting, []string{"workload-suspended"}},
		{"a suspension that nothing acts on", jobsettest.Shape{Spec: "suspend: true,"}, func(sc *scene) { sc.age = time.Minute },
			diagnosis.Failing, []string{"reconcile-stalled: the JobSet controller is down or stuck: it has not suspended Job js-w-0"}},
		{"successes that nothing acts on", jobsettest.Shape{}, func(sc *scene) {
			jobsettest.Succeed(sc.Jobs[0])
			jobsettest.Succeed(sc.Jobs[1])
			sc.age = time.Minute
		}, diagnosis.Failing, []string{"reconcile-stalled"}},
		{"Jobs out of sight", jobsettest.Shape{}, func(sc *scene) { sc.Jobs, sc.JobsUnknown = nil, true }, diagnosis.Unknown, []string{"unknown"}},
		{"a replacement whose lease is fresh", jobsettest.Shape{}, func(sc *scene) { sc.Unfinished = &model.Record{Old: sc.JobSet, RenewedAt: jobsettest.Created} },
			diagnosis.Waiting, []string{"replacement-unfinished"}},
		{"a replacement whose lease has run out", jobsettest.Shape{}, func(sc *scene) {
			sc.Unfinished, sc.age = &model.Record{Old: sc.JobSet, RenewedAt: jobsettest.Created}, time.Minute
		}, diagnosis.Failing, []string{"replacement-unfinished"}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			sc := &scene{Snapshot: test.shape.Running(t), age: 10 * time.Second}
			test.prepare(sc)
			d := sc.diagnose()
			if d.Verdict != test.verdict || len(d.Findings) != len(test.want) {
				t.Fatalf("got %s with %+v, want %s with %q", d.Verdict, d.Findings, test.verdict, test.want)
			}
			for i, f := range d.Findings {
				if got := fmt.Sprintf("%s: %s", f.Cause, f.Summary); !strings.HasPrefix(got, test.want[i]) {
					t.Errorf("got %q, want %q", got, test.want[i])
				}
			}
		})
	}
}
