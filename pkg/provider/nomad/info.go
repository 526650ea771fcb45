package nomad

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/dockerspec"
)

const podsPerClient = 110

type platform struct{ os, arch string }

// Info sums up the ready clients that could run this node's jobs.
func (b *backend) Info(ctx context.Context) (provider.Info, error) {
	all, err := b.listClients(ctx)
	if err != nil {
		return provider.Info{}, err
	}
	if _, _, err := b.client.Namespaces().Info(b.namespace, reading(ctx)); notFound(err) {
		return provider.Info{}, fmt.Errorf("the Nomad namespace %q does not exist; create it with `nomad namespace apply`", b.namespace)
	} else if err != nil {
		return provider.Info{}, b.explain("read the namespace "+b.namespace, err)
	}
	clients, err := b.usable(all)
	if err != nil {
		return provider.Info{}, err
	}
	platform, err := b.platformOf(ctx, clients[0])
	if err != nil {
		return provider.Info{}, err
	}
	total := sum(clients)
	mhz := b.learnSpeed(total)
	return provider.Info{
		Capacity: total.capacity(mhz), OS: platform.os, Arch: platform.arch, Version: clients[0].Version,
		Details: []string{
			fmt.Sprintf("Nomad at %s, namespace %s", b.address, b.namespace),
			fmt.Sprintf("%d of %d clients can run %s tasks; one CPU is %d MHz", len(clients), len(all), b.driver, mhz),
		},
	}, nil
}

func (b *backend) listClients(ctx context.Context) ([]*api.NodeListStub, error) {
	query := reading(ctx)
	query.Params["resources"] = "true"
	clients, _, err := b.client.Nodes().List(query)
	return clients, b.explain("list clients", err)
}

// usable keeps draining clients, which still run pods. Its error names the first test that none passed.
func (s settings) usable(all []*api.NodeListStub) ([]*api.NodeListStub, error) {
	clients := slices.DeleteFunc(slices.Clone(all), func(n *api.NodeListStub) bool {
		return n.Status != api.NodeStatusReady || n.NodeResources == nil
	})
	if len(clients) == 0 {
		return nil, fmt.Errorf("none of Nomad's %d clients is ready; see `nomad node status`", len(all))
	}
	clients = slices.DeleteFunc(clients, func(n *api.NodeListStub) bool {
		inPool := s.nodePool == api.NodePoolAll || s.nodePool == cmp.Or(n.NodePool, api.NodePoolDefault)
		return !inPool || !s.allowsDatacenter(n.Datacenter)
	})
	if len(clients) == 0 {
		return nil, fmt.Errorf("no ready Nomad client is in the node pool %q and the datacenters %s; see `nomad node status`",
			s.nodePool, strings.Join(s.datacenters, ", "))
	}
	example := clients[0]
	clients = slices.DeleteFunc(clients, func(n *api.NodeListStub) bool { return n.Drivers[s.driver] == nil || !n.Drivers[s.driver].Healthy })
	if len(clients) == 0 {
		state := "not loaded"
		if driver := example.Drivers[s.driver]; driver != nil {
			state = driver.HealthDescription
		}
		return nil, fmt.Errorf("no ready Nomad client has a healthy %s driver (%s: %s); enable it or change the setting driver",
			s.driver, example.Name, state)
	}
	return clients, nil
}

func (s settings) allowsDatacenter(name string) bool {
	return slices.ContainsFunc(s.datacenters, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func (b *backend) platformOf(ctx context.Context, client *api.NodeListStub) (*platform, error) {
	if known := b.platform.Load(); known != nil {
		return known, nil
	}
	node, _, err := b.client.Nodes().Info(client.ID, reading(ctx))
	if err != nil {
		return nil, b.explain("read the client "+client.Name, err)
	}
	found := &platform{os: node.Attributes["kernel.name"], arch: node.Attributes["cpu.arch"]}
	b.platform.Store(found)
	return found, nil
}

// totals are the resources of some clients. Those named free leave out what the agents reserve.
type totals struct {
	clients, cores, mhz, gpus         int64
	freeMHz, freeMemoryMB, freeDiskMB int64
}

func sum(clients []*api.NodeListStub) totals {
	var t totals
	for _, n := range clients {
		if n.NodeResources == nil {
			continue
		}
		has, reserved := n.NodeResources, cmp.Or(n.ReservedResources, &api.NodeReservedResources{})
		t.clients++
		t.cores += int64(has.Cpu.TotalCpuCores)
		t.mhz += has.Cpu.CpuShares
		t.freeMHz += has.Cpu.CpuShares - int64(reserved.Cpu.CpuShares)
		t.freeMemoryMB += has.Memory.MemoryMB - int64(reserved.Memory.MemoryMB)
		t.freeDiskMB += has.Disk.DiskMB - int64(reserved.Disk.DiskMB)
		for _, device := range has.Devices {
			if device.Vendor+"/"+device.Type == gpuDevice {
				t.gpus += int64(len(device.Instances))
			}
		}
	}
	return t
}

func (t totals) capacity(mhzPerCPU int64) corev1.ResourceList {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(t.freeMHz*1000/mhzPerCPU, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(t.freeMemoryMB*megabyte, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(t.freeDiskMB*megabyte, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(t.clients*podsPerClient, resource.DecimalSI),
	}
	if t.gpus > 0 {
		capacity[dockerspec.GPU] = *resource.NewQuantity(t.gpus, resource.DecimalSI)
	}
	return capacity
}

// learnSpeed returns the MHz that one CPU stands for.
func (b *backend) learnSpeed(t totals) int64 {
	// Nomad assumes as much of a processor that does not tell its speed.
	const unknownMHz = 1000
	average := int64(unknownMHz)
	if t.cores > 0 && t.mhz >= t.cores {
		average = t.mhz / t.cores
	}
	b.averageMHz.Store(average)
	return cmp.Or(b.mhzPerCPU, average)
}

// speed works with no usable client too, so that a job is submitted and Nomad itself says what it lacks.
func (b *backend) speed(ctx context.Context) (int64, error) {
	if mhz := cmp.Or(b.mhzPerCPU, b.averageMHz.Load()); mhz != 0 {
		return mhz, nil
	}
	clients, err := b.listClients(ctx)
	if err != nil {
		return 0, err
	}
	return b.learnSpeed(sum(clients)), nil
}
