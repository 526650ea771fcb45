package jobset

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSuccessorKeepsUnknownFieldsAndDropsTheOldIdentity(t *testing.T) {
	old := shape{
		meta:   `labels: {team: ml}, resourceVersion: "7", generation: 3,`,
		spec:   `future: {a: 1}, ` + deleteClaim,
		rjobs:  `{name: a, replicas: 0, template: {}}, {name: w, replicas: 2, future: b, template: {spec: {future: c}}}`,
		status: "restarts: 2",
	}.build(t)
	want := shape{
		meta:  `labels: {team: ml}, annotations: {kubectl-trio.io/replaces: js-uid},`,
		spec:  `future: {a: 1}, volumeClaimPolicies: [{templates: [{metadata: {name: data}, spec: {volumeName: pv}}], retentionPolicy: {whenDeleted: Retain}}],`,
		rjobs: `{name: a, replicas: 0, template: {}}, {name: w, replicas: 5, future: b, template: {spec: {future: c}}}`,
	}.build(t).Raw.Object
	delete(want, "status")
	delete(want["metadata"].(map[string]any), "uid")
	delete(want["metadata"].(map[string]any), "creationTimestamp")

	got := successor(old, "w", Size{Replicas: 5, Pods: 1}, map[string]map[string]any{"data-js": {"volumeName": "pv"}})
	if diff := cmp.Diff(want, got.Object); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCarriedStatus(t *testing.T) {
	const perJob = `replicatedJobsStatus: [{name: w, ready: 2, jobRestarts: [1, 3], jobRestartsCountTowardsMax: [1, 2]}]`
	tests := []struct {
		status   string
		replicas int
		want     string
	}{
		{`restarts: 0, conditions: [{type: Suspended}], replicatedJobsStatus: [{name: w, ready: 2}]`, 3, `{}`},
		{`restarts: 2, restartsCountTowardsMax: 1, future: x`, 3, `{"future":"x","restarts":2,"restartsCountTowardsMax":1}`},
		{perJob, 3, `{"replicatedJobsStatus":[{"active":0,"failed":0,"jobRestarts":[1,3,0],"jobRestartsCountTowardsMax":[1,2,0],"name":"w","ready":0,"succeeded":0,"suspended":0}],"restartsCountTowardsMax":0}`},
		{perJob, 1, `{"replicatedJobsStatus":[{"active":0,"failed":0,"jobRestarts":[1],"jobRestartsCountTowardsMax":[1],"name":"w","ready":0,"succeeded":0,"suspended":0}],"restartsCountTowardsMax":2}`},
	}
	for _, test := range tests {
		next := shape{rjobs: rjobYAML("w", test.replicas, 4, "")}.build(t)
		if got := string(encode(carriedStatus(shape{status: test.status}.build(t), next))); got != test.want {
			t.Errorf("%s at %d Jobs:\n got %s\nwant %s", test.status, test.replicas, got, test.want)
		}
	}
}

func TestFirstStatusOfANewJobSetIsNoChange(t *testing.T) {
	saved, live := shape{}.build(t), shape{}.build(t)
	delete(saved.Raw.Object, "status")
	live.Raw.Object["status"] = map[string]any{"restarts": int64(0), "replicatedJobsStatus": []any{map[string]any{"name": "w"}}}
	if !sameAsSaved(live, saved) {
		t.Error("the controller's first status reads as someone else's change")
	}
}
