package khjob

import (
	"fmt"
	"math/rand/v2"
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
)

const day = 24 * time.Hour

// taken lists a plan's objects in order of deletion.
func taken(t *testing.T, opts ReapOptions, records ...record) string {
	t.Helper()
	selector, err := labels.Parse(opts.Selector)
	must(t, err)
	var uids []string
	for _, item := range planReap(clusterOf(records...), selector, opts, moment{now: testNow}).Take {
		for _, object := range item.Objects {
			uids = append(uids, string(object.UID))
		}
	}
	return strings.Join(uids, " ")
}

func ofCheck(check string, r record) record {
	r.job.Spec.ExtraLabels, r.pods = map[string]string{CheckLabel: check}, nil
	return r
}

func orphaned(r *record) { r.job, r.healthCheck = nil, nil }

func TestReapPlan(t *testing.T) {
	hourly := ReapOptions{OlderThan: time.Hour}
	for name, test := range map[string]struct {
		opts    ReapOptions
		records []record
		want    string
	}{
		"a run goes whole, its job last": {hourly, []record{finishedV2("a", day), finishedV2("b", time.Minute)}, "state/a pod/a-1 job/a"},
		"age counts from the end": {hourly, []record{with(finishedV2("a", time.Minute), func(r *record) {
			r.job.CreationTimestamp = ago(day)
		})}, ""},
		"failures are kept longer": {
			ReapOptions{FailedOlderThan: new(7 * day)},
			[]record{finishedV2("a", day, "e"), finishedV2("b", 8*day, "e"), finishedV2("c", day)},
			"state/b pod/b-1 job/b state/c pod/c-1 job/c",
		},
		"the newest of each check are kept": {
			ReapOptions{KeepLast: 1},
			[]record{ofCheck("x", finishedV2("x1", 2*day)), ofCheck("x", finishedV2("x2", day)), ofCheck("x", runningV2("x3", 0)), ofCheck("y", finishedV2("y1", 3*day))},
			"state/x1 job/x1",
		},
		"stuck runs need the flag": {hourly, []record{timedOutRunV2("a", day), runningV2("b", day), runningV3("c", day)}, ""},
		"stuck runs": {
			ReapOptions{OlderThan: time.Hour, Stuck: true},
			[]record{timedOutRunV2("a", 3*day), runningV2("b", 2*day), runningV3("c", day), timedOutRunV2("young", time.Minute)},
			"state/a job/a state/b pod/b-1 job/b hc/c pod/c-1",
		},
		"a khcheck keeps its state and pods": {hourly, []record{with(finishedV2("a", day), func(r *record) { r.shared = true })}, "job/a"},
		"orphans need the flag":              {hourly, []record{with(finishedV2("a", day), orphaned)}, ""},
		"orphans": {
			ReapOptions{OlderThan: time.Hour, Orphans: true},
			[]record{with(finishedV2("a", day), orphaned), with(finishedV2("young", time.Minute), orphaned), with(passedV3("c", day), orphaned)},
			"state/a pod/a-1 pod/c-1",
		},
		"a selector makes no orphans": {ReapOptions{Orphans: true, ListOptions: ListOptions{Selector: "app"}}, []record{finishedV2("a", day)}, ""},
		"a half-deleted run is finished off": {
			ReapOptions{OlderThan: time.Hour, FailedOlderThan: new(7 * day), KeepLast: 1},
			[]record{with(finishedV2("a", day), func(r *record) { r.state = nil })},
			"pod/a-1 job/a",
		},
		"a terminating HealthCheck is taken again only for its pods": {hourly, []record{
			with(passedV3("a", day), func(r *record) { r.healthCheck.DeletionTimestamp = new(ago(time.Hour)) }),
			with(passedV3("b", day), func(r *record) { r.healthCheck.DeletionTimestamp, r.pods = new(ago(time.Hour)), nil }),
		}, "hc/a pod/a-1"},
		"a repeating HealthCheck ages from its first result": {hourly, []record{with(passedV3("a", day), func(r *record) {
			r.healthCheck.Status.SuccessCount, r.healthCheck.Status.LastOKUnix = 200, ago(time.Minute).Unix()
		})}, "hc/a pod/a-1"},
	} {
		if diff := cmp.Diff(test.want, taken(t, test.opts, test.records...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// untouchable makes what no plan may take, given any age; young is below the runs' timeout.
var untouchable = []func(name string, young, age time.Duration) record{
	func(name string, young, _ time.Duration) record { return runningV2(name, young) },
	func(name string, young, _ time.Duration) record { return runningV3(name, young) },
	func(name string, young, _ time.Duration) record { return with(runningV2(name, young), orphaned) },
	func(name string, young, _ time.Duration) record { // just created
		return with(runningV2(name, young%DefaultStartTimeout), func(r *record) { r.job.Spec.Phase, r.state, r.pods = "", nil, nil })
	},
	func(name string, young, age time.Duration) record { // started long after its creation
		return with(runningV2(name, young), func(r *record) { r.job.CreationTimestamp = ago(young + age) })
	},
	func(name string, young, age time.Duration) record { // under the name and the state of a finished run
		return with(runningV2(name, young), func(r *record) { r.state = finishedV2(name, young+age+time.Second).state })
	},
	func(name string, young, age time.Duration) record { // the same after a timeout
		return with(runningV2(name, young), func(r *record) { r.state = timedOutRunV2(name, young+age+time.Second).state })
	},
	func(name string, young, _ time.Duration) record { // reported, and not exited yet
		return with(runningV2(name, young), func(r *record) { r.state.Spec.LastRun = new(ago(young / 2)) })
	},
	func(name string, young, _ time.Duration) record { // crashed, while the controller still waits
		return with(runningV2(name, young), func(r *record) { r.pods[0].Status.Phase = corev1.PodFailed })
	},
	func(name string, young, _ time.Duration) record { // completed by a shutdown, its pod still at work
		return with(runningV2(name, young), func(r *record) { r.job.Spec.Phase, r.state.Spec.LastRun = phaseCompleted, new(ago(young)) })
	},
	func(name string, young, age time.Duration) record { // repeating right now
		return with(passedV3(name, young+age), func(r *record) {
			r.healthCheck.Status.CurrentUUID, r.healthCheck.ManagedFields = "again", []metav1.ManagedFieldsEntry{{Time: new(ago(young))}}
		})
	},
	func(name string, _, age time.Duration) record { // a khcheck's
		return with(finishedV2(name, age), func(r *record) { r.job, r.shared = nil, true })
	},
	func(name string, _, age time.Duration) record { // someone's copy of one of our HealthChecks
		return with(passedV3(name, age), func(r *record) { r.healthCheck.Labels[RunLabel], r.healthCheck.Spec.SingleRunOnly = "other", true })
	},
	func(name string, _, age time.Duration) record { // a workload's pod with a checker's labels
		pod := checkerPod(V2, name, age, corev1.PodSucceeded)
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "Job", Controller: new(true)}}
		return record{pods: []*corev1.Pod{pod}}
	},
}

func uidsOf(r record) []types.UID {
	var uids []types.UID
	if r.job != nil || r.healthCheck != nil {
		uids = append(uids, r.object().UID)
	}
	if r.state != nil {
		uids = append(uids, r.state.UID)
	}
	for _, pod := range r.pods {
		uids = append(uids, pod.UID)
	}
	return uids
}

func TestNoReapPlanHoldsALiveRun(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		upTo := func(limit time.Duration) time.Duration {
			return time.Duration(random.Int64N(int64(limit/time.Second)) * random.Int64N(2) * int64(time.Second))
		}
		var records []record
		protected, due := sets.New[types.UID](), sets.New[types.UID]()
		for i := range 20 {
			r := untouchable[random.IntN(len(untouchable))](fmt.Sprint("live", i), upTo(testTimeout), upTo(30*day))
			done := finishedV2(fmt.Sprint("done", i), 2*day+upTo(day))
			records, protected, due = append(records, r, done), protected.Insert(uidsOf(r)...), due.Insert(uidsOf(done)...)
		}
		opts := ReapOptions{OlderThan: upTo(day), FailedOlderThan: new(upTo(day)), KeepLast: random.IntN(2), Stuck: random.IntN(4) > 0, Orphans: random.IntN(4) > 0}

		got := strings.Fields(taken(t, opts, records...))
		if i := slices.IndexFunc(got, func(uid string) bool { return protected.Has(types.UID(uid)) }); i >= 0 {
			t.Fatalf("seed %d: the plan takes %s", seed, got[i])
		}
		if opts.KeepLast == 0 && len(got) != due.Len() {
			t.Fatalf("seed %d: the plan takes %d objects, want the %d of the finished runs", seed, len(got), due.Len())
		}
	}
}
