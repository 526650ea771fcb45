package kueue

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

var now = time.Date(2026, 12, 29, 22, 10, 0, 0, time.UTC)

type expected struct {
	cause             diagnosis.Cause
	summary, evidence string
}

func expect(t *testing.T, s *State, want expected) {
	t.Helper()
	f, _ := Explain(s, now)
	if f.Cause != want.cause || !strings.Contains(f.Summary, want.summary) || !strings.Contains(fmt.Sprint(f.Evidence), want.evidence) {
		t.Errorf("got %s: %s %v\nwant %+v", f.Cause, f.Summary, f.Evidence, want)
	}
}

func TestExplainCapturedWorkloads(t *testing.T) {
	for name, want := range map[string]expected{
		"pending/a":     {},
		"pending/b":     {"queue-quota-in-use", "2 more nvidia.com/gpu of flavor a100", "held by JobSet a (6)"},
		"pending/huge":  {"queue-quota-too-small", "needs 32 nvidia.com/gpu of flavor a100, and the queue has 8 at most", ""},
		"pending/mem":   {"queue-no-flavor", "asks for memory", ""},
		"pending/typo":  {"queue-missing", `LocalQueue "taem" does not exist`, ""},
		"misc/qnocq":    {"queue-missing", `ClusterQueue "gone", which does not exist`, ""},
		"misc/qheld":    {"queue-stopped", `LocalQueue "held"`, ""},
		"misc/qclosed":  {"queue-refused", "does not select namespace default", ""},
		"misc/qchecked": {"queue-admission-check", "admission check prov", "is Pending"},
		"misc/qmax":     {"queue-deactivated", "due to exceeding the maximum execution time", "1 time (Deactivated)"},
		"misc/slow":     {},
		"preempted/a":   {"queue-preempted", "for JobSet vip (priority 1000), due to prioritization", "held by JobSet vip (8)"},
		"elastic/e":     {"queue-quota-too-small", "nvidia.com/gpu", ""},
	} {
		t.Run(name, func(t *testing.T) {
			file, jobSet, _ := strings.Cut(name, "/")
			expect(t, stateOf(t, "wl-"+file+".yaml", jobSet), want)
		})
	}
}

func pendingWith(t *testing.T, message string) *State {
	t.Helper()
	s := stateOf(t, "wl-pending.yaml", "b")
	meta.FindStatusCondition(s.Workloads[0].Status.Conditions, ConditionQuotaReserved).Message = message
	return s
}

const (
	inPodSet = "couldn't assign flavors to pod set w: "
	busy     = "insufficient unused quota for cpu in flavor spot, 500m more needed"
	tooSmall = "insufficient quota for cpu in flavor big, previously considered podsets requests (1) + current podset request (9) > maximum capacity (8)"
	tainted  = "untolerated taint {spot true NoSchedule <nil>} in flavor spot"
)

func TestNeverNeedsEveryFlavorToBeOutOfReach(t *testing.T) {
	for message, want := range map[string]expected{
		tooSmall + ", " + busy:                                                          {"queue-quota-in-use", "500m more cpu of flavor spot", ""},
		tooSmall + ", " + tainted:                                                       {"queue-quota-too-small", "needs 10 cpu of flavor big", ""},
		tainted + ", flavor big doesn't match node affinity":                            {"queue-no-flavor", "taint spot of flavor spot", ""},
		tooSmall + `, topology "rack" allows to fit only 1`:                             {"queue-pending", "allows to fit only 1", ""},
		busy + ". Pending the preemption of 2 workload(s)":                              {"queue-quota-in-use", "", "preempting 2"},
		busy + "; " + inPodSet + "resource pods unavailable in ClusterQueue":            {"queue-no-flavor", "asks for pods", ""},
		"insufficient quota for cpu in flavor big, request > maximum capacity (12 > 8)": {"queue-quota-too-small", "needs 12 cpu", ""},
	} {
		expect(t, pendingWith(t, inPodSet+message), want)
	}
}

func TestAMessageFromBeforeAChangeIsNotFinal(t *testing.T) {
	resized := stateOf(t, "wl-pending.yaml", "huge")
	resized.Workloads[0].Generation++
	expect(t, resized, expected{cause: "queue-pending"})

	created := stateOf(t, "wl-pending.yaml", "typo")
	created.Queues.Local = &LocalQueue{}
	expect(t, created, expected{cause: "queue-pending"})
}

func TestDeactivationForAResizeIsNotFinal(t *testing.T) {
	s := stateOf(t, "wl-pending.yaml", "b")
	w := s.Workloads[0]
	w.Spec.Active, w.Annotations = new(false), map[string]string{AnnotationResizing: "2026-12-29T22:09:00Z"}
	if f, _ := Explain(s, now); f.Permanent || f.Verdict != diagnosis.Waiting {
		t.Errorf("got %+v", f)
	}
	w.Annotations[AnnotationResizing] = "2026-12-29T21:00:00Z"
	expect(t, s, expected{"queue-deactivated", "interrupted", ""})
}

func TestEvictionForUnreadyPods(t *testing.T) {
	s := stateOf(t, "wl-pending.yaml", "b")
	s.Workloads[0].Status = *parse[WorkloadStatus](t, `{requeueState: {requeueAt: "2026-12-29T22:10:20Z"},
		conditions: [{type: Evicted, status: "True", reason: PodsReadyTimeout}]}`)
	expect(t, s, expected{"queue-evicted", "not ready in time", "in 20s"})
}

func TestWithoutAWorkload(t *testing.T) {
	state := func(age time.Duration, labels map[string]string) *State {
		return &State{WorkloadsKnown: true, Object: &metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(now.Add(-age)), Labels: labels}}
	}
	expect(t, state(time.Second, nil), expected{cause: "queue-pending"})
	expect(t, state(time.Minute, nil), expected{"queue-no-workload", "Kueue is down", ""})
	expect(t, &State{Object: &metav1.ObjectMeta{}}, expected{cause: "queue-pending"})

	nine := state(time.Minute, nil)
	nine.PodSets = 9
	expect(t, nine, expected{"queue-no-workload", "9 pod templates", ""})

	grouped := state(time.Minute, map[string]string{LabelPodGroup: "g"})
	grouped.Events = []*corev1.Event{{Reason: "ErrWorkloadCompose", Message: "'g' group has fewer runnable pods than expected"}}
	expect(t, grouped, expected{"queue-group-incomplete", `group "g"`, "fewer runnable pods"})
}

func FuzzReadObstacles(f *testing.F) {
	f.Add(inPodSet + tooSmall + ", " + busy + "; " + inPodSet + tainted)
	f.Fuzz(func(t *testing.T, message string) {
		for _, set := range readObstacles(message) {
			if set.ruledOut() && describeObstacles(set.known) == "" {
				t.Errorf("%q is final without a reason", message)
			}
		}
	})
}
