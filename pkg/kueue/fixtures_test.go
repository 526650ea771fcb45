package kueue

import (
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func parse[T any](t testing.TB, text string) *T {
	t.Helper()
	var obj T
	if err := yaml.Unmarshal([]byte(text), &obj); err != nil {
		t.Fatal(err)
	}
	return &obj
}

// captured reads Workloads that Kueue v0.17.0 wrote.
func captured(t testing.TB, file string) []*Workload {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", file))
	if err != nil {
		t.Fatal(err)
	}
	return parse[struct{ Items []*Workload }](t, string(data)).Items
}

// stateOf is the state of a JobSet among captured Workloads, for a user who may not read ClusterQueues.
func stateOf(t testing.TB, file, name string) *State {
	t.Helper()
	s := &State{WorkloadsKnown: true}
	s.Queues.Workloads = captured(t, file)
	for _, w := range s.Queues.Workloads {
		if owner := w.OwnerReferences[0]; owner.Name == name {
			s.Workloads = append(s.Workloads, w)
			s.Object = &metav1.ObjectMeta{Namespace: w.Namespace, Name: name, UID: owner.UID}
		}
	}
	if s.Queue() == "team" {
		s.Queues.Local = parse[LocalQueue](t, `{metadata: {name: team}, spec: {clusterQueue: research}}`)
	}
	return s
}

const gpu = "nvidia.com/gpu"

func gpuPods(name string, count int32, each string) PodSet {
	set := PodSet{Name: name, Count: count}
	set.Template.Spec.Containers = []corev1.Container{{
		Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{gpu: resource.MustParse(each)}},
	}}
	return set
}

// gpuQueue has GPUs of flavor a100. The quota may be followed by more fields.
func gpuQueue(t testing.TB, name, cohort, quota, used string) *ClusterQueue {
	t.Helper()
	return parse[ClusterQueue](t, `{metadata: {name: `+name+`}, spec: {cohortName: "`+cohort+`", resourceGroups: [{
		coveredResources: [nvidia.com/gpu], flavors: [{name: a100, resources: [{name: nvidia.com/gpu, nominalQuota: `+quota+`}]}]}]},
		status: {flavorsReservation: [{name: a100, resources: [{name: nvidia.com/gpu, total: `+used+`}]}]}}`)
}
