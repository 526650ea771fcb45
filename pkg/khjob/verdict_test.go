package khjob

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func waiting(reason, message string) func(*record) {
	return func(r *record) {
		r.pods[0].Status = corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{{
			Name: "main", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}},
		}}}
	}
}

func TestVerdictsThatNoCaptureShows(t *testing.T) {
	pass := func(change func(*record)) record { return with(finishedV2("a", time.Minute), change) }
	for name, test := range map[string]struct {
		record record
		want   string
	}{
		"a pass whose pod was reaped":   {pass(func(r *record) { r.pods = nil }), "Passed"},
		"a pass that was then deleted":  {pass(func(r *record) { r.gone = true }), "Passed"},
		"a khcheck shares the state":    {pass(func(r *record) { r.shared = true }), "Unknown:state-shared"},
		"the state is gone":             {pass(func(r *record) { r.state = nil }), "Unknown:result-lost"},
		"OK together with errors":       {pass(func(r *record) { r.state.Spec.Errors = []string{"e"} }), "Failed:check-failed"},
		"neither OK nor errors":         {pass(func(r *record) { r.state.Spec.OK = false }), "Unknown:result-lost"},
		"an old pass and a new Running": {pass(func(r *record) { r.job.CreationTimestamp, r.job.Spec.Phase = ago(time.Second), "Running" }), "Running"},
		"an old pass and a job applied as Completed": {
			pass(func(r *record) { r.job.CreationTimestamp, r.pods = ago(time.Second), nil }), "Unknown:result-lost",
		},
		"an old pass stamped by a clock that is ahead": {
			pass(func(r *record) {
				r.job.CreationTimestamp, r.state.Spec.LastRun = ago(time.Second), new(ago(-time.Hour))
			}), "Unknown:result-lost",
		},
		"an old error and a new run": {
			with(timedOutRunV2("a", time.Minute), func(r *record) { r.job.CreationTimestamp = ago(time.Minute) }), "Running",
		},
		"a job that starts an hour after its creation": {with(runningV2("a", time.Hour), func(r *record) {
			r.state, r.pods, r.job.ManagedFields = nil, nil, []metav1.ManagedFieldsEntry{{Time: new(ago(time.Second))}}
		}), "Running"},
		"khchecks are unread, and the state was made for this job": {pass(func(r *record) { r.checksUnread = true }), "Passed"},
		"khchecks are unread, and the state may be one's": {
			pass(func(r *record) { r.checksUnread, r.state.CreationTimestamp = true, ago(day) }), "Unknown:state-shared",
		},
		"deleted mid-run":         {with(runningV2("a", time.Minute), func(r *record) { r.gone = true }), "Unknown:run-deleted"},
		"v3 without a controller": {runningV3("a", time.Hour), "Unknown:run-abandoned"},
		"v3 with a missing image": {with(runningV3("a", time.Minute), waiting("ErrImagePull", "code = NotFound")), "Errored:image-not-found"},
		"v3 with a busy registry": {with(runningV3("a", time.Minute), waiting("ErrImagePull", "429 Too Many Requests")), "Running"},
		"v3 with ok but no count": {with(runningV3("a", time.Minute), func(r *record) { r.healthCheck.Status.OK = true }), "Running"},
		"v3 with a count but not ok": {
			with(passedV3("a", time.Minute), func(r *record) { r.healthCheck.Status.OK = false }), "Unknown:result-lost",
		},
	} {
		if got := describe(judge(test.record, moment{now: testNow})); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestNoControllerIsSaidWithinAMinute(t *testing.T) {
	idle := with(runningV2("a", 45*time.Second), func(r *record) { r.job.Spec.Phase, r.state, r.pods = "", nil, nil })
	if got := describe(judge(idle, moment{now: testNow})); got != "Unknown:no-controller" {
		t.Errorf("got %s", got)
	}
}
