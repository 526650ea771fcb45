package standalone

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// ended is a run of a minute whose checker exited after that long, with message in the status of
// the receiver or, by exit code, of the checker.
func ended(t *testing.T, terms backend.Terms, after time.Duration, code int32, message string) *record {
	t.Helper()
	c := check.Check{Name: "a", Timeout: time.Minute, Pod: corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}}}
	job, err := newJob(c.Once(), terms, start)
	if err != nil {
		t.Fatal(err)
	}
	status := func(name string, code int32) []corev1.ContainerStatus {
		exit := &corev1.ContainerStateTerminated{ExitCode: code, Reason: "Error", Message: message, FinishedAt: metav1.NewTime(start.Add(after))}
		return []corev1.ContainerStatus{{Name: name, State: corev1.ContainerState{Terminated: exit}}}
	}
	pod := &corev1.Pod{Spec: job.Spec.Template.Spec, Status: corev1.PodStatus{Phase: corev1.PodSucceeded, ContainerStatuses: status("main", code)}}
	if code != 0 {
		pod.Status.Phase = corev1.PodFailed
	}
	if !terms.ByExitCode {
		pod.Status.InitContainerStatuses = status(receiverName, 0)
	}
	r := newRecord(job)
	r.Pods = []*corev1.Pod{pod}
	return r
}

func describe(r *record) string {
	o := r.Judge(backend.Moment{Now: start.Add(time.Hour)})
	return strings.TrimSpace(fmt.Sprint(o.Verdict, " ", o.Cause, " ", strings.Join(o.Errors, "|")))
}

func TestVerdictsByReport(t *testing.T) {
	const ok, failed = `{"Errors":[],"OK":true}` + "\n", `{"ok":false,"errors":["e"]}` + "\n"
	long := `{"Errors":["first","` + strings.Repeat("x", messageLimit)
	for _, test := range []struct {
		after         time.Duration
		code          int32
		message, want string
	}{
		{time.Second, 0, ok, "Passed"},
		{time.Second, 1, ok + ok, "Passed"},
		{time.Second, 0, failed + ok, "Failed check-failed e"},
		{time.Second, 0, ok + failed, "Failed check-failed e"},
		{time.Second, 0, `{"OK":true,"Errors":["e"]}`, "Failed check-failed e"},
		{time.Second, 0, "", "Errored checker-never-reported"},
		{time.Second, 0, `{"OK":false}` + "\n" + ok, "Errored checker-never-reported"},
		{time.Second, 0, "fine\n", "Errored checker-never-reported"},
		{time.Second, 0, strings.Repeat(ok, messageLimit)[:messageLimit], "Unknown result-lost"},
		{time.Second, 0, long[:messageLimit], "Failed check-failed first|" + long[len(`{"Errors":["first","`):messageLimit] + "..."},
		{2 * time.Minute, 143, ok, "Errored checker-never-exited"},
	} {
		if got := describe(ended(t, backend.Terms{}, test.after, test.code, test.message)); got != test.want {
			t.Errorf("%.80q: got %.100s, want %.100s", test.message, got, test.want)
		}
	}
}

func TestVerdictsByExitCode(t *testing.T) {
	terms := backend.Terms{ByExitCode: true}
	evicted := ended(t, terms, time.Second, 0, "")
	evicted.Stops = map[string]time.Time{"": start}
	podless := func(condition batchv1.JobConditionType, terms backend.Terms) *record {
		r := ended(t, terms, 0, 0, "")
		r.Pods, r.job.Status.Conditions = nil, []batchv1.JobCondition{{Type: condition, Status: corev1.ConditionTrue}}
		return r
	}
	for _, test := range []struct {
		run  *record
		want string
	}{
		{ended(t, terms, time.Second, 0, ""), "Passed"},
		{ended(t, terms, time.Second, 2, "starting\nerror: no GPU found\nbye\n"), "Failed check-failed error: no GPU found"},
		{ended(t, terms, time.Second, 2, ""), "Failed check-failed exit code 2"},
		{ended(t, terms, 2*time.Minute, 0, ""), "Errored checker-never-exited"},
		{evicted, "Errored checker-deleted"},
		{podless(batchv1.JobComplete, terms), "Passed"},
		{podless(batchv1.JobFailed, terms), "Errored checker-deleted"},
		{podless(batchv1.JobComplete, backend.Terms{}), "Unknown result-lost"},
	} {
		if got := describe(test.run); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}

// However a report of errors is cut, it never reads as a clean pass.
func FuzzReports(f *testing.F) {
	f.Add("lookup \"é\" failed\n", uint16(20))
	f.Add("", uint16(3))
	f.Fuzz(func(t *testing.T, message string, keep uint16) {
		parseReports(message)
		failure, err := json.Marshal(struct{ Errors []string }{[]string{message}})
		if err != nil {
			t.Fatal(err)
		}
		got := parseReports(`{"OK":true}` + "\n" + string(failure[:1+int(keep)%len(failure)]))
		if len(got.errors) == 0 && got.invalid == "" {
			t.Errorf("got %+v", got)
		}
	})
}
