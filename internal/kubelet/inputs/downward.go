package inputs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubectl/pkg/util/fieldpath"
	resourceutil "k8s.io/kubectl/pkg/util/resource"
)

func fieldValue(pod *corev1.Pod, path string, at Placement) (string, error) {
	switch path {
	case "spec.nodeName":
		return pod.Spec.NodeName, nil
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case "status.hostIP", "status.hostIPs":
		return at.HostIP, nil
	case "status.podIP":
		return cmp.Or(at.PodIPs...), nil
	case "status.podIPs":
		return strings.Join(at.PodIPs, ","), nil
	default:
		return fieldpath.ExtractFieldPathAsString(pod, path)
	}
}

// resourceValue reads a request or limit. A limit that is not set is the pod's, else the node's.
func resourceValue(pod *corev1.Pod, container string, ref *corev1.ResourceFieldSelector, at Placement) (string, error) {
	name := cmp.Or(ref.ContainerName, container)
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if c.Name != name {
			continue
		}
		limits := corev1.ResourceList{}
		maps.Copy(limits, at.Allocatable)
		if pod.Spec.Resources != nil {
			maps.Copy(limits, pod.Spec.Resources.Limits)
		}
		for resource, limit := range c.Resources.Limits {
			if !limit.IsZero() {
				limits[resource] = limit
			}
		}
		c.Resources.Limits = limits
		return resourceutil.ExtractContainerResourceValue(ref, &c)
	}
	return "", fmt.Errorf("container %s not found", name)
}
