package kubelet

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestVacancyWait(t *testing.T) {
	now := time.Now()
	renewed := func(holder string, ago time.Duration, seconds int32) *coordinationv1.Lease {
		return &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, LeaseDurationSeconds: &seconds, RenewTime: new(metav1.NewMicroTime(now.Add(-ago))),
		}}
	}
	for name, c := range map[string]struct {
		lease      *coordinationv1.Lease
		nodeExists bool
		want       time.Duration
	}{
		"a new node":                   {nil, false, 0},
		"given up":                     {renewed("", 0, 40), true, 0},
		"just after a crash":           {renewed("old", 5*time.Second, 40), true, 35 * time.Second},
		"expired, or a slow clock":     {renewed("old", time.Hour, 40), true, 12 * time.Second},
		"a fast clock":                 {renewed("old", -time.Hour, 40), true, 40 * time.Second},
		"longer than any of ours":      {renewed("old", 0, 3600), true, 40 * time.Second},
		"deleted from under its owner": {nil, true, 12 * time.Second},
	} {
		if got := vacancyWait(c.lease, c.nodeExists, DefaultLeaseDuration, now); got != c.want {
			t.Errorf("%s: waits %s, want %s", name, got, c.want)
		}
	}
}

func TestADeletionOutlastsTheReplyToAnEarlierWrite(t *testing.T) {
	var r registration
	r.markOutdated()
	r.see(&corev1.Node{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "7"}})
	if r.get() != nil {
		t.Error("the deleted Node would be taken as present, and never registered again")
	}
}

func TestOwnersDifferByClusterAndNode(t *testing.T) {
	// Backends hold work under this value, so it can never change.
	if got := ownerOf("cluster", "node"); got != "a3b89e736bf18adb" {
		t.Errorf("the owner is %s", got)
	}
	if ownerOf("a", "node") == ownerOf("b", "node") || ownerOf("a", "node") == ownerOf("a", "other") {
		t.Error("two nodes would remove each other's work")
	}
}
