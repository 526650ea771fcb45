package azurebatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/azurebatch/internal/batch"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/record"
)

// List costs one request per thousand tasks, and two more while some task is queued.
func (b *backend) List(ctx context.Context) ([]provider.Status, error) {
	tasks, err := b.client.ListTasks(ctx, b.job)
	// A node that is served again at once may find its empty job still being deleted.
	if batch.HasCode(err, batch.CodeJobNotFound, batch.CodeJobBeingDeleted) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	q := b.queueOf(ctx, tasks)
	var statuses []provider.Status
	for _, task := range tasks {
		id, err := record.Decode(task.DisplayName)
		switch {
		case errors.Is(err, record.ErrForeign):
		case err != nil:
			return nil, fmt.Errorf("cannot read the Azure Batch task %s/%s: %w", b.job, task.ID, err)
		case id.Hash() == task.ID:
			s := statusOf(task, q)
			s.ID, s.BackendID = id, b.job+"/"+task.ID
			statuses = append(statuses, s)
		}
	}
	return statuses, nil
}

func statusOf(task batch.Task, q queue) provider.Status {
	run := task.ExecutionInfo
	s := provider.Status{State: provider.Waiting, Requeues: int(run.RequeueCount + run.RetryCount)}
	switch task.State {
	case batch.TaskActive:
		s.Reason, s.Message = q.explain(task)
		if run.RequeueCount > 0 {
			s.Message = "Azure Batch lost the task's machine and will start it over; " + s.Message
		}
	case batch.TaskRunning:
		s.State, s.StartedAt = provider.Running, cmp.Or(run.StartTime, task.StateTransitionTime)
	case batch.TaskCompleted:
		s.State, s.StartedAt, s.FinishedAt = provider.Exited, run.StartTime, cmp.Or(run.EndTime, task.StateTransitionTime)
		describeEnd(&s, run)
	default:
		s.Message = fmt.Sprintf("the task has a machine and is %s", task.State)
	}
	return s
}

// describeEnd reports 0 only if the service gives that code and no failure.
func describeEnd(s *provider.Status, run batch.ExecutionInfo) {
	failure := run.FailureInfo
	if failure != nil && failure.Code != "FailureExitCode" {
		s.Message = "Azure Batch: " + failure.String()
		if run.ContainerInfo.Error != "" {
			s.Message += ": " + run.ContainerInfo.Error
		}
	}
	switch {
	case run.ExitCode != nil && *run.ExitCode > 0:
		s.ExitCode = *run.ExitCode
	case run.ExitCode != nil && *run.ExitCode == 0 && failure == nil && !strings.EqualFold(run.Result, "failure"):
	case run.ExitCode == nil && failure != nil && failure.Code != "TaskEnded":
		s.ExitCode, s.Reason = provider.ExitNotStarted, provider.ReasonStartError
	default:
		s.ExitCode, s.Message = provider.ExitKilled, cmp.Or(s.Message, "Azure Batch ended the task without an exit code")
	}
}
