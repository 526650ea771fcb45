package files

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// share points the parts of a pod at those of the pod before it, where they are equal. A list has the
// replicas of a workload side by side, and a snapshot never changes its objects.
func share(pod, before *corev1.Pod) {
	pod.Status.Conditions = slices.Clone(pod.Status.Conditions) // the decoder leaves room for more
	if before == nil {
		return
	}
	same(&pod.Labels, before.Labels)
	same(&pod.Annotations, before.Annotations)
	same(&pod.OwnerReferences, before.OwnerReferences)
	same(&pod.Spec.Tolerations, before.Spec.Tolerations)
	same(&pod.Spec.Affinity, before.Spec.Affinity)
	same(&pod.Spec.SecurityContext, before.Spec.SecurityContext)
	// The volume of the service account's token has another name in each pod.
	pairwise(pod.Spec.Volumes, before.Spec.Volumes, func(v, other *corev1.Volume) { same(&v.Projected, other.Projected) })
	pairwise(pod.Spec.InitContainers, before.Spec.InitContainers, shareContainer)
	pairwise(pod.Spec.Containers, before.Spec.Containers, shareContainer)
	pairwise(pod.Status.ContainerStatuses, before.Status.ContainerStatuses, func(c, other *corev1.ContainerStatus) {
		same(&c.Resources, other.Resources)
		same(&c.AllocatedResources, other.AllocatedResources)
		same(&c.User, other.User)
	})
}

func shareContainer(c, other *corev1.Container) {
	same(&c.Env, other.Env)
	same(&c.Args, other.Args)
	same(&c.Command, other.Command)
	same(&c.Ports, other.Ports)
	same(&c.Resources, other.Resources)
	same(&c.LivenessProbe, other.LivenessProbe)
	same(&c.ReadinessProbe, other.ReadinessProbe)
	same(&c.SecurityContext, other.SecurityContext)
}

func same[T any](own *T, other T) {
	if reflect.DeepEqual(*own, other) {
		*own = other
	}
}

func pairwise[T any](own, others []T, visit func(own, other *T)) {
	for i := range min(len(own), len(others)) {
		visit(&own[i], &others[i])
	}
}
