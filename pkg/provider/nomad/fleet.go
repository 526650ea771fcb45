package nomad

import (
	"cmp"
	"context"

	"github.com/hashicorp/nomad/api"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/dockerspec"
)

const (
	podsPerClient = 110
	// Nomad assumes as much of a processor that does not tell its speed.
	unknownMHz = 1000
)

// fleet is the resources of some clients. Those named free leave out what the agents reserve.
type fleet struct {
	clients, gpus                     int64
	freeMHz, freeMemoryMB, freeDiskMB int64
	mhzPerCPU                         int64
	// largestMemoryMB is that of one client.
	largestMemoryMB int
	// leastHardMHz is the smallest CPU limit that Docker accepts on every client.
	leastHardMHz int
}

func (s settings) survey(clients []*api.NodeListStub) *fleet {
	f := &fleet{}
	var cores, mhz int64
	for _, n := range clients {
		if n.NodeResources == nil {
			continue
		}
		has, reserved := n.NodeResources, cmp.Or(n.ReservedResources, &api.NodeReservedResources{})
		f.clients++
		cores += int64(has.Cpu.TotalCpuCores)
		mhz += has.Cpu.CpuShares
		f.freeMHz += has.Cpu.CpuShares - int64(reserved.Cpu.CpuShares)
		f.freeMemoryMB += has.Memory.MemoryMB - int64(reserved.Memory.MemoryMB)
		f.freeDiskMB += has.Disk.DiskMB - int64(reserved.Disk.DiskMB)
		f.gpus += healthyGPUs(has.Devices)
		f.largestMemoryMB = max(f.largestMemoryMB, int(has.Memory.MemoryMB))
		f.leastHardMHz = max(f.leastHardMHz, leastHardMHz(has.Cpu))
	}
	f.mhzPerCPU = cmp.Or(s.mhzPerCPU, unknownMHz)
	if s.mhzPerCPU == 0 && cores > 0 && mhz >= cores {
		f.mhzPerCPU = mhz / cores
	}
	return f
}

func healthyGPUs(devices []*api.NodeDeviceResource) (n int64) {
	for _, device := range devices {
		for _, instance := range device.Instances {
			if instance.Healthy && device.Vendor+"/"+device.Type == gpuDevice {
				n++
			}
		}
	}
	return n
}

// leastHardMHz follows the docker driver, which rounds a task's share of the period down before
// it multiplies by the cores. The kernel refuses a quota under a millisecond.
func leastHardMHz(cpu api.NodeCpuResources) int {
	const periodMicros, leastQuotaMicros = 100_000, 1000
	perCore := int64(ceilDiv(leastQuotaMicros, max(int64(cpu.TotalCpuCores), 1)))
	return int(perCore*cpu.CpuShares/periodMicros) + 1
}

func (f *fleet) capacity() corev1.ResourceList {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(f.freeMHz*1000/f.mhzPerCPU, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(f.freeMemoryMB*megabyte, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(f.freeDiskMB*megabyte, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(f.clients*podsPerClient, resource.DecimalSI),
	}
	if f.gpus > 0 {
		capacity[dockerspec.GPU] = *resource.NewQuantity(f.gpus, resource.DecimalSI)
	}
	return capacity
}

// knownFleet works with no usable client too, so that a job is submitted and Nomad itself says what it lacks.
func (b *backend) knownFleet(ctx context.Context) (*fleet, error) {
	if known := b.fleet.Load(); known != nil {
		return known, nil
	}
	clients, err := b.listClients(ctx)
	if err != nil {
		return nil, err
	}
	b.fleet.CompareAndSwap(nil, b.survey(clients))
	return b.fleet.Load(), nil
}
