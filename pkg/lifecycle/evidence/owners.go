package evidence

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// maxOwners bounds a chain of owners, which may be a circle.
const maxOwners = 8

// ownerKey names what a reference in the namespace points to.
func ownerKey(ref *metav1.OwnerReference, namespace string) Key {
	return Key{schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), namespace, ref.Name}
}

// Controller names the controller of obj. The key is zero if it has none.
func Controller(obj metav1.Object) Key {
	if ref := metav1.GetControllerOfNoCopy(obj); ref != nil {
		return ownerKey(ref, obj.GetNamespace())
	}
	return Key{}
}

// ownerRef is the reference to obj's controller, or else to its first owner: some operators set no controller.
func ownerRef(obj metav1.Object) *metav1.OwnerReference {
	if ref := metav1.GetControllerOfNoCopy(obj); ref != nil {
		return ref
	}
	if refs := obj.GetOwnerReferences(); len(refs) > 0 {
		return &refs[0]
	}
	return nil
}

// Owners names the owner of obj, the owner of that and so on, as far as the store shows. It goes by
// UID where it can, so that the pods of an earlier namesake belong to nothing.
func (s *Store) Owners(obj Object) []Key {
	var chain []Key
	for ref := ownerRef(obj); ref != nil && len(chain) < maxOwners; ref = ownerRef(obj) {
		key := ownerKey(ref, obj.GetNamespace())
		owner := s.Object(key)
		if owner == nil {
			chain = append(chain, key)
			if deployment, ok := deploymentOf(obj); ok {
				chain = append(chain, deployment)
			}
			break
		}
		if owner.GetUID() != ref.UID {
			break
		}
		chain, obj = append(chain, KeyOf(owner)), owner
	}
	return chain
}

// Owners is [Store.Owners], and asks for the first of them that the store lacks.
func (r *Reader) Owners(obj Object) []Key {
	chain := r.Store.Owners(obj)
	for _, key := range chain {
		if r.Object(key) == nil {
			break
		}
	}
	return chain
}

// deploymentOf tells a pod's Deployment by the hash in its ReplicaSet's name, which saves a request.
func deploymentOf(obj Object) (Key, bool) {
	key := Controller(obj)
	name, hashed := strings.CutSuffix(key.Name, "-"+obj.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey])
	return Key{DeploymentKind, key.Namespace, name}, hashed && key.Kind == ReplicaSetKind
}

// PodsOf returns the pods that an object owns at any depth. The object need not be in the store.
func (s *Store) PodsOf(key Key) []*corev1.Pod {
	if obj := s.Object(key); obj != nil {
		key = KeyOf(obj)
	}
	index := Remember(s, "pods by owner", func() map[Key][]*corev1.Pod {
		index := map[Key][]*corev1.Pod{}
		for _, pod := range s.pods {
			for _, owner := range s.Owners(pod) {
				index[owner] = append(index[owner], pod)
			}
		}
		for _, pods := range index {
			slices.SortFunc(pods, ComparePods)
		}
		return index
	})
	return slices.Clone(index[key])
}

// OwnerName names the workload that people know the pod by, as "Kind/name". The kind has its group
// if a built-in workload has the same one, as in "Job.batch.volcano.sh/train".
func (s *Store) OwnerName(pod *corev1.Pod) string {
	key := Controller(pod)
	if deployment, ok := deploymentOf(pod); ok {
		key = deployment
	}
	if key.Kind == JobKind {
		if name := pod.Labels["jobset.sigs.k8s.io/jobset-name"]; name != "" {
			return "JobSet/" + name
		}
		if job := s.Object(key); job != nil {
			key = cmp.Or(Controller(job), key)
		}
	}
	switch kind := key.Kind; {
	case key.Name == "" || kind == NodeKind:
		return ""
	case !BuiltIn(kind) && slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "Job"}, kind.Kind):
		return kind.String() + "/" + key.Name
	}
	return key.Kind.Kind + "/" + key.Name
}
