package apitype

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

func namespaced[T any](version schema.GroupVersion, resource string) client.Kind[T] {
	return client.Kind[T]{Resource: version.WithResource(resource)}
}

func clusterScoped[T any](version schema.GroupVersion, resource string) client.Kind[T] {
	return client.Kind[T]{Resource: version.WithResource(resource), ClusterScoped: true}
}

var (
	core        = corev1.SchemeGroupVersion
	koordinator = schema.GroupVersion{Group: evidence.ReservationKind.Group, Version: "v1alpha1"}
)

// Common lists the types that need no discovery.
var Common = []Type{
	typeOf(client.Pods, "Pod", "po"),
	typeOf(client.Deployments, "Deployment", "deploy"),
	typeOf(client.StatefulSets, "StatefulSet", "sts"),
	typeOf(client.DaemonSets, "DaemonSet", "ds"),
	typeOf(client.ReplicaSets, "ReplicaSet", "rs"),
	typeOf(client.Jobs, "Job", ""),
	typeOf(client.Services, "Service", "svc"),
	typeOf(client.Claims, "PersistentVolumeClaim", "pvc"),
	typeOf(client.Nodes, "Node", "no"),
	typeOf(client.Namespaces, "Namespace", "ns"),
	typeOf(client.ConfigMaps, "ConfigMap", "cm"),
	typeOf(client.Leases, "Lease", ""),
	typeOf(namespaced[metav1.PartialObjectMetadata](core, "secrets"), "Secret", ""),
	typeOf(namespaced[corev1.ServiceAccount](core, "serviceaccounts"), "ServiceAccount", "sa"),
	typeOf(clusterScoped[corev1.PersistentVolume](core, "persistentvolumes"), "PersistentVolume", "pv"),
	typeOf(namespaced[batchv1.CronJob](batchv1.SchemeGroupVersion, "cronjobs"), "CronJob", "cj"),
	typeOf(namespaced[appsv1.ControllerRevision](appsv1.SchemeGroupVersion, "controllerrevisions"),
		"ControllerRevision", ""),
	typeOf(namespaced[discoveryv1.EndpointSlice](discoveryv1.SchemeGroupVersion, "endpointslices"), "EndpointSlice", ""),
	typeOf(namespaced[networkingv1.Ingress](networkingv1.SchemeGroupVersion, "ingresses"), "Ingress", "ing"),
	typeOf(namespaced[autoscalingv2.HorizontalPodAutoscaler](autoscalingv2.SchemeGroupVersion, "horizontalpodautoscalers"),
		"HorizontalPodAutoscaler", "hpa"),
	typeOf(namespaced[policyv1.PodDisruptionBudget](policyv1.SchemeGroupVersion, "poddisruptionbudgets"),
		"PodDisruptionBudget", "pdb"),
	typeOf(clusterScoped[storagev1.StorageClass](storagev1.SchemeGroupVersion, "storageclasses"), "StorageClass", "sc"),
	typeOf(clusterScoped[storagev1.VolumeAttachment](storagev1.SchemeGroupVersion, "volumeattachments"),
		"VolumeAttachment", ""),
	typeOf(client.Kind[unstructured.Unstructured]{
		Resource: koordinator.WithResource("reservations"), ClusterScoped: true, Install: "Koordinator is not installed",
	}, "Reservation", ""),
}

// CommonKind returns the common type of that kind.
func CommonKind(kind schema.GroupKind) (Type, bool) {
	return findCommon(func(t Type) bool { return t.Kind == kind })
}

// CommonWord returns the common type that a word such as "deploy" or "jobs.v1.batch" stands for.
func CommonWord(word string) (Type, bool) {
	return findCommon(func(t Type) bool { return Names(word, t.Resource, t.Kind.Kind, t.Short) })
}

func findCommon(match func(Type) bool) (Type, bool) {
	if i := slices.IndexFunc(Common, match); i >= 0 {
		return Common[i], true
	}
	return Type{}, false
}

// Names reports whether a word on a command line stands for a resource that also has the other names.
func Names(word string, resource schema.GroupVersionResource, others ...string) bool {
	name, group, _ := strings.Cut(strings.ToLower(word), ".")
	groups := []string{"", resource.Group, resource.Version + "." + resource.Group, resource.Version}
	return name != "" && slices.Contains(groups, group) &&
		slices.ContainsFunc(append(others, resource.Resource), func(s string) bool { return strings.EqualFold(s, name) })
}
