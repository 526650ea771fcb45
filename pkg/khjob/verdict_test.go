package khjob_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/internal/fixture"
)

const day = 24 * time.Hour

type run = fixture.Run

var ago = fixture.Ago

func judged(t *testing.T, server *fixture.Server, at backend.Moment) *khjob.CheckRun {
	t.Helper()
	at.Now = fixture.Now
	return khjob.Judge(khjob.Records(server.Collect(t))[0], at)
}

type verdictCase struct {
	run  run
	want string
}

func expectVerdicts(t *testing.T, cases map[string]verdictCase) {
	for name, test := range cases {
		if got := describe(judged(t, fixture.Serve(t, test.run), backend.Moment{})); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func waiting(reason, message string) func(*run) {
	return func(r *run) {
		r.Pods[0].Status = corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{{
			Name: "main", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}},
		}}}
	}
}

func exited(code int32, reason string, age time.Duration) func(*run) {
	return func(r *run) {
		exit := &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, FinishedAt: ago(age)}
		r.Pods[0].Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: corev1.ContainerState{Terminated: exit}}}
		r.Pods[0].Status.Phase = corev1.PodFailed
		if code == 0 {
			r.Pods[0].Status.Phase = corev1.PodSucceeded
		}
	}
}

// deleted begins the pod's deletion that long ago.
func deleted(age time.Duration) func(*run) {
	return func(r *run) {
		r.Pods[0].Status.Phase = corev1.PodRunning
		r.Pods[0].DeletionTimestamp, r.Pods[0].DeletionGracePeriodSeconds = new(ago(age-30*time.Second)), new(int64(30))
	}
}

// vanished leaves only the kubelet's event of a pod that was stopped that long ago.
func vanished(age time.Duration) func(*run) {
	return func(r *run) {
		event := &corev1.Event{ObjectMeta: fixture.New("event", "e", age).ObjectMeta, Reason: "Killing"}
		event.InvolvedObject = corev1.ObjectReference{Namespace: "ns", Name: r.Pods[0].Name, FieldPath: "spec.containers{main}"}
		r.Pods, r.Events = nil, []*corev1.Event{event}
	}
}

func TestVerdictsOnV2ThatNoCaptureShows(t *testing.T) {
	pass := func(change func(*run)) run { return fixture.FinishedV2("a", time.Minute).With(change) }
	gaveUp := func(message string) run {
		return fixture.TimedOutV2("a", time.Minute).With(func(r *run) { r.State.Spec.Errors = []string{"Job execution error: " + message} })
	}
	expectVerdicts(t, map[string]verdictCase{
		"a pass whose pod was reaped":   {pass(func(r *run) { r.Pods = nil }), "Passed"},
		"a khcheck shares the state":    {pass(func(r *run) { r.Check = fixture.New("check", "a", day) }), "Unknown:state-shared"},
		"the state is gone":             {pass(func(r *run) { r.State = nil }), "Unknown:result-lost"},
		"OK together with errors":       {pass(func(r *run) { r.State.Spec.Errors = []string{"e"} }), "Failed:check-failed"},
		"neither OK nor errors":         {pass(func(r *run) { r.State.Spec.OK = false }), "Unknown:result-lost"},
		"an OK after another report":    {pass(func(r *run) { r.State.Generation = 5 }), "Unknown:results-conflict"},
		"an OK from a pod on its way":   {pass(deleted(70 * time.Second)), "Errored:checker-deleted"},
		"an OK from a pod that is gone": {pass(vanished(70 * time.Second)), "Errored:checker-deleted"},
		"an old pass and a new Running": {pass(func(r *run) { r.Job.CreationTimestamp, r.Job.Spec.Phase = ago(time.Second), "Running" }), "Running"},
		"an old pass and a job applied as Completed": {
			pass(func(r *run) { r.Job.CreationTimestamp, r.Pods = ago(time.Second), nil }), "Unknown:result-lost",
		},
		"an old pass stamped by a clock that is ahead": {
			pass(func(r *run) { r.Job.CreationTimestamp, r.State.Spec.LastRun = ago(time.Second), new(ago(-time.Hour)) }), "Unknown:result-lost",
		},
		"an old error and a new run": {
			fixture.TimedOutV2("a", time.Minute).With(func(r *run) { r.Job.CreationTimestamp = ago(time.Minute) }), "Running",
		},
		"a job that starts an hour after its creation": {fixture.RunningV2("a", time.Hour).With(func(r *run) {
			r.State, r.Pods, r.Job.ManagedFields = nil, nil, []metav1.ManagedFieldsEntry{{Time: new(ago(time.Second))}}
		}), "Running"},
		"no controller": {
			fixture.RunningV2("a", 45*time.Second).With(func(r *run) { r.Job.Spec.Phase, r.State, r.Pods = "", nil, nil }), "Unknown:no-controller",
		},
		"a timeout with no unit": {gaveUp("ns/a: failed to see pod cleanup within timeout"), "Errored:bad-timeout"},
		"another error":          {gaveUp("no containers found in checks PodSpec"), "Errored:execution-error"},
	})
}

func TestUnreadKhchecksCastDoubtOnlyOnAnOlderState(t *testing.T) {
	for age, want := range map[time.Duration]string{2 * time.Minute: "Passed", day: "Unknown:state-shared"} {
		server := fixture.Serve(t, fixture.FinishedV2("a", time.Minute).With(func(r *run) { r.State.CreationTimestamp = ago(age) }))
		server.Forbidden = "khchecks"
		if got := describe(judged(t, server, backend.Moment{})); got != want {
			t.Errorf("a state made %s ago: got %s, want %s", age, got, want)
		}
	}
}

func TestVerdictsOnV3ThatNoCaptureShows(t *testing.T) {
	pass := func(change func(*run)) run { return fixture.PassedV3("a", time.Minute).With(change) }
	running := func(change func(*run)) run { return fixture.RunningV3("a", time.Minute).With(change) }
	expectVerdicts(t, map[string]verdictCase{
		"without a controller":           {fixture.RunningV3("a", time.Hour), "Unknown:run-abandoned"},
		"a missing image":                {running(waiting("ErrImagePull", "code = NotFound")), "Errored:image-not-found"},
		"a busy registry":                {running(waiting("ErrImagePull", "429 Too Many Requests")), "Running"},
		"ok but no count":                {running(func(r *run) { r.HealthCheck.Status.OK = true }), "Running"},
		"a count but not ok":             {pass(func(r *run) { r.HealthCheck.Status.OK = false }), "Unknown:result-lost"},
		"deleted with no report":         {running(deleted(time.Second)), "Errored:checker-deleted"},
		"an OK from a pod on its way":    {pass(deleted(time.Minute)), "Errored:checker-deleted"},
		"an OK from a pod that is gone":  {pass(vanished(61 * time.Second)), "Errored:checker-deleted"},
		"a pod deleted after its report": {pass(deleted(59 * time.Second)), "Passed"},
		"a pod gone after its report":    {pass(vanished(time.Second)), "Passed"},
		"an OK from a pod that its kubelet evicted": {pass(func(r *run) {
			r.Pods[0].Spec.TerminationGracePeriodSeconds = new(int64(30))
			r.Pods[0].Status.Conditions = []corev1.PodCondition{{
				Type: corev1.DisruptionTarget, Status: "True", Reason: corev1.PodReasonTerminationByKubelet, LastTransitionTime: ago(55 * time.Second),
			}}
		}), "Errored:checker-deleted"},
		"a timeout recorded an hour late": {fixture.RunningV3("a", time.Hour).With(func(r *run) {
			message := "check run a1 timed out after 10m0s (started at " + ago(time.Hour).Format(time.RFC3339) + ")"
			r.HealthCheck.Status = fixture.Status{Errors: []string{message}, FailureCount: 1, LastFailureUnix: fixture.Now.Unix()}
		}), "Unknown:controller-stopped"},
	})
}

func TestASilentCheckerIsBlamedOnlyBesideALiveController(t *testing.T) {
	for _, running := range []func(string, time.Duration) run{fixture.RunningV2, fixture.RunningV3} {
		for _, test := range []struct {
			exit func(*run)
			at   backend.Moment
			want string
		}{
			{exited(0, "Completed", time.Minute), backend.Moment{}, "Running"},
			{exited(1, "Error", time.Minute), backend.Moment{}, "Running"},
			{exited(0, "Completed", time.Minute), backend.Moment{Answered: fixture.Now}, "Errored:checker-never-reported"},
			{exited(1, "Error", time.Minute), backend.Moment{Answered: fixture.Now}, "Errored:container-crash"},
			{exited(1, "Error", time.Minute), backend.Moment{Answered: ago(90 * time.Second).Time}, "Running"},
			{exited(1, "Error", time.Minute), backend.Moment{Ignored: fixture.Now}, "Unknown:controller-stopped"},
			{exited(137, "OOMKilled", time.Minute), backend.Moment{}, "Errored:oom-killed"},
		} {
			got := judged(t, fixture.Serve(t, running("a", 2*time.Minute).With(test.exit)), test.at)
			if describe(got) != test.want {
				t.Errorf("%s at %+v: got %s, want %s", got.API, test.at, describe(got), test.want)
			}
		}
	}
}

func TestAnInstalledCheckPassesOnlyWithAFreshReport(t *testing.T) {
	installed := fixture.Installed
	expectVerdicts(t, map[string]verdictCase{
		"v2, fresh":             {fixture.FinishedV2("a", 4*time.Minute).With(installed), "Passed"},
		"v2, failing":           {fixture.FinishedV2("a", time.Minute, "e").With(installed), "Failed:check-failed"},
		"v2, stale":             {fixture.FinishedV2("a", 17*time.Minute).With(installed), "Unknown:result-stale"},
		"v2, the initial OK":    {fixture.RunningV2("a", time.Minute).With(installed), "Running"},
		"v2, an old initial OK": {fixture.RunningV2("a", day).With(installed), "Unknown:run-abandoned"},
		"v2, never run":         {fixture.RunningV2("a", day).With(installed).With(func(r *run) { r.State, r.Pods = nil, nil }), "Unknown:no-controller"},
		"v2, the OK of a shutdown": {
			fixture.FinishedV2("a", 12*time.Minute).With(installed).With(func(r *run) { r.State.Spec.Node = "" }), "Unknown:controller-stopped",
		},
		"v3, fresh": {fixture.PassedV3("a", 4*time.Minute).With(installed), "Passed"},
		"v3, stale": {fixture.PassedV3("a", 6*day).With(installed), "Unknown:result-stale"},
		"v3, after earlier failures": {
			fixture.PassedV3("a", time.Minute).With(installed).With(func(r *run) { r.HealthCheck.Status.FailureCount = 9 }), "Passed",
		},
	})
	often := fixture.PassedV3("a", 4*time.Minute).With(installed).With(func(r *run) { r.HealthCheck.Status.SuccessCount = 99 })
	if got := judged(t, fixture.Serve(t, often), backend.Moment{}); got.Age.Duration != 4*time.Minute || got.Duration.Duration != time.Minute {
		t.Errorf("the result is %s old and took %s", got.Age, got.Duration)
	}
}

func TestADeletedRunKeepsOnlyAResultThatItHad(t *testing.T) {
	for want, r := range map[string]run{"Passed": fixture.FinishedV2("a", time.Minute), "Unknown:run-deleted": fixture.RunningV2("a", time.Minute)} {
		record := khjob.Records(fixture.Serve(t, r).Collect(t))[0]
		record.Base().Gone = true
		if got := describe(khjob.Judge(record, backend.Moment{Now: fixture.Now})); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnUnfinishedRunSaysSo(t *testing.T) {
	if got := judged(t, fixture.Serve(t, fixture.RunningV2("a", time.Second)), backend.Moment{}); got.Findings[0].Cause != "check-in-progress" {
		t.Errorf("got %+v", got.Findings)
	}
}

func TestAControllerThatStartsOtherRunsIsNotAbsent(t *testing.T) {
	idle := fixture.RunningV3("a", time.Minute).With(func(r *run) { r.HealthCheck.Status, r.Pods = fixture.Status{}, nil })
	if got := describe(judged(t, fixture.Serve(t, idle), backend.Moment{Active: ago(time.Second).Time})); got != "Pending" {
		t.Errorf("got %s", got)
	}
}
