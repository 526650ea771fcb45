package client

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind names an API resource and the Go type T that its objects are read into.
//
// T is a type from k8s.io/api (sent as protobuf), metav1.PartialObjectMetadata
// (only metadata is sent), unstructured.Unstructured, or a struct of the
// caller's that embeds metav1.ObjectMeta and declares just the fields it needs.
type Kind[T any] struct {
	Resource schema.GroupVersionResource
	// ClusterScoped kinds ignore any namespace they are given.
	ClusterScoped bool
	// Install tells the user what to do when the cluster lacks the resource.
	Install string
}

// The built-in kinds that several packages read.
var (
	Pods         = Kind[corev1.Pod]{Resource: core("pods")}
	Events       = Kind[corev1.Event]{Resource: core("events")}
	Services     = Kind[corev1.Service]{Resource: core("services")}
	ConfigMaps   = Kind[corev1.ConfigMap]{Resource: core("configmaps")}
	Secrets      = Kind[corev1.Secret]{Resource: core("secrets")}
	Claims       = Kind[corev1.PersistentVolumeClaim]{Resource: core("persistentvolumeclaims")}
	Nodes        = Kind[corev1.Node]{Resource: core("nodes"), ClusterScoped: true}
	Namespaces   = Kind[corev1.Namespace]{Resource: core("namespaces"), ClusterScoped: true}
	Jobs         = Kind[batchv1.Job]{Resource: batchv1.SchemeGroupVersion.WithResource("jobs")}
	Deployments  = Kind[appsv1.Deployment]{Resource: appsv1.SchemeGroupVersion.WithResource("deployments")}
	ReplicaSets  = Kind[appsv1.ReplicaSet]{Resource: appsv1.SchemeGroupVersion.WithResource("replicasets")}
	StatefulSets = Kind[appsv1.StatefulSet]{Resource: appsv1.SchemeGroupVersion.WithResource("statefulsets")}
	DaemonSets   = Kind[appsv1.DaemonSet]{Resource: appsv1.SchemeGroupVersion.WithResource("daemonsets")}
	Leases       = Kind[coordinationv1.Lease]{Resource: coordinationv1.SchemeGroupVersion.WithResource("leases")}
)

func core(resource string) schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource(resource)
}

// As is the same resource read into another type, such as
// metav1.PartialObjectMetadata or unstructured.Unstructured.
func As[U, T any](kind Kind[T]) Kind[U] {
	return Kind[U](kind)
}

func (k Kind[T]) namespace(namespace string) string {
	if k.ClusterScoped {
		return ""
	}
	return namespace
}

// metaOf relies on the contract of Kind: T carries object metadata.
func metaOf[T any](obj *T) metav1.Object {
	return any(obj).(metav1.Object)
}
