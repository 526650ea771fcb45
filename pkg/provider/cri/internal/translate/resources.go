package translate

import (
	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/podspec"
)

// The kernel's bounds and the kubelet's conventions.
const (
	cpuPeriodMicros    = 100_000
	minCPUQuotaMicros  = 1_000
	sharesPerCPU       = 1024
	minShares          = 2
	maxShares          = 262_144
	guaranteedOOMScore = -997
	bestEffortOOMScore = 1000
)

// Resources returns the cgroup settings of a container.
func (n Node) Resources(c provider.Container) *runtimeapi.LinuxContainerResources {
	requests, limits := c.Spec.Resources.Requests, c.Spec.Resources.Limits
	cpu := requests.Cpu()
	if _, requested := requests[corev1.ResourceCPU]; !requested {
		cpu = limits.Cpu()
	}
	resources := &runtimeapi.LinuxContainerResources{
		CpuShares:          min(max(cpu.MilliValue()*sharesPerCPU/1000, minShares), maxShares),
		MemoryLimitInBytes: limits.Memory().Value(),
		OomScoreAdj:        n.oomScore(c.Pod.Status.QOSClass, requests.Memory().Value()),
	}
	if limit := limits.Cpu().MilliValue(); limit > 0 {
		resources.CpuPeriod = cpuPeriodMicros
		resources.CpuQuota = max(limit*cpuPeriodMicros/1000, minCPUQuotaMicros)
	}
	if n.UnifiedCgroups {
		// Otherwise the kernel kills one process, and the container may run on without it.
		resources.Unified = map[string]string{"memory.oom.group": "1"}
	}
	return resources
}

// oomScore makes the kernel kill first what asked for least, when the machine runs out of memory.
func (n Node) oomScore(class corev1.PodQOSClass, memoryRequest int64) int64 {
	switch class {
	case corev1.PodQOSGuaranteed:
		return guaranteedOOMScore
	case corev1.PodQOSBurstable:
		share := 1000 * float64(memoryRequest) / float64(max(n.MemoryBytes, 1))
		return min(max(1000-int64(min(share, 1000)), 1000+guaranteedOOMScore), bestEffortOOMScore-1)
	default:
		return bestEffortOOMScore
	}
}

// TmpfsSize returns the size of an emptyDir in memory: the least of its own limit, the pod's
// memory limit and the machine's memory.
func (n Node) TmpfsSize(pod *corev1.Pod, volume *corev1.EmptyDirVolumeSource) int64 {
	size := n.MemoryBytes
	if limit := volume.SizeLimit; limit != nil && limit.Sign() > 0 {
		size = min(size, limit.Value())
	}
	var podLimit int64
	for _, c := range podspec.Containers(&pod.Spec) {
		limit := c.Resources.Limits.Memory().Value()
		if limit == 0 {
			return size
		}
		podLimit += limit
	}
	return min(size, podLimit)
}
