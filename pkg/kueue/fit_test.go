package kueue

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestFitCountsWhatMayBeBorrowed(t *testing.T) {
	inCohort := func(own *ClusterQueue, peers ...*ClusterQueue) Queues {
		return Queues{Cluster: own, Peers: append(peers, own)}
	}
	nested := inCohort(gpuQueue(t, "a", "left", "4", "0"), gpuQueue(t, "b", "right", "4", "3"))
	nested.Cohorts = []*Cohort{
		parse[Cohort](t, `{metadata: {name: left}, spec: {parentName: root}}`),
		parse[Cohort](t, `{metadata: {name: right}, spec: {parentName: root}}`),
		parse[Cohort](t, `{metadata: {name: root}, spec: {parentName: left, resourceGroups: [
			{flavors: [{name: a100, resources: [{name: nvidia.com/gpu, nominalQuota: 2}]}]}]}}`),
	}
	for name, test := range map[string]struct {
		queues    Queues
		now, ever int32
	}{
		"alone":           {Queues{Cluster: gpuQueue(t, "a", "", "8", "6")}, 2, 8},
		"cohort":          {inCohort(gpuQueue(t, "a", "c", "8", "6"), gpuQueue(t, "b", "c", "4", "1"), gpuQueue(t, "far", "d", "50", "0")), 5, 12},
		"borrowing limit": {inCohort(gpuQueue(t, "a", "c", "8, borrowingLimit: 1", "6"), gpuQueue(t, "b", "c", "4", "0")), 3, 9},
		"lending limit":   {inCohort(gpuQueue(t, "a", "c", "8", "6"), gpuQueue(t, "b", "c", "4, lendingLimit: 1", "2")), 3, 9},
		"lent out":        {inCohort(gpuQueue(t, "a", "c", "8", "0"), gpuQueue(t, "b", "c", "4", "11")), 1, 12},
		"nested, a cycle": {nested, 7, 10},
	} {
		for count := int32(1); count < 15; count++ {
			want := Never
			if count <= test.now {
				want = Now
			} else if count <= test.ever {
				want = Later
			}
			if fit := test.queues.Fit([]PodSet{gpuPods("w", count, "1")}); fit.When != want {
				t.Errorf("%s, %d pods: got %+v, want %s", name, count, fit, want)
			}
		}
	}
}

func TestFitIsUnknownWithoutThePeers(t *testing.T) {
	q := Queues{Cluster: gpuQueue(t, "a", "c", "8", "0")}
	if fit := q.Fit([]PodSet{gpuPods("w", 9, "1")}); fit.When != Unknown {
		t.Errorf("got %+v", fit)
	}
}

func TestFitTakesOwnQuotaAsFree(t *testing.T) {
	q, own := Queues{Cluster: gpuQueue(t, "research", "", "8", "7")}, stateOf(t, "wl-pending.yaml", "a").Workloads
	if fit := q.Fit([]PodSet{gpuPods("w", 7, "1")}, own...); fit.When != Now {
		t.Errorf("7 pods: got %+v", fit)
	}
	want := "it needs 8 nvidia.com/gpu of flavor a100, and ClusterQueue research has 7 free"
	if fit := q.Fit([]PodSet{gpuPods("lead", 1, "1"), gpuPods("w", 7, "1")}, own...); fit.When != Later || fit.Reason != want {
		t.Errorf("8 pods: got %+v", fit)
	}
}

func TestFitOfAResourceWithoutQuota(t *testing.T) {
	set := gpuPods("w", 1, "1")
	set.Template.Spec.Containers[0].Resources.Limits[corev1.ResourceMemory] = resource.MustParse("1Gi")
	q := Queues{Cluster: gpuQueue(t, "a", "", "8", "0")}
	if fit := q.Fit([]PodSet{set}); fit.When != Never || fit.Cause != "queue-no-flavor" {
		t.Errorf("got %+v", fit)
	}
	other := parse[Workload](t, `{status: {resourceRequests: [{name: w, resources: {nvidia.com/gpu: 1}}]}}`)
	other.Spec.PodSets, q.Workloads = []PodSet{set}, []*Workload{other}
	if fit := q.Fit([]PodSet{set}); fit.When != Now {
		t.Errorf("where Kueue is seen to leave memory out: got %+v", fit)
	}
}

func TestFitSkipsFlavorsThatDoNotSuit(t *testing.T) {
	q := Queues{Cluster: gpuQueue(t, "a", "", "8", "0")}
	q.Flavors = []*ResourceFlavor{parse[ResourceFlavor](t, `{metadata: {name: a100}, spec: {nodeTaints: [{key: spot, effect: NoSchedule}]}}`)}
	set := gpuPods("w", 1, "1")
	if fit := q.Fit([]PodSet{set}); fit.When != Never || fit.Reason != "w does not tolerate the taint spot:NoSchedule of flavor a100" {
		t.Errorf("got %+v", fit)
	}
	set.Template.Spec.Tolerations = []corev1.Toleration{{Key: "spot", Operator: corev1.TolerationOpExists}}
	if fit := q.Fit([]PodSet{set}); fit.When != Now || fit.Flavors["w"][0] != "a100" {
		t.Errorf("with the toleration: got %+v", fit)
	}
}
