package replace

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
)

func TestSuccessorKeepsUnknownFieldsAndDropsTheOldIdentity(t *testing.T) {
	old := jobsettest.Shape{
		Meta:           `labels: {team: ml}, resourceVersion: "7", generation: 3,`,
		Spec:           `future: {a: 1}, ` + jobsettest.DeleteClaim,
		ReplicatedJobs: `{name: a, replicas: 0, template: {}}, {name: w, replicas: 2, future: b, template: {spec: {future: c}}}`,
		Status:         "restarts: 2",
	}.Build(t)
	want := jobsettest.Shape{
		Meta:           `labels: {team: ml}, annotations: {kubectl-trio.io/replaces: js-uid},`,
		Spec:           `future: {a: 1}, volumeClaimPolicies: [{templates: [{metadata: {name: data}, spec: {volumeName: pv}}], retentionPolicy: {whenDeleted: Retain}}],`,
		ReplicatedJobs: `{name: a, replicas: 0, template: {}}, {name: w, replicas: 5, future: b, template: {spec: {future: c}}}`,
	}.Build(t).Raw.Object
	delete(want, "status")
	delete(want["metadata"].(map[string]any), "uid")
	delete(want["metadata"].(map[string]any), "creationTimestamp")

	got := Successor(old, "w", model.Size{Replicas: 5, Pods: 1}, map[string]map[string]any{"data-js": {"volumeName": "pv"}})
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
		next := jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", test.replicas, 4, "")}.Build(t)
		if got := string(model.Encode(carriedStatus(jobsettest.Shape{Status: test.status}.Build(t), next))); got != test.want {
			t.Errorf("%s at %d Jobs:\n got %s\nwant %s", test.status, test.replicas, got, test.want)
		}
	}
}

func TestFirstStatusOfANewJobSetIsNoChange(t *testing.T) {
	saved, live := jobsettest.Shape{}.Build(t), jobsettest.Shape{}.Build(t)
	delete(saved.Raw.Object, "status")
	live.Raw.Object["status"] = map[string]any{"restarts": int64(0), "replicatedJobsStatus": []any{map[string]any{"name": "w"}}}
	if !sameAsSaved(live, saved) {
		t.Error("the controller's first status reads as someone else's change")
	}
}

// The plan and the hand-over each decide which Jobs survive. Both are held to the definition:
// a Job survives if the new size has a place for its index.
func TestNoScalePlanDropsASurvivingJob(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 8))
	planned := 0
	for round := range 1500 {
		// Names that are prefixes of each other, and more than ten Jobs, trip up matching by name.
		names := []string{"w", "w-1", "w-1-0"}[:1+random.IntN(3)]
		var rjobs []string
		for _, name := range names {
			rjobs = append(rjobs, jobsettest.ReplicatedJob(name, random.IntN(14), 1+random.IntN(4), ""))
		}
		s := jobsettest.Shape{ReplicatedJobs: strings.Join(rjobs, ","), Status: fmt.Sprintf("restarts: %d", random.IntN(3))}.Running(t)
		s.Jobs = slices.DeleteFunc(s.Jobs, func(*batchv1.Job) bool { return random.IntN(10) == 0 })
		for _, job := range s.Jobs {
			if random.IntN(4) == 0 {
				jobsettest.Succeed(job)
			}
		}
		opts := plan.Request{Replicas: new(random.Int32N(14))}
		if random.IntN(4) == 0 {
			opts = plan.Request{Pods: new(1 + random.Int32N(6))}
		}
		opts.ReplicatedJob, opts.Force = names[random.IntN(len(names))], random.IntN(2) == 0
		p, err := plan.Scale(s, opts, plan.Cluster{Editable: random.IntN(2) == 0})
		if err != nil {
			continue
		}
		planned++

		next, err := model.Decode(Successor(s.JobSet, p.ReplicatedJob, p.To, nil))
		if err != nil {
			t.Fatal(err)
		}
		rec := &model.Record{}
		rec.Capture(s)
		stay, stop := []string{}, []string{}
		for _, job := range s.Jobs {
			dropped := opts.Replicas != nil && job.Labels[model.LabelReplicatedJob] == opts.ReplicatedJob && model.JobIndex(job) >= *opts.Replicas
			if dropped {
				stop = append(stop, job.Name)
			} else {
				stay = append(stay, job.Name)
			}
			job.OwnerReferences = nil
			if !rec.Left(job) || next.Wants(job) == dropped {
				t.Fatalf("round %d: the hand-over for %+v is wrong about %s", round, p, job.Name)
			}
		}
		if diff := cmp.Diff([][]string{stay, stop}, [][]string{p.Stay, p.Stop}); diff != "" {
			t.Fatalf("round %d: stay and stop (-want +got):\n%s", round, diff)
		}
		if want := max(int(p.To.Replicas-p.From.Replicas), 0); len(p.Start) != want {
			t.Fatalf("round %d: %+v should start %d Jobs", round, p, want)
		}
	}
	if planned < 1000 {
		t.Errorf("only %d plans were made, too few to show anything", planned)
	}
}
