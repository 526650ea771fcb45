package khjob

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

type capturedEvent struct {
	At     float64
	Type   string
	Note   string
	Object json.RawMessage
}

// replay is a cluster as a capture shows it, one event at a time.
type replay struct {
	api          API
	origin, now  time.Time
	jobs         map[types.UID]*job
	states       map[types.UID]*state
	healthChecks map[types.UID]*healthCheck
	pods         map[types.UID]*corev1.Pod
	// first is what a watch would have kept; reportedOK is the truth that verdicts are held to.
	first      *healthStatus
	posted     string
	reportedOK bool
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eachStep calls visit after each event of a capture, and once more for each second between two.
func eachStep(t *testing.T, capture string, visit func(*replay)) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "captures", capture+".yaml"))
	must(t, err)
	var events []capturedEvent
	must(t, yaml.Unmarshal(data, &events))
	r := &replay{
		api: API(capture[:2]), jobs: map[types.UID]*job{}, states: map[types.UID]*state{},
		healthChecks: map[types.UID]*healthCheck{}, pods: map[types.UID]*corev1.Pod{},
	}
	var opening metav1.PartialObjectMetadata
	must(t, json.Unmarshal(events[0].Object, &opening))
	r.origin, r.now = opening.CreationTimestamp.Time, opening.CreationTimestamp.Time

	for i, event := range events {
		at := r.origin.Add(time.Duration(event.At * float64(time.Second)))
		for r.now = r.now.Add(time.Second); i > 0 && r.now.Before(at); r.now = r.now.Add(time.Second) {
			visit(r)
		}
		r.now = at
		r.apply(t, event)
		visit(r)
	}
}

func (r *replay) apply(t *testing.T, event capturedEvent) {
	if _, body, posts := strings.Cut(event.Note, " posts "); posts {
		r.posted, r.reportedOK = body, strings.Contains(body, `"OK": true`)
	} else if strings.HasPrefix(event.Note, "report ") && event.Note != "report answered 200" {
		r.reportedOK = false
	}
	if event.Object == nil {
		return
	}
	var head metav1.PartialObjectMetadata
	must(t, json.Unmarshal(event.Object, &head))
	switch head.Kind {
	case jobKind:
		store(t, r.jobs, head.UID, event)
		r.reportedOK = r.reportedOK && event.Type != "ADDED"
	case stateKind:
		store(t, r.states, head.UID, event)
	case podKind:
		store(t, r.pods, head.UID, event)
	case healthCheckKind:
		if check := store(t, r.healthChecks, head.UID, event); r.first == nil && check.Status.results() > 0 {
			r.first = &check.Status
		}
	}
}

func store[T any](t *testing.T, objects map[types.UID]*T, uid types.UID, event capturedEvent) *T {
	object := new(T)
	must(t, json.Unmarshal(event.Object, object))
	if objects[uid] = object; event.Type == "DELETED" {
		delete(objects, uid)
	}
	return object
}

func (r *replay) inventory() inventory {
	return inventory{
		api: r.api, jobs: slices.Collect(maps.Values(r.jobs)), states: slices.Collect(maps.Values(r.states)),
		healthChecks: slices.Collect(maps.Values(r.healthChecks)), pods: slices.Collect(maps.Values(r.pods)),
	}
}

// run is nil once the job or HealthCheck is deleted.
func (r *replay) run(watched bool, later time.Duration) *CheckRun {
	records := r.inventory().records()
	if len(records) == 0 {
		return nil
	}
	if watched {
		records[0].first = r.first
	}
	return judge(records[0], moment{now: r.now.Add(later)})
}

func describe(run *CheckRun) string {
	if run == nil {
		return "gone"
	}
	if run.Verdict == Passed || !run.Verdict.Over() {
		return string(run.Verdict)
	}
	return string(run.Verdict) + ":" + string(run.Findings[0].Cause)
}

// captured holds each capture's verdicts in order, as someone who looks without a watch sees them.
var captured = map[string]string{
	"v2/pass":               "Pending Running Passed gone",
	"v2/fail":               "Pending Running Failed:check-failed gone",
	"v2/crash":              "Pending Running Errored:container-crash",
	"v2/timeout":            "Pending Running Errored:checker-never-reported",
	"v2/never-scheduled":    "Pending Running Errored:checker-not-started",
	"v2/image-pull":         "Pending Running Errored:checker-not-started",
	"v2/report-then-hang":   "Pending Running Errored:checker-never-exited",
	"v2/late-report":        "Pending Running Errored:container-crash Running",
	"v2/killed-mid-run":     "Pending Running Unknown:run-abandoned",
	"v2/sigterm-mid-run":    "Pending Running Unknown:controller-stopped",
	"v2/deleted-mid-run":    "Pending Running gone",
	"v2/created-while-down": "Pending Unknown:no-controller Running Passed",
	"v2/name-reused":        "Pending Running Failed:check-failed gone Pending Running Passed",

	"v3/pass":                  "Pending Running Passed gone",
	"v3/fail":                  "Pending Running Failed:check-failed",
	"v3/crash":                 "Pending Running Errored:container-crash",
	"v3/timeout":               "Pending Running Errored:checker-never-reported",
	"v3/never-scheduled":       "Pending Running Errored:unschedulable-node-affinity",
	"v3/pod-rejected":          "Pending Running Errored:pod-create-rejected",
	"v3/bad-timeout-neighbour": "Pending Running Passed",
	"v3/restart-mid-run":       "Pending Running Passed",
	"v3/restart-reruns":        "Pending Running Passed",
	"v3/single-run-ignored":    "Pending Running Passed",
	"v3/scheduler-asleep":      "Pending Running Passed",
	"v3/run-now":               "Pending Running Failed:check-failed Unknown:results-conflict",
}

func eachCapture(t *testing.T, test func(t *testing.T, capture string)) {
	files, err := filepath.Glob("testdata/captures/v?/*.yaml")
	must(t, err)
	if len(files) != len(captured) {
		t.Fatalf("%d captures, but verdicts for %d", len(files), len(captured))
	}
	for capture := range captured {
		t.Run(capture, func(t *testing.T) { test(t, capture) })
	}
}

func TestVerdictAfterEveryCapturedEvent(t *testing.T) {
	eachCapture(t, func(t *testing.T, capture string) {
		var verdicts []string
		eachStep(t, capture, func(r *replay) { verdicts = append(verdicts, describe(r.run(false, 0))) })
		if diff := cmp.Diff(captured[capture], strings.Join(slices.Compact(verdicts), " ")); diff != "" {
			t.Errorf("verdicts (-want +got):\n%s", diff)
		}
	})
}

// Each state is also judged a day later, as if the controller had died right then.
func TestPassedNeedsAnOKReport(t *testing.T) {
	eachCapture(t, func(t *testing.T, capture string) {
		eachStep(t, capture, func(r *replay) {
			for _, run := range []*CheckRun{r.run(false, 0), r.run(true, 0), r.run(false, 24*time.Hour)} {
				if run != nil && run.Verdict == Passed && !r.reportedOK {
					t.Fatalf("Passed after %s with no OK report", r.now.Sub(r.origin))
				}
			}
			if run := r.run(false, 24*time.Hour); run != nil && !run.Verdict.Over() {
				t.Fatalf("a run frozen after %s stays %s for ever", r.now.Sub(r.origin), run.Verdict)
			}
		})
	})
}

func TestAWatchKeepsTheFirstResult(t *testing.T) {
	var last *CheckRun
	eachStep(t, "v3/run-now", func(r *replay) { last = r.run(true, 0) })
	if last.Verdict != Failed || !slices.Equal(last.Errors, []string{"first run failed"}) || last.Pod != "run-now-fc052" {
		t.Errorf("got %s with %q from pod %s", last.Verdict, last.Errors, last.Pod)
	}
}

func TestAPassNamesItsPodAndDuration(t *testing.T) {
	for capture, want := range map[string]string{
		"v2/pass":               "pass-1798195284 node-1 13s",
		"v2/created-while-down": "created-while-down-1798195804 node-1 12s",
		"v2/name-reused":        "name-reused-1798195339 node-1 7s",
		"v3/restart-mid-run":    "restart-mid-run-5abba node-1 13s",
	} {
		var got string
		eachStep(t, capture, func(r *replay) {
			if run := r.run(true, 0); run != nil && run.Verdict == Passed {
				got = run.Pod + " " + run.Node + " " + run.Duration.Duration.String()
			}
		})
		if got != want {
			t.Errorf("%s: got %q, want %q", capture, got, want)
		}
	}
}

func TestTheGreediestReapTakesNoCapturedRunEarly(t *testing.T) {
	eachCapture(t, func(t *testing.T, capture string) {
		eachStep(t, capture, func(r *replay) {
			for _, check := range r.healthChecks {
				check.Labels = map[string]string{RunLabel: check.Name}
			}
			plan := planReap([]inventory{r.inventory()}, labels.Everything(), ReapOptions{Stuck: true, Orphans: true}, moment{now: r.now})
			for _, item := range plan.Take {
				for _, pod := range item.pods {
					reported := r.posted != ""
					if mayStillReport(pod, time.Time{}, r.now) && !reported {
						t.Fatalf("after %s the plan takes pod %s, which may still report", r.now.Sub(r.origin), pod.Name)
					}
				}
				if item.run != nil && !item.Verdict.Over() {
					t.Fatalf("after %s the plan takes a run that is %s", r.now.Sub(r.origin), item.Verdict)
				}
			}
		})
	})
}
