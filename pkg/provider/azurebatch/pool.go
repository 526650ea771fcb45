package azurebatch

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/azurebatch/internal/batch"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/dockerspec"
)

// pool is a Batch pool that can run pods.
type pool struct {
	batch.Pool
	machine machine
}

func (p *pool) machines() int { return p.CurrentDedicatedNodes + p.CurrentLowPriorityNodes }
func (p *pool) wanted() int   { return p.TargetDedicatedNodes + p.TargetLowPriorityNodes }
func (p *pool) slots() int    { return max(p.TaskSlotsPerNode, 1) }

// Info offers the machines that the pool has or wants, so that losing Spot machines does not shrink the node.
func (b *backend) Info(ctx context.Context) (provider.Info, error) {
	p, err := b.readPool(ctx)
	if err != nil {
		return provider.Info{}, err
	}
	info := provider.Info{Version: batch.APIVersion, Details: []string{
		fmt.Sprintf("Azure Batch at %s, with the credential %s", b.endpoint, b.credential),
		fmt.Sprintf("pool %s: %d dedicated and %d Spot machines of the size %s, %d task slots each",
			p.ID, p.CurrentDedicatedNodes, p.CurrentLowPriorityNodes, p.VMSize, p.slots()),
	}}
	machines := max(p.machines(), p.wanted())
	if p.EnableAutoScale && b.maxMachines == 0 {
		// A pool that has shrunk to nothing grows only if some task is queued.
		machines = max(machines, 1)
		info.Details = append(info.Details,
			"the pool scales itself: set maxMachines, or the node takes no more pods than fit now")
	}
	for _, failure := range p.ResizeErrors {
		info.Details = append(info.Details, "the pool could not grow: "+failure.String())
	}
	if p.machine.arm {
		info.Arch = "arm64"
	}
	n := int64(cmp.Or(b.maxMachines, machines))
	info.Capacity = corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(n*p.machine.cpus, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(n*p.machine.memory, resource.BinarySI),
		corev1.ResourcePods:   *resource.NewQuantity(n*int64(p.slots()), resource.DecimalSI),
	}
	if p.machine.gpus > 0 {
		info.Capacity[dockerspec.GPU] = *resource.NewQuantity(n*p.machine.gpus, resource.DecimalSI)
	}
	return info, nil
}

func (b *backend) readPool(ctx context.Context) (*pool, error) {
	found, err := b.client.GetPool(ctx, b.pool)
	switch config := found.VirtualMachineConfiguration; {
	case batch.HasStatus(err, http.StatusUnauthorized, http.StatusForbidden) && b.credential == sharedKey:
		return nil, fmt.Errorf("%w (check the settings account and accessKey, and this machine's clock)", err)
	case batch.HasStatus(err, http.StatusUnauthorized, http.StatusForbidden):
		return nil, fmt.Errorf("%w (check the identity's role on the Batch account)", err)
	case batch.HasCode(err, batch.CodePoolNotFound):
		return nil, fmt.Errorf("the Batch account has no pool %q; see `az batch pool list`", b.pool)
	case err != nil:
		return nil, err
	case found.State != "active":
		return nil, fmt.Errorf("the pool %s is %s", b.pool, found.State)
	case config.ContainerConfiguration == nil:
		return nil, fmt.Errorf("the pool %s cannot run containers; use one that was created with a container configuration", b.pool)
	case strings.Contains(strings.ToLower(config.NodeAgentSKUID), "windows"):
		return nil, fmt.Errorf("the pool %s runs Windows; use a Linux pool", b.pool)
	}
	machine, err := b.machineOf(found.VMSize)
	if err != nil {
		return nil, err
	}
	p := &pool{Pool: found, machine: machine}
	b.knownPool.Store(p)
	return p, nil
}
