package plan

import (
	"errors"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func toPods(n int32) Request { return Request{Pods: &n} }

func toReplicas(n int32) Request { return Request{Replicas: &n} }

func recreating(opts Request) Request {
	opts.Strategy = model.Recreate
	return opts
}

func TestPlanRefusals(t *testing.T) {
	const forceable, absolute = true, false
	tests := []struct {
		name      string
		shape     jobsettest.Shape
		prepare   func(*model.Snapshot)
		opts      Request
		want      string
		forceable bool
	}{
		{"coordinator's pod", jobsettest.Shape{Spec: `coordinator: {replicatedJob: w, podIndex: 2},`}, nil, toPods(2), "remove the coordinator", forceable},
		{"coordinator's pod, which creation checks", jobsettest.Shape{Spec: `coordinator: {replicatedJob: w, podIndex: 2},`}, nil, recreating(toPods(2)), "remove the coordinator", absolute},
		{"coordinator's Job", jobsettest.Shape{Spec: `coordinator: {replicatedJob: w, jobIndex: 1},`}, nil, toReplicas(1), "keep at least 2 Jobs", absolute},
		{"amount of work", jobsettest.Shape{ReplicatedJobs: `{name: w, template: {spec: {completions: 4}}}`}, nil, toPods(6), "4 completions, 1 at a time", forceable},
		{"Job completes at once", jobsettest.Shape{}, func(s *model.Snapshot) { s.Jobs[1].Status.CompletedIndexes = "0-1,3" }, toPods(2), "js-w-1 has finished", forceable},
		{"JobSet completes at once", jobsettest.Shape{}, func(s *model.Snapshot) { jobsettest.Succeed(s.Jobs[0]) }, toReplicas(1), "complete at once", forceable},
		{"nothing left to succeed", jobsettest.Shape{}, nil, toReplicas(0), "no Job would be left", forceable},
		{"too many pods", jobsettest.Shape{}, nil, toPods(100_001), "at most 100000", absolute},
		{"too many Jobs", jobsettest.Shape{}, nil, toReplicas(10_001), "too large", absolute},
		{"a stopped pod fails the Job", jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 1, 4,
			"podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: NotIn, values: [143]}}]},")}, nil, toPods(2), "may exit with 137", forceable},
		{"maxFailedIndexes", jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 1, 4, "maxFailedIndexes: 3,")}, nil, toPods(2), "maxFailedIndexes is 3", absolute},
		{"Job's success policy", jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 1, 4, `successPolicy: {rules: [{succeededIndexes: "0,2-3"}]},`)}, nil, toPods(3), "names pod 3", absolute},
		{"pod names cut", jobsettest.Shape{Name: strings.Repeat("n", 51)}, nil, toPods(11), "cut short", forceable},
		{"NonIndexed", jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 1, 2, "completionMode: NonIndexed,")}, nil, toPods(3), "--strategy recreate", absolute},
		{"finished", jobsettest.Shape{Status: jobsettest.FailedStatus}, nil, toPods(2), "already finished", absolute},
		{"being deleted", jobsettest.Shape{Meta: `deletionTimestamp: "2026-01-01T12:00:09Z",`}, nil, toReplicas(3), "being deleted", absolute},
		{"owner", jobsettest.Shape{Meta: `ownerReferences: [{kind: TrainJob, name: llm}],`}, nil, toReplicas(3), "TrainJob llm owns it", absolute},
		{"Argo CD", jobsettest.Shape{Meta: `annotations: {argocd.argoproj.io/tracking-id: x},`}, nil, toReplicas(3), "Argo CD", forceable},
		{"Argo CD under label tracking", jobsettest.Shape{Meta: `managedFields: [{manager: argocd-application-controller}],`}, nil, toReplicas(3), "Argo CD", forceable},
		{"Flux", jobsettest.Shape{Meta: `labels: {helm.toolkit.fluxcd.io/name: x},`}, nil, toReplicas(3), "Flux", forceable},
		{"foreign controller", jobsettest.Shape{Spec: `managedBy: example.com/other,`}, nil, toReplicas(3), "example.com/other runs it", absolute},
		{"finalizer", jobsettest.Shape{Meta: `finalizers: [example.com/hold],`}, nil, toReplicas(3), "example.com/hold", absolute},
		{"claim", jobsettest.Shape{Spec: jobsettest.DeleteClaim}, nil, toReplicas(3), "claim data-js", forceable},
		{"failed Job", jobsettest.Shape{}, func(s *model.Snapshot) { jobsettest.End(s.Jobs[1], batchv1.JobFailureTarget, "", 1) }, toReplicas(3), "restart is being handled", absolute},
		{"the template has the size and a Job does not", jobsettest.Shape{}, func(s *model.Snapshot) {
			s.Jobs[1].Spec.Parallelism = new(int32(6))
			s.Jobs[1].ManagedFields = []metav1.ManagedFieldsEntry{{FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:parallelism":{}}}`)}}
		}, toPods(4), "js-w-1 was itself resized to 6", absolute},
		{"a Job of an earlier shrink holds a name", jobsettest.Shape{}, func(s *model.Snapshot) {
			s.Strays = []*batchv1.Job{{ObjectMeta: metav1.ObjectMeta{Name: "js-w-2", DeletionTimestamp: new(jobsettest.Second(1))}}}
		}, toReplicas(3), "still being deleted: js-w-2", absolute},
		{"precondition", jobsettest.Shape{}, nil, Request{Pods: new(int32(2)), CurrentReplicas: new(int32(3))}, "has 2 Jobs, not 3", absolute},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			s := test.shape.Running(t)
			if test.prepare != nil {
				test.prepare(s)
			}
			_, err := Scale(s, test.opts, Cluster{})
			refusal, ok := errors.AsType[*model.RefusedError](err)
			if !ok || !strings.Contains(err.Error(), test.want) || refusal.Forceable != test.forceable {
				t.Fatalf("got %#v, want a refusal with %q and Forceable %t", err, test.want, test.forceable)
			}
			test.opts.Force = true
			plan, err := Scale(s, test.opts, Cluster{})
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
		shape jobsettest.Shape
		opts  Request
	}{
		"the coordinator stays":                       {jobsettest.Shape{Spec: `coordinator: {replicatedJob: w, podIndex: 1},`}, toPods(2)},
		"parallelism meets the work":                  {jobsettest.Shape{ReplicatedJobs: `{name: w, template: {spec: {completions: 4}}}`}, toPods(4)},
		"Flux is switched off":                        {jobsettest.Shape{Meta: `labels: {kustomize.toolkit.fluxcd.io/name: x}, annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled},`}, toReplicas(3)},
		"the built-in controller":                     {jobsettest.Shape{Spec: `managedBy: jobset.sigs.k8s.io/jobset-controller,`}, toReplicas(3)},
		"an edit, and an owner that is no controller": {jobsettest.Shape{Meta: `ownerReferences: [{kind: TrainJob, name: llm}],`}, toPods(2)},
		"the size of a finished one":                  {jobsettest.Shape{Status: jobsettest.FailedStatus}, toPods(4)},
		"NonIndexed, by recreating":                   {jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 1, 2, "completionMode: NonIndexed,")}, recreating(toPods(3))},
		"no Jobs of an uncounted one":                 {jobsettest.Shape{Spec: `successPolicy: {operator: All, targetReplicatedJobs: [a]},`, ReplicatedJobs: jobsettest.ReplicatedJob("a", 1, 1, "") + "," + jobsettest.ReplicatedJob("b", 1, 1, "")}, Request{ReplicatedJob: "b", Replicas: new(int32(0))}},
	}
	for name, test := range tests {
		if _, err := Scale(test.shape.Running(t), test.opts, Cluster{}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestReplicasAreEditedOnlyWhereTheControllerCopes(t *testing.T) {
	s := jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 3, 1, "")}.Running(t)
	method := func() model.Method {
		plan, err := Scale(s, toReplicas(2), Cluster{Editable: true})
		if err != nil {
			t.Fatal(err)
		}
		return plan.Method
	}
	if got := method(); got != model.MethodInPlace {
		t.Errorf("got %s, want an edit", got)
	}
	jobsettest.Succeed(s.Jobs[2])
	if got := method(); got != model.MethodReplace {
		t.Errorf("got %s, which lets a surplus Job's success count", got)
	}
}

func TestWrittenSizes(t *testing.T) {
	tests := []struct {
		container string
		opts      Request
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
		rjob := strings.Replace(jobsettest.ReplicatedJob("w", 2, 4, ""), "name: main", "name: main, "+test.container, 1)
		plan, err := Scale(jobsettest.Shape{ReplicatedJobs: rjob}.Running(t), test.opts, Cluster{})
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
