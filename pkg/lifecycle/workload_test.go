package lifecycle

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

func workloadYAML(kind WorkloadKind, spec, status string) string {
	group := "apps"
	if kind == Job {
		group = "batch"
	}
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: w, namespace: shop, uid: uid-w}, spec: {%s}, status: {%s}}", group, kind, spec, status)
}

// ownedBy makes the scene's pod one of workload "w", under another name.
func (s *scene) ownedBy(kind WorkloadKind, name string) *scene {
	ref := metav1.OwnerReference{Kind: string(kind), Name: "w", UID: "uid-w", Controller: new(true)}
	if kind == Deployment {
		ref.Kind, ref.Name, ref.UID = "ReplicaSet", "w-abc", "uid-rs"
		s.pod.Labels = map[string]string{"pod-template-hash": "abc"}
	}
	s.pod.OwnerReferences = []metav1.OwnerReference{ref}
	return s.named(name)
}

func (s *scene) named(name string) *scene {
	s.pod.Name, s.pod.UID = name, types.UID("uid-"+name)
	return s
}

const jobFailed = "failed: 1, conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded, message: too many}]"

var workloadCases = []struct {
	name, causes, fact string
	kind               WorkloadKind
	object             string
	build              func(*scene)
}{
	{"quota", "quota-exceeded", "limited: pods=1", Deployment, workloadYAML(Deployment, "", `conditions: [{type: ReplicaFailure, status: "True",
reason: FailedCreate, message: 'pods "w-1" is forbidden: exceeded quota: q, limited: pods=1'}]`), nil},
	{"admission", "pod-create-rejected", "PodSecurity", StatefulSet, workloadYAML(StatefulSet, "", ""), func(s *scene) {
		s.eventAbout(corev1.ObjectReference{Kind: "StatefulSet", Namespace: "shop", Name: "w"}, 5, 1, "FailedCreate", `pods "w-0" is forbidden: violates PodSecurity`)
	}},
	{"a refusal that has passed", "healthy", "1 of 1", StatefulSet, workloadYAML(StatefulSet, "", "readyReplicas: 1"), func(s *scene) {
		s.eventAbout(corev1.ObjectReference{Kind: "StatefulSet", Namespace: "shop", Name: "w"}, 5, 1, "FailedCreate", "exceeded quota")
	}},
	{"an evicted leftover", "healthy", "1 of 1", Deployment, workloadYAML(Deployment, "", "readyReplicas: 1"), func(s *scene) {
		s.add(s.ownedBy(Deployment, "a").ready(2).pod, newScene(s.t).ownedBy(Deployment, "b").failed("Evicted", "low on memory").pod)
	}},
	{"pods that fail alike are one finding", "container-crash", "code 1", Deployment, workloadYAML(Deployment, "replicas: 2", ""), func(s *scene) {
		s.add(s.ownedBy(Deployment, "a").looping("Error", 1).pod, newScene(s.t).ownedBy(Deployment, "b").looping("Error", 1).pod)
	}},
	{"a namesake's pod", "pods-pending", "0 of 1", StatefulSet, workloadYAML(StatefulSet, "", ""), func(s *scene) {
		s.ownedBy(StatefulSet, "a").looping("Error", 1).pod.OwnerReferences[0].UID = "earlier"
		s.add(s.pod)
	}},
	{"a rollout that is being undone", "pods-pending", "1 not yet updated", StatefulSet,
		workloadYAML(StatefulSet, "replicas: 2", "replicas: 2, readyReplicas: 2, updatedReplicas: 1, currentRevision: a, updateRevision: a"), nil},
	{"stalled", "rollout-stalled", "0 of 1", Deployment, workloadYAML(Deployment, "", "conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]"), nil},
	{"paused", "workload-suspended", "paused", Deployment, workloadYAML(Deployment, "paused: true", "replicas: 1, readyReplicas: 1"), nil},
	{"no nodes", "no-pods-wanted", "no node matches", DaemonSet, workloadYAML(DaemonSet, "", ""), nil},
	{"suspended", "workload-suspended", "suspended", Job, workloadYAML(Job, "suspend: true", ""), nil},
	{"a Job fails by its pod", "oom-killed", "memory", Job, workloadYAML(Job, "", jobFailed), func(s *scene) {
		s.add(s.ownedBy(Job, "a").failed("", "").ended("main", run("OOMKilled", 137, 2, 5)).pod)
	}},
	{"a Job whose pods are gone", "job-failed", "too many", Job, workloadYAML(Job, "", jobFailed), nil},
	{"a Job that succeeded on its second try", "succeeded", "1 pod", Job, workloadYAML(Job, "", "succeeded: 1, conditions: [{type: Complete, status: 'True'}]"),
		func(s *scene) { s.add(s.ownedBy(Job, "a").failed("", "").pod) }},
	{"reservation in use", "healthy", "1 of 4 cpu", Reservation, reservationYAML("w", "", "phase: Available, allocatable: {cpu: 4}, allocated: {cpu: 1}"), nil},
	{"reservation expired", "reservation-expired", "spec.expires", Reservation, reservationYAML("w", "expires: '2026-03-01T11:30:00Z'", "phase: Failed"), nil},
	{"reservation too large", "unschedulable-resources", "64 cpu (the largest has 4", Reservation,
		reservationYAML("w", "template: {spec: {containers: [{name: c, resources: {requests: {cpu: 64}}}]}}", "phase: Pending"), func(s *scene) {
			s.eventAbout(corev1.ObjectReference{Kind: "Reservation", Name: "w"}, 5, 1, "FailedScheduling", "0/1 nodes are available: 1 Insufficient cpu.")
		}},
}

func TestDiagnoseWorkload(t *testing.T) {
	for _, c := range workloadCases {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t).addYAML(c.object)
			if c.build != nil {
				c.build(s)
			}
			d, err := DiagnoseWorkload(Workload{c.kind, "shop", "w"}, &s.evidence, at(s.now))
			if err != nil {
				t.Fatal(err)
			}
			expectFindings(t, d.Findings, c.causes, c.fact)
			if want := diagnosis.Cause(c.causes).Verdict(); d.Verdict != want {
				t.Errorf("the verdict is %s, want %s", d.Verdict, want)
			}
		})
	}
}
