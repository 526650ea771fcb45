package timeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/history"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// run is a JobSet of one Job with two pods, of which only events are left.
type run struct {
	runEvidence
	jobs int
}

func newRun(t *testing.T, shape jobsettest.Shape, now int) *run {
	shape.ReplicatedJobs = jobsettest.ReplicatedJob("w", 1, 2, "")
	r := &run{runEvidence: runEvidence{Since: jobsettest.Created, Now: jobsettest.Second(now).Time}}
	r.JobSet = shape.Build(t)
	return r
}

func (r *run) event(at int, kind, name, uid, reason, message string) {
	r.Events = append(r.Events, &corev1.Event{
		Reason: reason, Message: message, FirstTimestamp: jobsettest.Second(at),
		InvolvedObject: corev1.ObjectReference{Kind: kind, Namespace: "ns", Name: name, UID: types.UID(uid)},
	})
}

func (r *run) jobSetEvent(at int, reason, message string) {
	r.event(at, "JobSet", "js", "js-uid", reason, message)
}

func (r *run) podEvent(at, index int, reason, message string) {
	name := fmt.Sprintf("js-w-0-%d-%05d", index, r.jobs)
	r.event(at, "Pod", name, name, reason, message)
}

// start makes a new Job, whose pods run on the nodes n0 and n1 two seconds later.
func (r *run) start(at int) {
	r.jobs++
	r.event(at, "Job", "js-w-0", fmt.Sprint("job", r.jobs), "SuccessfulCreate", "")
	for index := range 2 {
		r.podEvent(at, index, "Scheduled", fmt.Sprintf("Successfully assigned ns/pod to n%d", index))
		r.podEvent(at+2, index, "Started", "Started container main")
	}
}

// fail ends pod 1, upon which pod 0 is stopped.
func (r *run) fail(at int) {
	r.podEvent(at, 0, "Killing", "Stopping container main")
	r.event(at, "Job", "js-w-0", fmt.Sprint("job", r.jobs), "BackoffLimitExceeded", "")
	r.jobSetEvent(at, "RestartJobSetFailurePolicyAction", "applying (first failed job: js-w-0)")
}

func (r *run) expect(t *testing.T, want string) *Timeline {
	t.Helper()
	timeline := build(r.runEvidence)
	var got []string
	for _, span := range timeline.Spans {
		got = append(got, fmt.Sprintf("%d %s %.0f", span.Attempt, span.Phase, span.Seconds))
	}
	if diff := cmp.Diff(strings.Split(want, ", "), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	return timeline
}

func TestQueueingAndAttempts(t *testing.T) {
	r := newRun(t, jobsettest.Shape{Meta: "labels: {kueue.x-k8s.io/queue-name: team},", Status: "restarts: 2"}, 100)
	r.jobSetEvent(1, "SuspendedJobs", "")
	r.jobSetEvent(10, "ResumeJobs", "")
	r.start(10)
	r.fail(30)
	r.start(35)
	r.fail(50)
	r.start(53)
	timeline := r.expect(t, "1 Queued 10, 1 Starting 2, 1 Running 18, 1 Restarting 5, 2 Starting 2, 2 Running 13, 2 Restarting 3, 3 Starting 2, 3 Running 45")
	if *timeline.RunningShare != 0.76 {
		t.Errorf("got a share of %v", *timeline.RunningShare)
	}
	if f := timeline.Attempts[1].Failure; f.Pod != "js-w-0-1-00002" || f.Node != "n1" {
		t.Errorf("got %+v", f)
	}
	if node, attempts := history.Build(r.runEvidence.Evidence).SharedNode(); node != "n1" || len(attempts) != 2 {
		t.Errorf("got the shared node %q in attempts %v", node, attempts)
	}
}

func TestExpiredAttemptsDoNotCountAsLostTime(t *testing.T) {
	r := newRun(t, jobsettest.Shape{Status: "restarts: 4"}, 7210)
	r.start(7200)
	if timeline := r.expect(t, "0 Unknown 7200, 5 Starting 2, 5 Running 8"); *timeline.RunningShare != 0.8 || len(timeline.Missing) == 0 {
		t.Errorf("got %+v", timeline)
	}
}

func TestALostNodeEndsTheRunningTime(t *testing.T) {
	r := newRun(t, jobsettest.Shape{Status: "restarts: 1"}, 100)
	r.start(0)
	r.podEvent(20, 1, "NodeNotReady", "Node is not ready")
	r.fail(80)
	r.start(90)
	timeline := r.expect(t, "1 Starting 2, 1 Running 18, 1 Restarting 70, 2 Starting 2, 2 Running 8")
	if got := timeline.Attempts[0].Failure.Summary; !strings.Contains(got, "node n1 was lost") {
		t.Errorf("got %q", got)
	}
}

func TestTheAttemptThatFailsTheJobSetIsNotRestarting(t *testing.T) {
	const status = `restarts: 1, conditions: [{type: Failed, status: "True", reason: ReachedMaxRestarts, lastTransitionTime: %q}]`
	r := newRun(t, jobsettest.Shape{Status: fmt.Sprintf(status, text.Stamp(jobsettest.Second(80).Time))}, 100)
	r.start(0)
	r.fail(20)
	r.start(30)
	r.podEvent(50, 1, "NodeNotReady", "Node is not ready")
	r.event(80, "Job", "js-w-0", "job2", "BackoffLimitExceeded", "")
	r.expect(t, "1 Starting 2, 1 Running 18, 1 Restarting 10, 2 Starting 2, 2 Running 18, 2 Degraded 30")
}

func TestAResizeChangesWhatAllPodsAre(t *testing.T) {
	r := newRun(t, jobsettest.Shape{}, 100)
	r.start(0)
	r.podEvent(20, 2, "Started", "")
	r.podEvent(60, 2, "Killing", "Stopping container main")
	resize := func(at int, from, to int32) model.Resize {
		return model.Resize{Time: jobsettest.Second(at).Time, ReplicatedJob: "w", From: model.Size{Replicas: 1, Pods: from}, To: model.Size{Replicas: 1, Pods: to}}
	}
	r.Resizes = []model.Resize{resize(15, 2, 3), resize(60, 3, 2)}
	r.expect(t, "1 Starting 2, 1 Running 13, 1 Starting 5, 1 Running 40, 1 Running 40")
}
