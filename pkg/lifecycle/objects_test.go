package lifecycle_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

func widgetYAML(status string) string {
	return "{apiVersion: example.test/v1, kind: Widget, metadata: {name: a, namespace: shop, uid: uid-a, generation: 2}," +
		" spec: {replicas: 2}, status: {" + status + "}}"
}

var widget = evidence.Key{Kind: schema.GroupKind{Group: "example.test", Kind: "Widget"}, Namespace: "shop", Name: "a"}

func TestAnyKindIsJudgedByItsStatusAndWhatItOwns(t *testing.T) {
	const ready = "conditions: [{type: Ready, status: 'True'}]"
	const ofWidget = "ownerReferences: [{apiVersion: example.test/v1, kind: Widget, name: a, uid: uid-a, controller: true}], name: w,"
	owning := func(kind schema.GroupKind, status string) string {
		return strings.Replace(scene.WorkloadYAML(kind, "", status), "name: w,", ofWidget, 1)
	}
	crashing := func(s *scene.Scene) {
		s.AddYAML(owning(evidence.StatefulSetKind, "")).Add(s.OwnedBy(evidence.StatefulSetKind, "w-0").Looping("Error", 1).Pod)
	}
	failedJob := func(s *scene.Scene) { s.AddYAML(owning(evidence.JobKind, scene.JobFailed)) }
	for name, c := range map[string]struct {
		status, causes, fact string
		build                func(*scene.Scene)
	}{
		"no operator":                {"", "object-not-ready", "asks for pods", nil},
		"a status that says nothing": {"url: x", "healthy", "exists", nil},
		"running, as Tekton writes":  {"conditions: [{type: Succeeded, status: Unknown, reason: Running}]", "object-not-ready", "Running", nil},
		"failed, as Tekton writes":   {"conditions: [{type: Succeeded, status: 'False', reason: Failed}]", "object-failed", "Failed", nil},
		"aborted, as Volcano writes": {"state: {phase: Aborted}", "object-failed", "Aborted", nil},
		"a route that is refused":    {"parents: [{conditions: [{type: Accepted, status: 'False'}]}]", "object-not-ready", "Accepted", nil},
		"ready and red":              {"phase: Ready, health: red", "object-failed", "red", nil},
		"degraded health":            {"health: {status: Degraded}", "object-failed", "Degraded", nil},
		"a phase under way":          {"phase: Setting up primary", "object-not-ready", "primary", nil},
		"a phase of failure":         {"status: CreateFailed", "object-failed", "CreateFailed", nil},
		"ready is false":             {"ready: false", "object-not-ready", "Ready=False", nil},
		"ready":                      {ready, "healthy", "Ready=True", nil},
		"stale":                      {"observedGeneration: 1, " + ready, "status-stale", "generation 1", nil},
		"stale, as Argo writes":      {"observedGeneration: '1', phase: Healthy", "status-stale", "generation 1", nil},
		"stale in its condition":     {"conditions: [{type: Ready, status: 'True', observedGeneration: 1}]", "status-stale", "is at 2", nil},
		"not ready":                  {"conditions: [{type: Ready, status: 'False', message: no issuer}]", "object-not-ready", "no issuer", nil},
		"reconciling":                {"conditions: [{type: Reconciling, status: 'True', message: fetching}]", "object-not-ready", "fetching", nil},
		"short of replicas":          {"readyReplicas: 1", "object-not-ready", "1 of 2", nil},
		"stalled":                    {"conditions: [{type: Stalled, status: 'True', message: bad chart}]", "object-failed", "bad chart", nil},
		"failed, as Spark writes":    {"applicationState: {state: FAILED, errorMessage: driver lost}", "object-failed", "driver lost", nil},
		"a pod two levels down":      {ready, "container-crash", "code 1", crashing},
		"its pod is the cause":       {"phase: Degraded", "container-crash", "code 1", crashing},
		"a Job of its own failed":    {"", "job-failed", "job/w: ", failedJob},
		"it got over that Job":       {ready, "healthy", "Ready=True", failedJob},
		"completed":                  {"conditions: [{type: Completed, status: 'True'}]", "succeeded", "Completed", failedJob},
		"completed, not serving":     {"conditions: [{type: Completed, status: 'True'}, {type: Available, status: 'False'}]", "object-not-ready", "Available=False", nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t).AddYAML(widgetYAML(c.status))
			if c.build != nil {
				c.build(s)
			}
			d, err := lifecycle.DiagnoseWorkload(widget, &s.Snapshot, scene.At(s.Now))
			if err != nil {
				t.Fatal(err)
			}
			scene.ExpectFindings(t, d.Findings, c.causes, c.fact)
		})
	}
}

func TestOnlyConfigurationPassesWithNeitherStatusNorPods(t *testing.T) {
	const group = "groups: [{template: {spec: {containers: [{name: a}]}}}]"
	for _, c := range []struct{ kind, spec, cause string }{
		{"Cluster", group, "object-not-ready"}, {"TrainingRuntime", group, "healthy"},
		{"Backup", "schedule: '@daily', " + group, "healthy"}, {"Monitor", "port: 80", "healthy"},
	} {
		s := scene.New(t).AddYAML(strings.NewReplacer("Widget", c.kind, "replicas: 2", c.spec).Replace(widgetYAML("")))
		key := widget
		key.Kind.Kind = c.kind
		if d, _ := lifecycle.DiagnoseWorkload(key, &s.Snapshot, scene.At(s.Now)); scene.CausesOf(d.Findings) != c.cause {
			t.Errorf("%s: got %+v", c.kind, d.Findings)
		}
	}
}

func TestAnObjectThatIsBeingDeletedIsNotWell(t *testing.T) {
	s := scene.New(t).AddYAML(strings.Replace(widgetYAML(""), "uid:", "deletionTimestamp: '2026-03-01T12:00:00Z', finalizers: [a.b/c], uid:", 1))
	d, _ := lifecycle.DiagnoseWorkload(widget, &s.Snapshot, scene.At(s.Now))
	scene.ExpectFindings(t, d.Findings, "terminating", "2m, held by finalizer a.b/c")
}

func TestScopeCoversWorkloads(t *testing.T) {
	run := func(name, minute, status string) string {
		return strings.Replace(scene.WorkloadYAML(evidence.JobKind, "", status), "name: w, namespace: shop, uid: uid-w",
			"name: "+name+", namespace: shop, uid: uid-"+name+", creationTimestamp: '2026-03-01T11:"+minute+":00Z',"+
				" ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: c, uid: c, controller: true}]", 1) + "\n---\n"
	}
	const complete = "conditions: [{type: Complete, status: 'True'}]"
	for name, c := range map[string]struct {
		objects   string
		failedPod bool
		want      diagnosis.Verdict
	}{
		"scaled to 0":                  {objects: scene.WorkloadYAML(evidence.DeploymentKind, "replicas: 0", ""), want: diagnosis.Healthy},
		"a DaemonSet for other nodes":  {objects: scene.WorkloadYAML(evidence.DaemonSetKind, "", ""), want: diagnosis.Healthy},
		"no pods yet":                  {objects: scene.WorkloadYAML(evidence.DeploymentKind, "", ""), want: diagnosis.Waiting},
		"not yet available":            {objects: scene.WorkloadYAML(evidence.DeploymentKind, "minReadySeconds: 300", "readyReplicas: 1"), want: diagnosis.Waiting},
		"a failed Job with no pods":    {objects: run("w", "00", scene.JobFailed), want: diagnosis.Failing},
		"a failed try of a done Job":   {objects: run("w", "00", complete), failedPod: true, want: diagnosis.Healthy},
		"a CronJob that has recovered": {objects: run("w", "00", scene.JobFailed) + run("x", "10", complete), failedPod: true, want: diagnosis.Healthy},
		"one whose last run failed":    {objects: run("w", "20", scene.JobFailed) + run("x", "10", complete), want: diagnosis.Failing},
	} {
		s := scene.New(t).AddYAML(c.objects)
		s.Add(s.Ready(2).Pod).Snapshot.Time = scene.At(s.Now)
		if c.failedPod {
			s.Add(scene.New(t).OwnedBy(evidence.JobKind, "try").Failed("", "").Pod)
		}
		inScope := evidence.InScope(client.Query{})
		workloads := slices.DeleteFunc(s.Snapshot.Objects(), func(obj evidence.Object) bool { return !inScope(obj) })
		if got := lifecycle.DiagnoseScope(s.Snapshot.Pods(), workloads, &s.Snapshot); got.Verdict() != c.want {
			t.Errorf("%s: got %s, want %s: %+v", name, got.Verdict(), c.want, got.Items())
		}
	}
}

func TestChangesNameFieldsAndHideSecrets(t *testing.T) {
	replicaSet := func(revision, container, status string) string {
		return fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: w-%s, namespace: shop, uid: uid-rs,
annotations: {deployment.kubernetes.io/revision: "%s"}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: w, uid: uid-w, controller: true}]},
spec: {template: {spec: {containers: [%s]}}}, status: {%s}}`, map[string]string{"1": "old", "2": "abc"}[revision], revision, container, status)
	}
	const before = `{name: main, image: "a:1", args: [--password, old-hunter2], env: [{name: MODE, value: fast}, {name: DB, value: "pg://u:old-hunter2@db"}]}`
	const after = `{name: main, image: "a:2", args: [--password, new-hunter2], env: [{name: DB, value: "pg://u:new-hunter2@db"}, {name: API_TOKEN, value: hunter2hunter2}]}`
	deployment := strings.Replace(scene.WorkloadYAML(evidence.DeploymentKind, "template: {spec: {containers: ["+after+"]}}", ""),
		"uid: uid-w", `uid: uid-w, annotations: {deployment.kubernetes.io/revision: "2"}`, 1)
	diagnose := func(oldStatus string) diagnosis.Finding {
		s := scene.New(t).AddYAML(deployment).AddYAML(replicaSet("1", before, oldStatus)).AddYAML(replicaSet("2", after, ""))
		return s.OwnedBy(evidence.DeploymentKind, "p").Looping("Error", 1).Diagnose().Findings[0]
	}
	want := []diagnosis.Change{
		{Field: "spec.containers[main].image", From: "a:1", To: "a:2"},
		{Field: "spec.containers[main].args", From: "--password ***", To: "--password ***"},
		{Field: "spec.containers[main].env[API_TOKEN].value", To: "***"},
		{Field: "spec.containers[main].env[DB].value", From: "pg://u:***@db", To: "pg://u:***@db"},
		{Field: "spec.containers[main].env[MODE].value", From: "fast"},
	}
	if diff := cmp.Diff(want, diagnose("availableReplicas: 1").Changes); diff != "" {
		t.Error(diff)
	}
	if f := diagnose("replicas: 1"); f.Changes != nil || strings.Contains(fmt.Sprint(f.Next), "undo") {
		t.Errorf("the revision before was not well either, but got %+v", f)
	}
}
