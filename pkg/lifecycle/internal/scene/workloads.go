package scene

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

func WorkloadYAML(kind schema.GroupKind, spec, status string) string {
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: w, namespace: shop, uid: uid-w}, spec: {%s}, status: {%s}}",
		kind.Group, kind.Kind, spec, status)
}

// OwnedBy makes the scene's pod one of workload "w", under another name.
func (s *Scene) OwnedBy(kind schema.GroupKind, name string) *Scene {
	ref := metav1.OwnerReference{APIVersion: kind.Group + "/v1", Kind: kind.Kind, Name: "w", UID: "uid-w", Controller: new(true)}
	if kind == evidence.DeploymentKind {
		ref.Kind, ref.Name, ref.UID = "ReplicaSet", "w-abc", "uid-rs"
		s.Pod.Labels = map[string]string{"pod-template-hash": "abc"}
	}
	s.Pod.OwnerReferences = []metav1.OwnerReference{ref}
	return s.Named(name)
}

func (s *Scene) Named(name string) *Scene {
	s.Pod.Name, s.Pod.UID = name, types.UID("uid-"+name)
	return s
}

const JobFailed = "failed: 1, conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded, message: too many}]"
