package cri

import (
	"context"
	"errors"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/cri/internal/translate"
)

var errInterrupted = errors.New("the container's start was interrupted")

// List makes one request, and one more for each container whose state has changed. It leaves out
// a container whose Start has not succeeded yet, and so will be repeated if need be.
func (b *backend) List(ctx context.Context) ([]provider.Status, error) {
	containers, err := b.listContainers(ctx, b.node.SelectAll())
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	known := b.statuses
	b.mu.Unlock()

	current := make(map[string]provider.Status, len(containers))
	list := make([]provider.Status, 0, len(containers))
	for _, container := range containers {
		if container.GetState() == runtimeapi.ContainerState_CONTAINER_CREATED {
			continue
		}
		status := known[container.GetId()]
		if status.State != stateOf(container.GetState()) {
			status, err = b.status(ctx, container)
			if hasCode(err, codes.NotFound) || errors.Is(err, errInterrupted) {
				continue
			} else if err != nil {
				return nil, err
			}
		}
		current[container.GetId()] = status
		if container.GetState() == runtimeapi.ContainerState_CONTAINER_UNKNOWN {
			// It may still run, so it counts as exited only once the runtime has made sure.
			status.Unready = "the runtime has lost track of the container, which is being stopped"
			b.stopInBackground(container.GetId(), 0)
		} else if status.State == provider.Running {
			b.rotateLog(ctx, status)
		}
		list = append(list, status)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.statuses = current
	return list, nil
}

func stateOf(state runtimeapi.ContainerState) provider.State {
	if state == runtimeapi.ContainerState_CONTAINER_EXITED {
		return provider.Exited
	}
	return provider.Running
}

func (b *backend) status(ctx context.Context, container *runtimeapi.Container) (provider.Status, error) {
	id, err := translate.AttemptOf(container.GetLabels())
	if err != nil {
		return provider.Status{}, err
	}
	reply, err := b.runtime.ContainerStatus(ctx, &runtimeapi.ContainerStatusRequest{ContainerId: container.GetId()})
	if err != nil {
		return provider.Status{}, err
	}
	observed := reply.GetStatus()
	if interrupted(observed) {
		return provider.Status{}, errInterrupted
	}
	status := provider.Status{
		ID:        id,
		State:     stateOf(observed.GetState()),
		BackendID: container.GetId(),
		ImageID:   observed.GetImageRef(),
		StartedAt: timeOf(observed.GetStartedAt()),
	}
	if status.State == provider.Exited {
		status.ExitCode = observed.GetExitCode()
		status.FinishedAt = timeOf(observed.GetFinishedAt())
		// containerd notes the start time after the start, by when a quick command has ended.
		if !status.FinishedAt.IsZero() && status.StartedAt.After(status.FinishedAt) {
			status.StartedAt = status.FinishedAt
		}
		status.Reason = observed.GetReason()
		status.Message = b.exitMessage(id, observed)
	}
	return status, nil
}

// exitMessage joins the runtime's words and the container's own, as a kubelet does.
func (b *backend) exitMessage(id provider.ID, observed *runtimeapi.ContainerStatus) string {
	var own string
	if files, err := b.files.Attempt(id); err == nil {
		own = strings.ToValidUTF8(files.TerminationMessage(), "\uFFFD")
	}
	return text.Labelled(observed.GetMessage(), own)
}

func timeOf(unixNanos int64) time.Time {
	if unixNanos <= 0 {
		return time.Time{}
	}
	return time.Unix(0, unixNanos)
}

func (b *backend) Usage(ctx context.Context) ([]provider.Usage, error) {
	list, err := b.runtime.ListContainerStats(ctx, &runtimeapi.ListContainerStatsRequest{
		Filter: &runtimeapi.ContainerStatsFilter{LabelSelector: b.node.SelectAll()},
	})
	if err != nil {
		return nil, err
	}
	var usage []provider.Usage
	for _, stats := range list.GetStats() {
		if stats.GetCpu() == nil { // It does not run.
			continue
		}
		id, err := translate.AttemptOf(stats.GetAttributes().GetLabels())
		if err != nil {
			return nil, err
		}
		usage = append(usage, provider.Usage{
			ID:          id,
			Time:        timeOf(stats.GetCpu().GetTimestamp()),
			CPUTime:     time.Duration(stats.GetCpu().GetUsageCoreNanoSeconds().GetValue()),
			MemoryBytes: stats.GetMemory().GetWorkingSetBytes().GetValue(),
		})
	}
	return usage, nil
}
