package backend

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

func TestPodQueryIsValidForAnyName(t *testing.T) {
	for length, narrowed := range map[int]bool{63: true, 64: false} {
		name := strings.Repeat("a", length)
		selector := PodMarks{NameLabel: "name", IDLabel: "id"}.Query(Scope{Name: name}).LabelSelector
		if _, err := labels.Parse(selector); err != nil || strings.Contains(selector, name) != narrowed {
			t.Errorf("a name of %d characters gives %q: %v", length, selector, err)
		}
	}
}

func TestAWatchRemembersWhenAPodWasStopped(t *testing.T) {
	start := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	pod := func(phase corev1.PodPhase, deleted *metav1.Time) *corev1.Pod {
		return &corev1.Pod{Status: corev1.PodStatus{Phase: phase}, ObjectMeta: metav1.ObjectMeta{
			Name: "a-1", Labels: map[string]string{"name": "a", "id": "1"}, CreationTimestamp: metav1.NewTime(start), DeletionTimestamp: deleted,
		}}
	}
	later := new(metav1.NewTime(start.Add(time.Minute)))
	type change = client.Change[corev1.Pod]
	running, ended := change{New: pod(corev1.PodRunning, nil)}, change{New: pod(corev1.PodSucceeded, nil)}
	for name, test := range map[string]struct {
		changes []change
		want    time.Time
	}{
		"deleted at work":            {[]change{running, {New: pod(corev1.PodRunning, later)}, {New: pod(corev1.PodSucceeded, later), Deleted: true}}, later.Time},
		"deleted once it had ended":  {[]change{running, ended, {New: pod(corev1.PodSucceeded, later), Deleted: true}}, time.Time{}},
		"gone after a broken watch":  {[]change{running, {New: running.New, Deleted: true}}, start},
		"gone before the watch says": {[]change{running}, start},
	} {
		marks := PodMarks{NameLabel: "name", IDLabel: "id", Genuine: func(*corev1.Pod) bool { return true }}
		watch := &PodWatch{marks: marks, seen: map[client.Ref]map[types.UID]*seenPod{}}
		for _, c := range test.changes {
			watch.changed(c)
		}
		run := &Run{Meta: &metav1.ObjectMeta{Name: "a"}}
		watch.Recall(run)
		if len(run.Pods) != 1 || !run.StoppedAt(run.Pods[0]).Equal(test.want) {
			t.Errorf("%s: %d pods, stopped at %v, want %v", name, len(run.Pods), run.Stops, test.want)
		}
	}
}
