package podfit

import (
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// Requests is what the scheduler reserves for the pod, with its init containers, sidecars, overhead and any
// resize under way. The pod may be made from a template, where a limit without a request stands for both.
func Requests(pod *corev1.Pod) corev1.ResourceList {
	defaulted := *pod
	defaulted.Spec.Containers = withDefaultRequests(pod.Spec.Containers)
	defaulted.Spec.InitContainers = withDefaultRequests(pod.Spec.InitContainers)
	requests := resourcehelper.PodRequests(&defaulted, resourcehelper.PodResourcesOptions{UseStatusResources: true})
	if pod.Spec.Resources != nil {
		addAbsent(requests, pod.Spec.Resources.Limits)
	}
	return requests
}

func withDefaultRequests(containers []corev1.Container) []corev1.Container {
	containers = slices.Clone(containers)
	for i := range containers {
		resources := &containers[i].Resources
		requests := corev1.ResourceList{}
		maps.Copy(requests, resources.Requests)
		addAbsent(requests, resources.Limits)
		resources.Requests = requests
	}
	return containers
}

func addAbsent(list, defaults corev1.ResourceList) {
	for name, amount := range defaults {
		if _, ok := list[name]; !ok {
			list[name] = amount.DeepCopy()
		}
	}
}

// Needs is Requests and the one pod slot that the pod takes.
func Needs(pod *corev1.Pod) corev1.ResourceList {
	needs := Requests(pod)
	needs[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return needs
}

// Free is what the node has left beside the pods on it. Pods that have ended hold nothing.
func Free(node *corev1.Node, hosted []*corev1.Pod) corev1.ResourceList {
	free := corev1.ResourceList{}
	addAbsent(free, node.Status.Allocatable)
	for _, pod := range hosted {
		if !podfacts.Ended(pod) {
			subtract(free, Needs(pod))
		}
	}
	return free
}

func subtract(free, needs corev1.ResourceList) {
	for name, amount := range needs {
		left := free[name]
		left.Sub(amount)
		free[name] = left
	}
}

// Shortage is a resource of which too little is free.
type Shortage struct {
	Name         corev1.ResourceName
	Needed, Free resource.Quantity
}

func (s Shortage) String() string {
	return fmt.Sprintf("needs %s=%s, and %s is free", s.Name, &s.Needed, &s.Free)
}

// Shortages lists, by name, the resources of which less is free than is needed.
func Shortages(needs, free corev1.ResourceList) []Shortage {
	var shortages []Shortage
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		needed, left := needs[name], free[name]
		if left.Sign() < 0 {
			left = resource.Quantity{}
		}
		if needed.Cmp(left) > 0 {
			shortages = append(shortages, Shortage{name, needed, left})
		}
	}
	return shortages
}

// timesInto says how often needs go into free, and which resource runs out first. It is math.MaxInt32 if nothing is needed.
func timesInto(needs, free corev1.ResourceList) (times int, scarcest corev1.ResourceName) {
	times = math.MaxInt32
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		each := schedulerUnits(name, needs[name])
		if each <= 0 {
			continue
		}
		n := max(schedulerUnits(name, free[name])/each, 0)
		if n < int64(times) {
			times, scarcest = int(n), name
		}
	}
	return times, scarcest
}

func schedulerUnits(name corev1.ResourceName, amount resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		return amount.MilliValue()
	}
	return amount.Value()
}
