package lifecycle_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

var workloadCases = []struct {
	name, causes, fact string
	kind               schema.GroupKind
	object             string
	build              func(*scene.Scene)
}{
	{"quota", "quota-exceeded", "limited: pods=1", evidence.DeploymentKind, scene.WorkloadYAML(evidence.DeploymentKind, "", `conditions: [{type: ReplicaFailure, status: "True",
reason: FailedCreate, message: 'pods "w-1" is forbidden: exceeded quota: q, limited: pods=1'}]`), nil},
	{"admission", "pod-create-rejected", "PodSecurity", evidence.StatefulSetKind, scene.WorkloadYAML(evidence.StatefulSetKind, "", ""), func(s *scene.Scene) {
		s.EventAbout(corev1.ObjectReference{Kind: "StatefulSet", Namespace: "shop", Name: "w"}, 5, 1, "FailedCreate", `pods "w-0" is forbidden: violates PodSecurity`)
	}},
	{"a refusal that has passed", "healthy", "1 of 1", evidence.StatefulSetKind, scene.WorkloadYAML(evidence.StatefulSetKind, "", "readyReplicas: 1"), func(s *scene.Scene) {
		s.EventAbout(corev1.ObjectReference{Kind: "StatefulSet", Namespace: "shop", Name: "w"}, 5, 1, "FailedCreate", "exceeded quota")
	}},
	{"an evicted leftover", "healthy", "1 of 1", evidence.DeploymentKind, scene.WorkloadYAML(evidence.DeploymentKind, "", "readyReplicas: 1"), func(s *scene.Scene) {
		s.Add(s.OwnedBy(evidence.DeploymentKind, "a").Ready(2).Pod, scene.New(s.T).OwnedBy(evidence.DeploymentKind, "b").Failed("Evicted", "low on memory").Pod)
	}},
	{"pods that fail alike are one finding", "container-crash", "code 1", evidence.DeploymentKind, scene.WorkloadYAML(evidence.DeploymentKind, "replicas: 2", ""), func(s *scene.Scene) {
		s.Add(s.OwnedBy(evidence.DeploymentKind, "a").Looping("Error", 1).Pod, scene.New(s.T).OwnedBy(evidence.DeploymentKind, "b").Looping("Error", 1).Pod)
	}},
	{"a namesake's pod", "pods-pending", "0 of 1", evidence.StatefulSetKind, scene.WorkloadYAML(evidence.StatefulSetKind, "", ""), func(s *scene.Scene) {
		s.OwnedBy(evidence.StatefulSetKind, "a").Looping("Error", 1).Pod.OwnerReferences[0].UID = "earlier"
		s.Add(s.Pod)
	}},
	{"a rollout that is being undone", "pods-pending", "1 not yet updated", evidence.StatefulSetKind,
		scene.WorkloadYAML(evidence.StatefulSetKind, "replicas: 2", "replicas: 2, readyReplicas: 2, updatedReplicas: 1, currentRevision: a, updateRevision: a"), nil},
	{"OnDelete", "rollout-held", "OnDelete", evidence.StatefulSetKind,
		scene.WorkloadYAML(evidence.StatefulSetKind, "updateStrategy: {type: OnDelete}", "replicas: 1, readyReplicas: 1"), nil},
	{"minReadySeconds", "pods-pending", "minReadySeconds of 300", evidence.DeploymentKind,
		scene.WorkloadYAML(evidence.DeploymentKind, "minReadySeconds: 300", "readyReplicas: 1"), nil},
	{"a terminating pod is no rollout", "terminating-grace-period", "being deleted", evidence.StatefulSetKind,
		scene.WorkloadYAML(evidence.StatefulSetKind, "", "replicas: 1"), func(s *scene.Scene) {
			s.Add(s.OwnedBy(evidence.StatefulSetKind, "w-0").Ready(2).Deleted(119, 30).Pod)
		}},
	{"stalled", "rollout-stalled", "0 of 1", evidence.DeploymentKind, scene.WorkloadYAML(evidence.DeploymentKind, "", "conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]"), nil},
	{"paused", "workload-suspended", "paused", evidence.DeploymentKind, scene.WorkloadYAML(evidence.DeploymentKind, "paused: true", "replicas: 1, readyReplicas: 1"), nil},
	{"no nodes", "no-pods-wanted", "no node matches", evidence.DaemonSetKind, scene.WorkloadYAML(evidence.DaemonSetKind, "", ""), nil},
	{"suspended", "workload-suspended", "suspended", evidence.JobKind, scene.WorkloadYAML(evidence.JobKind, "suspend: true", ""), nil},
	{"a Job fails by its pod", "oom-killed", "memory", evidence.JobKind, scene.WorkloadYAML(evidence.JobKind, "", scene.JobFailed), func(s *scene.Scene) {
		s.Add(s.OwnedBy(evidence.JobKind, "a").Failed("", "").Ended("main", scene.Run("OOMKilled", 137, 2, 5)).Pod)
	}},
	{"a Job whose pods are gone", "job-failed", "too many", evidence.JobKind, scene.WorkloadYAML(evidence.JobKind, "", scene.JobFailed), nil},
	{"a Job that succeeded on its second try", "succeeded", "1 pod", evidence.JobKind, scene.WorkloadYAML(evidence.JobKind, "", "succeeded: 1, conditions: [{type: Complete, status: 'True'}]"),
		func(s *scene.Scene) { s.Add(s.OwnedBy(evidence.JobKind, "a").Failed("", "").Pod) }},
	{"reservation in use", "healthy", "evidence: 1 of 4 cpu", evidence.ReservationKind, scene.ReservationYAML("w", "", "phase: Available, allocatable: {cpu: 4}, allocated: {cpu: 1}"), nil},
	{"reservation expired", "reservation-expired", "spec.expires", evidence.ReservationKind, scene.ReservationYAML("w", "expires: '2026-03-01T11:30:00Z'", "phase: Failed"), nil},
	{"reservation too large", "unschedulable-resources", "64 cpu (the largest has 4", evidence.ReservationKind,
		scene.ReservationYAML("w", "template: {spec: {containers: [{name: c, resources: {requests: {cpu: 64}}}]}}", "phase: Pending"), func(s *scene.Scene) {
			s.EventAbout(corev1.ObjectReference{Kind: "Reservation", Name: "w"}, 5, 1, "FailedScheduling", "0/1 nodes are available: 1 Insufficient cpu.")
		}},
}

func TestDiagnoseWorkload(t *testing.T) {
	for _, c := range workloadCases {
		t.Run(c.name, func(t *testing.T) {
			s := scene.New(t).AddYAML(c.object)
			if c.build != nil {
				c.build(s)
			}
			d, err := lifecycle.DiagnoseWorkload(evidence.Key{Kind: c.kind, Namespace: "shop", Name: "w"}, &s.Snapshot, scene.At(s.Now))
			if err != nil {
				t.Fatal(err)
			}
			scene.ExpectFindings(t, d.Findings, c.causes, c.fact)
			if c.causes == "terminating-grace-period" && d.State != "0 of 1 pod ready" {
				t.Errorf("the state is %q", d.State)
			}
			if want := diagnosis.Cause(c.causes).Verdict(); d.Verdict != want {
				t.Errorf("the verdict is %s, want %s", d.Verdict, want)
			}
		})
	}
}
