package reap

import (
	"fmt"
	"math/rand/v2"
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
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/internal/fixture"
)

const day = 24 * time.Hour

func planOf(t *testing.T, opts Options, runs ...fixture.Run) *Plan {
	t.Helper()
	selector, err := labels.Parse(opts.Selector)
	fixture.Must(t, err)
	return decide(fixture.Serve(t, runs...).Collect(t), selector, opts, backend.Moment{Now: fixture.Now})
}

var with = fixture.Run.With

func shared(r *fixture.Run) { r.Check = fixture.New("check", r.State.Name, time.Hour) }

// piledUp is an installed check with four finished pods, of which the second failed, and one at work.
func piledUp(r fixture.Run) fixture.Run {
	r.Pods = nil
	for i, phase := range []corev1.PodPhase{corev1.PodSucceeded, corev1.PodFailed, corev1.PodSucceeded, corev1.PodSucceeded, corev1.PodRunning} {
		r.Pods = append(r.Pods, fixture.Pod("a", i+2, time.Duration(9-i)*day, phase, r.HealthCheck))
	}
	return r.With(fixture.Installed)
}

// taken lists a plan's objects in order of deletion.
func taken(t *testing.T, opts Options, records ...fixture.Run) string {
	t.Helper()
	var uids []string
	for _, item := range planOf(t, opts, records...).Take {
		for _, object := range item.Objects {
			uids = append(uids, string(object.UID))
		}
	}
	return strings.Join(uids, " ")
}

func ofCheck(name string, r fixture.Run) fixture.Run {
	r.Job.Spec.ExtraLabels, r.Pods = map[string]string{check.Label: name}, nil
	return r
}

func orphaned(r *fixture.Run) { r.Job, r.HealthCheck = nil, nil }

func TestReapPlan(t *testing.T) {
	hourly := Options{OlderThan: time.Hour}
	for name, test := range map[string]struct {
		opts    Options
		records []fixture.Run
		want    string
	}{
		"a run goes whole, its job last": {hourly, []fixture.Run{fixture.FinishedV2("a", day), fixture.FinishedV2("b", time.Minute)}, "state/a pod/a-1 job/a"},
		"age counts from the end": {hourly, []fixture.Run{with(fixture.FinishedV2("a", time.Minute), func(r *fixture.Run) {
			r.Job.CreationTimestamp = fixture.Ago(day)
		})}, ""},
		"failures are kept longer": {
			Options{FailedOlderThan: new(7 * day)},
			[]fixture.Run{fixture.FinishedV2("a", day, "e"), fixture.FinishedV2("b", 8*day, "e"), fixture.FinishedV2("c", day)},
			"state/b pod/b-1 job/b state/c pod/c-1 job/c",
		},
		"the newest of each check are kept": {
			Options{KeepLast: 1},
			[]fixture.Run{ofCheck("x", fixture.FinishedV2("x1", 2*day)), ofCheck("x", fixture.FinishedV2("x2", day)), ofCheck("x", fixture.RunningV2("x3", 0)), ofCheck("y", fixture.FinishedV2("y1", 3*day))},
			"state/x1 job/x1",
		},
		"stuck runs need the flag": {hourly, []fixture.Run{fixture.TimedOutV2("a", day), fixture.RunningV2("b", day), fixture.RunningV3("c", day)}, ""},
		"stuck runs": {
			Options{OlderThan: time.Hour, Stuck: true},
			[]fixture.Run{fixture.TimedOutV2("a", 3*day), fixture.RunningV2("b", 2*day), fixture.RunningV3("c", day), fixture.TimedOutV2("young", time.Minute)},
			"state/a job/a state/b pod/b-1 job/b hc/c pod/c-1",
		},
		"a khcheck keeps its state and pods": {hourly, []fixture.Run{with(fixture.FinishedV2("a", day), shared)}, "job/a"},
		"orphans need the flag":              {hourly, []fixture.Run{with(fixture.FinishedV2("a", day), orphaned)}, ""},
		"orphans": {
			Options{OlderThan: time.Hour, Orphans: true},
			[]fixture.Run{with(fixture.FinishedV2("a", day), orphaned), with(fixture.FinishedV2("young", time.Minute), orphaned), with(fixture.PassedV3("c", day), orphaned)},
			"state/a pod/a-1 pod/c-1",
		},
		"a selector makes no orphans": {Options{Orphans: true, ListOptions: khjob.ListOptions{Selector: "app"}}, []fixture.Run{fixture.FinishedV2("a", day)}, ""},
		"a half-deleted run is finished off": {
			Options{OlderThan: time.Hour, FailedOlderThan: new(7 * day), KeepLast: 1},
			[]fixture.Run{with(fixture.FinishedV2("a", day), func(r *fixture.Run) { r.State = nil })},
			"pod/a-1 job/a",
		},
		"a terminating HealthCheck is taken again only for its pods": {hourly, []fixture.Run{
			with(fixture.PassedV3("a", day), func(r *fixture.Run) { r.HealthCheck.DeletionTimestamp = new(fixture.Ago(time.Hour)) }),
			with(fixture.PassedV3("b", day), func(r *fixture.Run) { r.HealthCheck.DeletionTimestamp, r.Pods = new(fixture.Ago(time.Hour)), nil }),
		}, "hc/a pod/a-1"},
		"an installed check's pods need the flag": {Options{Orphans: true, Stuck: true}, []fixture.Run{piledUp(fixture.FinishedV2("a", day))}, ""},
		"a khcheck's old pods":                    {Options{CheckPods: true}, []fixture.Run{piledUp(fixture.FinishedV2("a", day))}, "pod/a-2 pod/a-3 pod/a-4"},
		"a HealthCheck's old pods, by count and by age": {
			Options{CheckPods: true, KeepLast: 2, FailedOlderThan: new(30 * day)}, []fixture.Run{piledUp(fixture.PassedV3("a", day))}, "pod/a-2",
		},
		"a repeating HealthCheck ages from its first result": {hourly, []fixture.Run{with(fixture.PassedV3("a", day), func(r *fixture.Run) {
			r.HealthCheck.Status.SuccessCount, r.HealthCheck.Status.LastOKUnix = 200, fixture.Ago(time.Minute).Unix()
		})}, "hc/a pod/a-1"},
	} {
		if diff := cmp.Diff(test.want, taken(t, test.opts, test.records...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// untouchable makes what no plan may take, given any age; young is below the runs' timeout.
var untouchable = []func(name string, young, age time.Duration) fixture.Run{
	func(name string, young, _ time.Duration) fixture.Run { return fixture.RunningV2(name, young) },
	func(name string, young, _ time.Duration) fixture.Run { return fixture.RunningV3(name, young) },
	func(name string, young, _ time.Duration) fixture.Run {
		return with(fixture.RunningV2(name, young), orphaned)
	},
	func(name string, young, _ time.Duration) fixture.Run { // just created
		return with(fixture.RunningV2(name, young%backend.DefaultStartTimeout), func(r *fixture.Run) { r.Job.Spec.Phase, r.State, r.Pods = "", nil, nil })
	},
	func(name string, young, age time.Duration) fixture.Run { // started long after its creation
		return with(fixture.RunningV2(name, young), func(r *fixture.Run) { r.Job.CreationTimestamp = fixture.Ago(young + age) })
	},
	func(name string, young, age time.Duration) fixture.Run { // under the name and the state of a finished run
		return with(fixture.RunningV2(name, young), func(r *fixture.Run) { r.State = fixture.FinishedV2(name, young+age+time.Second).State })
	},
	func(name string, young, age time.Duration) fixture.Run { // the same after a timeout
		return with(fixture.RunningV2(name, young), func(r *fixture.Run) { r.State = fixture.TimedOutV2(name, young+age+time.Second).State })
	},
	func(name string, young, _ time.Duration) fixture.Run { // reported, and not exited yet
		return with(fixture.RunningV2(name, young), func(r *fixture.Run) { r.State.Spec.LastRun = new(fixture.Ago(young / 2)) })
	},
	func(name string, young, _ time.Duration) fixture.Run { // crashed, while the controller still waits
		return with(fixture.RunningV2(name, young), func(r *fixture.Run) { r.Pods[0].Status.Phase = corev1.PodFailed })
	},
	func(name string, young, _ time.Duration) fixture.Run { // completed by a shutdown, its pod still at work
		return with(fixture.RunningV2(name, young), func(r *fixture.Run) { r.Job.Spec.Phase, r.State.Spec.LastRun = "Completed", new(fixture.Ago(young)) })
	},
	func(name string, young, age time.Duration) fixture.Run { // repeating right now
		return with(fixture.PassedV3(name, young+age), func(r *fixture.Run) {
			r.HealthCheck.Status.CurrentUUID, r.HealthCheck.ManagedFields = "again", []metav1.ManagedFieldsEntry{{Time: new(fixture.Ago(young))}}
		})
	},
	func(name string, young, _ time.Duration) fixture.Run { // reported, and cleaning up
		return with(fixture.PassedV3(name, young/2), func(r *fixture.Run) { r.Pods[0].Status.Phase = corev1.PodRunning })
	},
	func(name string, _, age time.Duration) fixture.Run { // a khcheck's
		return with(fixture.FinishedV2(name, age), func(r *fixture.Run) { r.Job, r.Check = nil, fixture.New("check", name, age) })
	},
	func(name string, _, age time.Duration) fixture.Run { // someone's copy of one of our HealthChecks
		return with(fixture.PassedV3(name, age), func(r *fixture.Run) {
			r.HealthCheck.Labels[check.RunLabel], r.HealthCheck.Spec.SingleRunOnly = "other", true
		})
	},
	func(name string, _, age time.Duration) fixture.Run { // a workload's pod with a checker's labels
		pod := fixture.Pod(name, 1, age, corev1.PodSucceeded, nil)
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "Job", Controller: new(true)}}
		return fixture.Run{Pods: []*corev1.Pod{pod}}
	},
}

func uidsOf(r fixture.Run) []types.UID {
	var uids []types.UID
	for _, object := range []*fixture.Object{r.Job, r.HealthCheck, r.State} {
		if object != nil {
			uids = append(uids, object.UID)
		}
	}
	for _, pod := range r.Pods {
		uids = append(uids, pod.UID)
	}
	return uids
}

func TestNoReapPlanHoldsALiveRun(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		upTo := func(limit time.Duration) time.Duration {
			return time.Duration(random.Int64N(int64(limit/time.Second)) * random.Int64N(2) * int64(time.Second))
		}
		var records []fixture.Run
		protected, due := sets.New[types.UID](), sets.New[types.UID]()
		for i := range 20 {
			r := untouchable[random.IntN(len(untouchable))](fmt.Sprint("live", i), upTo(fixture.Timeout), upTo(30*day))
			done := fixture.FinishedV2(fmt.Sprint("done", i), 2*day+upTo(day))
			records, protected, due = append(records, r, done), protected.Insert(uidsOf(r)...), due.Insert(uidsOf(done)...)
		}
		opts := Options{OlderThan: upTo(day), FailedOlderThan: new(upTo(day)), KeepLast: random.IntN(2), Stuck: random.IntN(4) > 0, Orphans: random.IntN(4) > 0, CheckPods: true}

		got := strings.Fields(taken(t, opts, records...))
		if i := slices.IndexFunc(got, func(uid string) bool { return protected.Has(types.UID(uid)) }); i >= 0 {
			t.Fatalf("seed %d: the plan takes %s", seed, got[i])
		}
		if opts.KeepLast == 0 && len(got) != due.Len() {
			t.Fatalf("seed %d: the plan takes %d objects, want the %d of the finished runs", seed, len(got), due.Len())
		}
	}
}

func TestTheGreediestReapTakesNoCapturedRunEarly(t *testing.T) {
	captures, err := filepath.Glob("../testdata/captures/v?/*.yaml")
	if err != nil || len(captures) == 0 {
		t.Fatalf("no captures: %v", err)
	}
	for _, capture := range captures {
		fixture.Replay(t, capture, func(step fixture.Step) {
			plan := decide(step.Inventories, labels.Everything(), Options{Stuck: true, Orphans: true}, backend.Moment{Now: step.Now})
			for _, item := range plan.Take {
				for _, pod := range item.archived[0].pods {
					if backend.MayStillReport(pod, time.Time{}, step.Now) && !step.Posted {
						t.Fatalf("%s: after %s the plan takes pod %s, which may still report", capture, step.Elapsed, pod.Name)
					}
				}
				if !item.Verdict.Over() {
					t.Fatalf("%s: after %s the plan takes a run that is %s", capture, step.Elapsed, item.Verdict)
				}
			}
		})
	}
}
