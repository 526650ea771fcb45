package jobset

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func toPods(n int32) ScaleOptions     { return ScaleOptions{Pods: &n} }
func toReplicas(n int32) ScaleOptions { return ScaleOptions{Replicas: &n} }

func recreating(opts ScaleOptions) ScaleOptions {
	opts.Strategy = Recreate
	return opts
}

func TestPlanRefusals(t *testing.T) {
	const forceable, absolute = true, false
	tests := []struct {
		name      string
		shape     shape
		prepare   func(*snapshot)
		opts      ScaleOptions
		want      string
		forceable bool
	}{
		{"coordinator's pod", shape{spec: `coordinator: {replicatedJob: w, podIndex: 2},`}, nil, toPods(2), "remove the coordinator", forceable},
		{"coordinator's pod, which creation checks", shape{spec: `coordinator: {replicatedJob: w, podIndex: 2},`}, nil, recreating(toPods(2)), "remove the coordinator", absolute},
		{"coordinator's Job", shape{spec: `coordinator: {replicatedJob: w, jobIndex: 1},`}, nil, toReplicas(1), "keep at least 2 Jobs", absolute},
		{"amount of work", shape{rjobs: `{name: w, template: {spec: {completions: 4}}}`}, nil, toPods(6), "4 completions, 1 at a time", forceable},
		{"Job completes at once", shape{}, func(s *snapshot) { s.jobs[1].Status.CompletedIndexes = "0-1,3" }, toPods(2), "js-w-1 has finished", forceable},
		{"JobSet completes at once", shape{}, func(s *snapshot) { succeed(s.jobs[0]) }, toReplicas(1), "complete at once", forceable},
		{"nothing left to succeed", shape{}, nil, toReplicas(0), "no Job would be left", forceable},
		{"Kueue requeues", shape{meta: `labels: {kueue.x-k8s.io/queue-name: q},`}, nil, toPods(2), "queue it again", forceable},
		{"Kueue and a replacement", shape{meta: `labels: {kueue.x-k8s.io/queue-name: q},`}, nil, toReplicas(3), "Kueue manages it", absolute},
		{"too many pods", shape{}, nil, toPods(100_001), "at most 100000", absolute},
		{"too many Jobs", shape{}, nil, toReplicas(10_001), "too large", absolute},
		{"maxFailedIndexes", shape{rjobs: rjobYAML("w", 1, 4, "maxFailedIndexes: 3,")}, nil, toPods(2), "maxFailedIndexes is 3", absolute},
		{"Job's success policy", shape{rjobs: rjobYAML("w", 1, 4, `successPolicy: {rules: [{succeededIndexes: "0,2-3"}]},`)}, nil, toPods(3), "names pod 3", absolute},
		{"pod names cut", shape{name: strings.Repeat("n", 51)}, nil, toPods(11), "cut short", forceable},
		{"NonIndexed", shape{rjobs: rjobYAML("w", 1, 2, "completionMode: NonIndexed,")}, nil, toPods(3), "--strategy recreate", absolute},
		{"finished", shape{status: failedStatus}, nil, toPods(2), "already finished", absolute},
		{"being deleted", shape{meta: `deletionTimestamp: "2026-01-01T12:00:09Z",`}, nil, toReplicas(3), "being deleted", absolute},
		{"owner", shape{meta: `ownerReferences: [{kind: TrainJob, name: llm}],`}, nil, toReplicas(3), "through TrainJob llm", absolute},
		{"Argo CD", shape{meta: `annotations: {argocd.argoproj.io/tracking-id: x},`}, nil, toReplicas(3), "Argo CD", forceable},
		{"Flux", shape{meta: `labels: {helm.toolkit.fluxcd.io/name: x},`}, nil, toReplicas(3), "Flux", forceable},
		{"foreign controller", shape{spec: `managedBy: example.com/other,`}, nil, toReplicas(3), "example.com/other runs it", absolute},
		{"finalizer", shape{meta: `finalizers: [example.com/hold],`}, nil, toReplicas(3), "example.com/hold", absolute},
		{"claim", shape{spec: deleteClaim}, nil, toReplicas(3), "claim data-js", forceable},
		{"failed Job", shape{}, func(s *snapshot) { end(s.jobs[1], batchv1.JobFailureTarget, "", 1) }, toReplicas(3), "restart is being handled", absolute},
		{"the template has the size and a Job does not", shape{}, func(s *snapshot) {
			s.jobs[1].Spec.Parallelism = new(int32(6))
			s.jobs[1].ManagedFields = []metav1.ManagedFieldsEntry{{FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:parallelism":{}}}`)}}
		}, toPods(4), "js-w-1 was itself resized to 6", absolute},
		{"a Job of an earlier shrink holds a name", shape{}, func(s *snapshot) {
			s.strays = []*batchv1.Job{{ObjectMeta: metav1.ObjectMeta{Name: "js-w-2", DeletionTimestamp: new(second(1))}}}
		}, toReplicas(3), "still being deleted: js-w-2", absolute},
		{"precondition", shape{}, nil, ScaleOptions{Pods: new(int32(2)), CurrentReplicas: new(int32(3))}, "has 2 Jobs, not 3", absolute},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			s := test.shape.running(t)
			if test.prepare != nil {
				test.prepare(s)
			}
			_, err := planScale(s, test.opts, false)
			refusal, ok := errors.AsType[*RefusedError](err)
			if !ok || !strings.Contains(err.Error(), test.want) || refusal.Forceable != test.forceable {
				t.Fatalf("got %#v, want a refusal with %q and Forceable %t", err, test.want, test.forceable)
			}
			test.opts.Force = true
			plan, err := planScale(s, test.opts, false)
			if (err == nil) != test.forceable {
				t.Fatalf("with Force: %v", err)
			}
			if err == nil && !strings.Contains(strings.Join(plan.Warnings, "\n"), "forced: ") {
				t.Errorf("a forced plan should say what it overrode: %q", plan.Warnings)
			}
		})
	}
}

func TestPlanAllowsWhatIsSafe(t *testing.T) {
	tests := map[string]struct {
		shape shape
		opts  ScaleOptions
	}{
		"the coordinator stays":       {shape{spec: `coordinator: {replicatedJob: w, podIndex: 1},`}, toPods(2)},
		"parallelism meets the work":  {shape{rjobs: `{name: w, template: {spec: {completions: 4}}}`}, toPods(4)},
		"Flux is switched off":        {shape{meta: `labels: {kustomize.toolkit.fluxcd.io/name: x}, annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled},`}, toReplicas(3)},
		"the built-in controller":     {shape{spec: `managedBy: jobset.sigs.k8s.io/jobset-controller,`}, toReplicas(3)},
		"an owner and an edit":        {shape{meta: `ownerReferences: [{kind: TrainJob, name: llm}],`}, toPods(2)},
		"the size of a finished one":  {shape{status: failedStatus}, toPods(4)},
		"NonIndexed, by recreating":   {shape{rjobs: rjobYAML("w", 1, 2, "completionMode: NonIndexed,")}, recreating(toPods(3))},
		"no Jobs of an uncounted one": {shape{spec: `successPolicy: {operator: All, targetReplicatedJobs: [a]},`, rjobs: rjobYAML("a", 1, 1, "") + "," + rjobYAML("b", 1, 1, "")}, ScaleOptions{ReplicatedJob: "b", Replicas: new(int32(0))}},
	}
	for name, test := range tests {
		if _, err := planScale(test.shape.running(t), test.opts, false); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestReplicasAreEditedOnlyWhereTheControllerCopes(t *testing.T) {
	s := shape{rjobs: rjobYAML("w", 3, 1, "")}.running(t)
	method := func() Method {
		plan, err := planScale(s, toReplicas(2), true)
		if err != nil {
			t.Fatal(err)
		}
		return plan.Method
	}
	if got := method(); got != MethodInPlace {
		t.Errorf("got %s, want an edit", got)
	}
	succeed(s.jobs[2])
	if got := method(); got != MethodReplace {
		t.Errorf("got %s, which lets a surplus Job's success count", got)
	}
}

func TestSuspendingUnderKueue(t *testing.T) {
	for _, test := range []struct{ queued, suspend, refused bool }{
		{queued: true, suspend: true, refused: true},
		{queued: true, suspend: false, refused: true},
		{queued: false, suspend: true, refused: true},
		{queued: false, suspend: false, refused: false},
	} {
		js := shape{meta: `labels: {kueue.x-k8s.io/queue-name: q},`, spec: fmt.Sprintf("suspend: %t,", test.queued)}.build(t)
		if _, err := planSuspend(js, test.suspend, false); (err != nil) != test.refused {
			t.Errorf("%+v: got %v", test, err)
		}
		if plan, err := planSuspend(js, test.suspend, true); err != nil || (plan.Method == MethodNone) != (test.queued == test.suspend) {
			t.Errorf("%+v, forced: got %+v, %v", test, plan, err)
		}
	}
}

func TestWrittenSizes(t *testing.T) {
	tests := []struct {
		container string
		opts      ScaleOptions
		want      string
	}{
		{`env: [{name: WORLD_SIZE, value: "8"}]`, toReplicas(3), "WORLD_SIZE=8"},
		{`env: [{name: WORLD_SIZE, value: "64"}]`, toPods(2), "WORLD_SIZE=64"},
		{`env: [{name: PET_NNODES, value: "4"}]`, toPods(2), "PET_NNODES=4"},
		{`args: [--nnodes, "4"]`, toPods(2), "--nnodes=4"},
		{`command: [sh, -c, "torchrun --nproc_per_node=4 --nnodes=8 train.py"]`, toReplicas(1), "--nnodes=8"},
		{`args: [trainer.num_nodes=4]`, toPods(5), "trainer.num_nodes=4"},
		{`args: ["--nnodes=2:4"]`, toPods(6), "--nnodes=2:4"},
		{`args: ["--nnodes=1:16"]`, toPods(6), ""},
		{`args: [--nnodes=4]`, toReplicas(3), ""},
		{`args: [--batch-size=4, "--nnodes=$(N)"], env: [{name: EPOCHS, value: "4"}]`, toPods(2), ""},
	}
	for _, test := range tests {
		rjob := strings.Replace(rjobYAML("w", 2, 4, ""), "name: main", "name: main, "+test.container, 1)
		plan, err := planScale(shape{rjobs: rjob}.running(t), test.opts, false)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, warning := range plan.Warnings {
			if _, written, ok := strings.Cut(warning, "will not follow: "); ok {
				got = written
			}
		}
		if got != test.want {
			t.Errorf("%s: warned of %q, want %q", test.container, got, test.want)
		}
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
			rjobs = append(rjobs, rjobYAML(name, random.IntN(14), 1+random.IntN(4), ""))
		}
		s := shape{rjobs: strings.Join(rjobs, ","), status: fmt.Sprintf("restarts: %d", random.IntN(3))}.running(t)
		s.jobs = slices.DeleteFunc(s.jobs, func(*batchv1.Job) bool { return random.IntN(10) == 0 })
		for _, job := range s.jobs {
			if random.IntN(4) == 0 {
				succeed(job)
			}
		}
		opts := toReplicas(random.Int32N(14))
		if random.IntN(4) == 0 {
			opts = toPods(1 + random.Int32N(6))
		}
		opts.ReplicatedJob, opts.Force = names[random.IntN(len(names))], random.IntN(2) == 0
		plan, err := planScale(s, opts, random.IntN(2) == 0)
		if err != nil {
			continue
		}
		planned++

		next, err := decode(successor(s.js, plan.ReplicatedJob, plan.To, nil))
		if err != nil {
			t.Fatal(err)
		}
		rec := &record{}
		rec.capture(s)
		stay, stop := []string{}, []string{}
		for _, job := range s.jobs {
			dropped := opts.Replicas != nil && job.Labels[labelReplicatedJob] == opts.ReplicatedJob && jobIndex(job) >= *opts.Replicas
			if dropped {
				stop = append(stop, job.Name)
			} else {
				stay = append(stay, job.Name)
			}
			job.OwnerReferences = nil
			if !rec.left(job) || next.wants(job) == dropped {
				t.Fatalf("round %d: the hand-over for %+v is wrong about %s", round, plan, job.Name)
			}
		}
		if diff := cmp.Diff([][]string{stay, stop}, [][]string{plan.Stay, plan.Stop}); diff != "" {
			t.Fatalf("round %d: stay and stop (-want +got):\n%s", round, diff)
		}
		if want := max(int(plan.To.Replicas-plan.From.Replicas), 0); len(plan.Start) != want {
			t.Fatalf("round %d: %+v should start %d Jobs", round, plan, want)
		}
	}
	if planned < 1000 {
		t.Errorf("only %d plans were made, too few to show anything", planned)
	}
}
