package retire

import (
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/vnodetest"
)

func TestPruneTakesOnlyTheLongSilent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(limit time.Duration) time.Duration { return time.Duration(random.Int64N(int64(limit))) }
	statuses := []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown}
	for range 500 {
		lease, report, olderThan := upTo(3*time.Minute), upTo(6*time.Minute), upTo(2*time.Minute)
		n := vnodetest.Node(t, vnodetest.Renewed(lease), vnodetest.Reported(statuses[random.IntN(3)], report))
		dead, err := PruneOptions{OlderThan: olderThan}.chooseDead([]observed.Node{n}, vnodetest.Now)
		vnodetest.Must(t, err)
		silence := min(lease, report)
		if want := silence >= olderThan && silence > 40*time.Second; (len(dead) == 1) != want {
			t.Fatalf("lease %s old, report %s old, older than %s: took %d nodes", lease, report, olderThan, len(dead))
		}
	}
}

func TestBeatSince(t *testing.T) {
	silent := vnodetest.Edits{vnodetest.Renewed(time.Hour), vnodetest.Reported(corev1.ConditionTrue, time.Hour)}
	was := vnodetest.Node(t, silent...)
	for name, tc := range map[string]struct {
		edit func(*observed.Node)
		want bool
	}{
		"nothing happened":               {func(*observed.Node) {}, false},
		"the control plane gave it up":   {vnodetest.Reported(corev1.ConditionUnknown, time.Hour), false},
		"its lease was removed":          {vnodetest.NoLease, false},
		"it renewed, with a wrong clock": {vnodetest.Renewed(2 * time.Hour), true},
		"it reported its status":         {vnodetest.Reported(corev1.ConditionFalse, 0), true},
	} {
		if got := beatSince(vnodetest.Node(t, silent[0], silent[1], tc.edit), was); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestListeningTime(t *testing.T) {
	for name, tc := range map[string]struct {
		edits vnodetest.Edits
		want  time.Duration
	}{
		"given up":        {vnodetest.Edits{vnodetest.NoLease, vnodetest.Reported(corev1.ConditionUnknown, time.Hour)}, 0},
		"with a lease":    {vnodetest.Edits{vnodetest.Renewed(time.Hour)}, 15 * time.Second},
		"without a lease": {vnodetest.Edits{vnodetest.NoLease}, 50 * time.Second},
	} {
		if got := listeningTime(vnodetest.Node(t, tc.edits...)); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}
