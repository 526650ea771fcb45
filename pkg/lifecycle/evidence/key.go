package evidence

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Object is a Kubernetes object: of its Go type if the kind is built in, and else unstructured.
type Object interface {
	metav1.Object
	runtime.Object
}

// The kinds that rules name most. Any other group and kind will do as well.
var (
	PodKind                = schema.GroupKind{Kind: "Pod"}
	NodeKind               = schema.GroupKind{Kind: "Node"}
	NamespaceKind          = schema.GroupKind{Kind: "Namespace"}
	ServiceKind            = schema.GroupKind{Kind: "Service"}
	SecretKind             = schema.GroupKind{Kind: "Secret"}
	ClaimKind              = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	DeploymentKind         = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	ReplicaSetKind         = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	StatefulSetKind        = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	DaemonSetKind          = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	ControllerRevisionKind = schema.GroupKind{Group: "apps", Kind: "ControllerRevision"}
	JobKind                = schema.GroupKind{Group: "batch", Kind: "Job"}
	CronJobKind            = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	LeaseKind              = schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}
	VolumeAttachmentKind   = schema.GroupKind{Group: "storage.k8s.io", Kind: "VolumeAttachment"}
	ReservationKind        = schema.GroupKind{Group: KoordinatorGroup, Kind: "Reservation"}
)

// Key names an object.
type Key struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// KeyOf names obj.
func KeyOf(obj Object) Key { return Key{KindOf(obj), obj.GetNamespace(), obj.GetName()} }

// NodeKey names a node.
func NodeKey(name string) Key { return Key{Kind: NodeKind, Name: name} }

// String is the form that kubectl accepts: "deployment/web", or "job.batch.volcano.sh/train".
func (k Key) String() string { return TypeName(k.Kind) + "/" + k.Name }

// Compare orders keys by namespace, kind and name.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Kind.Kind, other.Kind.Kind),
		cmp.Compare(k.Kind.Group, other.Kind.Group), cmp.Compare(k.Name, other.Name))
}

// TypeName is the word for a kind on a command line. It has the group unless the kind is built in.
func TypeName(kind schema.GroupKind) string {
	if BuiltIn(kind) || kind == ReservationKind {
		return strings.ToLower(kind.Kind)
	}
	return strings.ToLower(kind.String())
}

// BuiltIn reports whether the kind is in a group that Kubernetes itself serves.
func BuiltIn(kind schema.GroupKind) bool {
	return scheme.Scheme.IsGroupRegistered(kind.Group) ||
		kind.Group == "apiextensions.k8s.io" || kind.Group == "apiregistration.k8s.io"
}

// KindOf also knows the kind of a typed object, whose TypeMeta client-go leaves empty.
func KindOf(obj runtime.Object) schema.GroupKind {
	if _, isPod := obj.(*corev1.Pod); isPod {
		return PodKind
	}
	if kinds, _, err := scheme.Scheme.ObjectKinds(obj); err == nil {
		return kinds[0].GroupKind()
	}
	return obj.GetObjectKind().GroupVersionKind().GroupKind()
}

// Typed turns an unstructured object of a built-in kind into its Go type.
func Typed(obj runtime.Object) (Object, error) {
	if u, ok := obj.(*unstructured.Unstructured); ok && scheme.Scheme.Recognizes(u.GroupVersionKind()) {
		typed, err := scheme.Scheme.New(u.GroupVersionKind())
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, typed)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", u.GetKind(), u.GetName(), err)
		}
		obj = typed
	}
	if withMeta, ok := obj.(Object); ok && !meta.IsListType(obj) {
		return withMeta, nil
	}
	return nil, fmt.Errorf("%T is not a single Kubernetes object", obj)
}

// Decode reads a custom resource into a struct that declares the fields that a rule needs.
func Decode[T any](obj runtime.Object) (*T, bool) {
	u, ok := obj.(*unstructured.Unstructured)
	if !ok || u == nil {
		return nil, false
	}
	out := new(T)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, out) != nil {
		return nil, false
	}
	return out, true
}

// DecodeAll leaves out the objects that [Decode] refuses.
func DecodeAll[T any](objects []Object) (decoded []*T) {
	for _, obj := range objects {
		if one, ok := Decode[T](obj); ok {
			decoded = append(decoded, one)
		}
	}
	return decoded
}

// ComparePods orders pods by namespace, name and age.
func ComparePods(a, b *corev1.Pod) int {
	if order := cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name)); order != 0 {
		return order
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
}
