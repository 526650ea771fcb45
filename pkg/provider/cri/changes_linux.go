package cri

import (
	"context"
	"fmt"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Resize will not set a memory limit below what is in use, at which the kernel would kill the container.
func (b *backend) Resize(ctx context.Context, c provider.Container) error {
	id, err := b.containerID(ctx, c.ID)
	if err != nil {
		return err
	}
	resources := b.node.Resources(c)
	if limit := resources.GetMemoryLimitInBytes(); limit > 0 {
		reply, err := b.runtime.ContainerStats(ctx, &runtimeapi.ContainerStatsRequest{ContainerId: id})
		if err != nil {
			return err
		}
		if used := reply.GetStats().GetMemory().GetWorkingSetBytes().GetValue(); used > uint64(limit) {
			return fmt.Errorf("attempting to set the memory limit (%d) below current usage (%d)", limit, used)
		}
	}
	_, err = b.runtime.UpdateContainerResources(ctx,
		&runtimeapi.UpdateContainerResourcesRequest{ContainerId: id, Linux: resources})
	return err
}

func (b *backend) StartEphemeral(ctx context.Context, c provider.Container, target *provider.ID) error {
	if err := b.node.AdmitEphemeral(c.Pod, &c.Spec); err != nil {
		return err
	}
	var targetID string
	if target != nil {
		var err error
		if targetID, err = b.containerID(ctx, *target); err != nil {
			return err
		}
	}
	return b.submit(ctx, c, targetID)
}
