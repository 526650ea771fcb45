package why

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

func TestRestartLoop(t *testing.T) {
	const endless, counted = "RestartJobSetAndIgnoreMaxRestartsFailurePolicyAction", "RestartJobSetFailurePolicyAction"
	for name, test := range map[string]struct {
		reason                string
		restarts, pace, quiet int
		want                  string
	}{
		"one restart":                {endless, 1, 6, 2, "Healthy healthy false"},
		"two, with no limit":         {endless, 2, 6, 2, "Waiting restart-loop false"},
		"two of a budget":            {counted, 2, 6, 2, "Healthy healthy false"},
		"four, with no limit":        {endless, 4, 6, 5, "Failing restart-loop false"},
		"five, with no limit":        {endless, 5, 6, 5, "Failing restart-loop true"},
		"five of a budget":           {counted, 5, 6, 5, "Failing restart-loop false"},
		"an attempt that has lasted": {endless, 5, 60, 130, "Healthy healthy false"},
		"far apart":                  {endless, 5, 400, 5, "Healthy healthy false"},
		"by hand":                    {"", 5, 6, 2, "Healthy healthy false"},
		"different Jobs, each once":  {"RestartJobFailurePolicyAction", 5, 6, 2, "Healthy healthy false"},
	} {
		sc := &scene{Snapshot: jobsettest.Shape{Status: fmt.Sprint("restarts: ", test.restarts)}.Running(t)}
		for i := 1; i <= test.restarts; i++ {
			sc.event(test.reason, fmt.Sprintf("applying (first failed job: js-w-%d)", i))
			sc.events[i-1].FirstTimestamp = jobsettest.Second(i * test.pace)
		}
		sc.age = time.Duration(test.restarts*test.pace+test.quiet) * time.Second
		d := sc.diagnose()
		if got := fmt.Sprint(d.Verdict, " ", d.Findings[0].Cause, " ", d.Findings[0].Permanent); got != test.want {
			t.Errorf("%s: got %s (%s), want %s", name, got, d.Findings[0].Summary, test.want)
		}
	}
}

func TestRestartLoopWithoutEvents(t *testing.T) {
	sc := &scene{Snapshot: jobsettest.Shape{Status: `restarts: 9, conditions: [{type: RestartingJobSet, status: "False"}]`}.Running(t), age: time.Minute}
	sc.Jobs[0].CreationTimestamp = jobsettest.Second(55)
	if d := sc.diagnose(); d.Findings[0].Cause != "restart-loop" || d.Verdict != diagnosis.Failing {
		t.Errorf("got %+v", d)
	}
}

func TestFirstRankIsNotOneThatLostItsPeer(t *testing.T) {
	const lostPeer = "RuntimeError: [../gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.7]:4411"
	sc := &scene{Snapshot: jobsettest.Shape{Status: jobsettest.FailedStatus}.Running(t)}
	add := func(job, index, at int, log string) {
		pod := jobsettest.AddPod(sc.Snapshot, sc.failJob(job, 12), index, 1, at)
		sc.seen.Logs = append(sc.seen.Logs, evidence.Log{Namespace: pod.Namespace, Pod: pod.Name, PodUID: pod.UID, Container: "main", Text: log})
	}
	add(0, 0, 7, lostPeer)
	add(0, 1, 7, lostPeer)
	add(1, 2, 9, "ValueError: shard 17 is corrupt")
	f := sc.diagnose().Findings[0]
	want := "it is rank 6 of w; 2 others followed it: rank 0 of w, rank 1 of w; the log of 2 of them only reports a lost peer"
	if !strings.HasPrefix(f.Summary, "pod js-w-1-2 failed first") || !strings.Contains(fmt.Sprint(f.Evidence), want) {
		t.Errorf("got %+v", f)
	}
}

func TestRestartBlockedByAPodThatDoesNotGo(t *testing.T) {
	sc := &scene{Snapshot: jobsettest.Shape{}.Running(t), age: 5 * time.Minute}
	sc.JobSet.Status.Restarts = 1
	pod := jobsettest.AddPod(sc.Snapshot, sc.Jobs[0], 0, 0, 1)
	pod.Status, pod.Finalizers = corev1.PodStatus{Phase: corev1.PodRunning}, []string{"example.com/hold"}
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(jobsettest.Second(40)), new(int64(30))
	if f := sc.diagnose().Findings[0]; !strings.HasPrefix(f.Summary, "the restart waits for pod js-w-0-0 to go") {
		t.Errorf("got %+v", f)
	}
}

// Spot nodes come and go, and the Job makes up for it.
func TestAPreemptedPodDoesNotEndAWait(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		sc := &scene{Snapshot: jobsettest.Shape{}.Running(t), age: 12 * time.Second}
		pod := jobsettest.AddPod(sc.Snapshot, sc.Jobs[0], 0, 0, 1)
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{
			{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler},
		}}
		if deleted {
			pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(jobsettest.Second(40)), new(int64(30))
			sc.JobSet.Spec.Suspend = true
		}
		if f, final := diagnosis.FirstPermanent(sc.diagnose().Findings); final {
			t.Errorf("got %+v", f)
		}
	}
}

func TestQueuedWithoutWordFromKueue(t *testing.T) {
	sc := &scene{Snapshot: jobsettest.Shape{Spec: "suspend: true,", Meta: "labels: {kueue.x-k8s.io/queue-name: team},"}.Running(t)}
	sc.Queue = sc.JobSet.QueueState(func(metav1.Object) *kueue.State {
		return &kueue.State{Object: sc.JobSet}
	})
	if d := sc.diagnose(); d.Findings[0].Cause != "jobset-queued" || d.Verdict != diagnosis.Waiting {
		t.Errorf("got %+v", d)
	}
}

func TestSuspendedByItsOwner(t *testing.T) {
	sc := &scene{Snapshot: jobsettest.Shape{Spec: "suspend: true,"}.Running(t)}
	sc.JobSet.OwnerReferences = []metav1.OwnerReference{{APIVersion: "trainer.kubeflow.org/v1alpha1", Kind: "TrainJob", Name: "t", Controller: new(true)}}
	f := sc.diagnose().Findings[0]
	if fmt.Sprint(f.Next) != "[kubectl describe trainjob.trainer.kubeflow.org t -n ns]" || !strings.Contains(f.Summary, "TrainJob t") {
		t.Errorf("got %+v", f)
	}
}

func TestStatesWithNothingToLookInto(t *testing.T) {
	for cause, shape := range map[diagnosis.Cause]jobsettest.Shape{
		"jobset-failed":     {Status: `conditions: [{type: Failed, status: "True", reason: DeadlineExceeded, message: too late}]`},
		"jobset-deleting":   {Meta: `deletionTimestamp: "2026-01-01T12:00:00Z",`},
		"managed-elsewhere": {Spec: "managedBy: example.com/other,"},
	} {
		if d := (&scene{Snapshot: shape.Running(t)}).diagnose(); d.Findings[0].Cause != cause {
			t.Errorf("got %+v, want %s", d.Findings, cause)
		}
	}
}

func TestOnlyAResourceQuotaIsAQuota(t *testing.T) {
	const denied = `admission webhook "quota.example.com" denied the request: exceeded quota`
	sc := &scene{Snapshot: jobsettest.Shape{}.Running(t)}
	sc.Jobs[0].Status.Active, sc.Jobs[0].Status.Ready = 0, nil
	sc.event("FailedCreate", "Error creating: "+denied)
	sc.events[0].InvolvedObject.UID = sc.Jobs[0].UID
	if f := sc.diagnose().Findings[0]; f.Cause != "pod-create-rejected" {
		t.Errorf("pods: got %+v", f)
	}
	sc.Jobs = sc.Jobs[1:]
	sc.event("JobCreationFailed", `job "js-w-0" creation failed with error: `+denied)
	if f := sc.diagnose().Findings[0]; f.Cause != "create-rejected" {
		t.Errorf("Jobs: got %+v", f)
	}
}
