package vnode

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
)

type edits = []func(*observed)

func TestStatus(t *testing.T) {
	for name, tc := range map[string]struct {
		edits edits
		want  Status
	}{
		"a fresh lease outweighs an old report":       {nil, StatusReady},
		"a fresh report outweighs an old lease":       {edits{renewed(time.Hour), reported(corev1.ConditionTrue, time.Second)}, StatusReady},
		"the lease ran out while Ready is still True": {edits{renewed(41 * time.Second)}, StatusStale},
		"alive with its backend down":                 {edits{reported(corev1.ConditionFalse, time.Minute)}, StatusNotReady},
		"renewing again after being given up":         {edits{reported(corev1.ConditionUnknown, time.Hour)}, StatusNotReady},
		"no lease, between two reports":               {edits{noLease, reported(corev1.ConditionTrue, 4*time.Minute)}, StatusReady},
		"no lease, and no report for long":            {edits{noLease, reported(corev1.ConditionTrue, time.Hour)}, StatusStale},
		"no lease, and given up":                      {edits{noLease, reported(corev1.ConditionUnknown, time.Minute)}, StatusStale},
		"leases cannot be read":                       {edits{noLease, func(n *observed) { n.leaseUnknown = true }}, StatusReady},
		"a clock that runs ahead":                     {edits{renewed(-time.Hour)}, StatusReady},
		"just registered": {edits{noLease, func(n *observed) {
			n.Status.Conditions, n.CreationTimestamp.Time = nil, testNow
		}}, StatusNotReady},
	} {
		if got := testNode(t, tc.edits...).status(testNow); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestPruneTakesOnlyTheLongSilent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(limit time.Duration) time.Duration { return time.Duration(random.Int64N(int64(limit))) }
	statuses := []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown}
	for range 500 {
		lease, report, olderThan := upTo(3*time.Minute), upTo(6*time.Minute), upTo(2*time.Minute)
		n := testNode(t, renewed(lease), reported(statuses[random.IntN(3)], report))
		dead, err := PruneOptions{OlderThan: olderThan}.chooseDead([]observed{n}, testNow)
		must(t, err)
		silence := min(lease, report)
		if want := silence >= olderThan && silence > 40*time.Second; (len(dead) == 1) != want {
			t.Fatalf("lease %s old, report %s old, older than %s: took %d nodes", lease, report, olderThan, len(dead))
		}
	}
}

func TestBeatSince(t *testing.T) {
	silent := edits{renewed(time.Hour), reported(corev1.ConditionTrue, time.Hour)}
	was := testNode(t, silent...)
	for name, tc := range map[string]struct {
		edit func(*observed)
		want bool
	}{
		"nothing happened":               {func(*observed) {}, false},
		"the control plane gave it up":   {reported(corev1.ConditionUnknown, time.Hour), false},
		"its lease was removed":          {noLease, false},
		"it renewed, with a wrong clock": {renewed(2 * time.Hour), true},
		"it reported its status":         {reported(corev1.ConditionFalse, 0), true},
	} {
		if got := testNode(t, silent[0], silent[1], tc.edit).beatSince(was); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestLeasesThatCannotBeFollowedMakeNoNodeStale(t *testing.T) {
	nodes := []observed{testNode(t, renewed(time.Hour))}
	last := nodes[0].lease
	last.Name = nodes[0].Name
	attachLeases(nodes, []*coordinationv1.Lease{last}, errors.New("watch forbidden"))
	if got := nodes[0].status(testNow); got != StatusReady {
		t.Errorf("got %s", got)
	}
}

func TestListeningTime(t *testing.T) {
	for name, tc := range map[string]struct {
		edits edits
		want  time.Duration
	}{
		"given up":        {edits{noLease, reported(corev1.ConditionUnknown, time.Hour)}, 0},
		"with a lease":    {edits{renewed(time.Hour)}, 15 * time.Second},
		"without a lease": {edits{noLease}, 50 * time.Second},
	} {
		if got := testNode(t, tc.edits...).listeningTime(); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}
