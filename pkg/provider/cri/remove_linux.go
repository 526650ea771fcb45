package cri

import (
	"context"
	"errors"
	"strings"

	tasksapi "github.com/containerd/containerd/api/services/tasks/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// heldByStrayTask recognises containerd's issue 11037: a start that is cut short just as the task has
// been created leaves that task behind, never started. From then on no CRI request removes the
// container or its sandbox.
func heldByStrayTask(err error) bool {
	return hasCode(err, codes.FailedPrecondition) && strings.Contains(err.Error(), "cannot delete running task")
}

func (b *backend) removeContainer(ctx context.Context, id string) error {
	request := &runtimeapi.RemoveContainerRequest{ContainerId: id}
	_, err := b.runtime.RemoveContainer(ctx, request)
	if !heldByStrayTask(err) {
		return ignoreNotFound(err)
	}
	// containerd's own API can delete the task, and refuses one whose command runs.
	inNamespace := metadata.AppendToOutgoingContext(ctx, "containerd-namespace", "k8s.io")
	if _, taskErr := b.tasks.Delete(inNamespace, &tasksapi.DeleteTaskRequest{ContainerID: id}); ignoreNotFound(taskErr) != nil {
		return errors.Join(err, taskErr)
	}
	_, err = b.runtime.RemoveContainer(ctx, request)
	return ignoreNotFound(err)
}

// removeSandbox removes a sandbox that has been stopped, with its containers.
func (b *backend) removeSandbox(ctx context.Context, id string) error {
	request := &runtimeapi.RemovePodSandboxRequest{PodSandboxId: id}
	if _, err := b.runtime.RemovePodSandbox(ctx, request); !heldByStrayTask(err) {
		return err
	}
	containers, err := b.containersIn(ctx, id)
	for _, container := range containers {
		err = errors.Join(err, b.removeContainer(ctx, container.GetId()))
	}
	if err == nil {
		_, err = b.runtime.RemovePodSandbox(ctx, request)
	}
	return err
}
