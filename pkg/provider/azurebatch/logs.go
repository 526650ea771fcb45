package azurebatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/azurebatch/internal/batch"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/logfiles"
)

const followInterval = time.Second

// Logs reads the task's two output files from its machine.
func (b *backend) Logs(ctx context.Context, id provider.ID, opts provider.LogOptions, w io.Writer) error {
	task, err := b.client.GetTask(ctx, b.job, id.Hash())
	switch {
	case gone(err):
		return provider.ErrNotFound
	case err != nil:
		return err
	case !opts.Follow && task.State != batch.TaskRunning && task.State != batch.TaskCompleted:
		// What it waits for depends on the other tasks.
		tasks, err := b.client.ListTasks(ctx, b.job)
		if err != nil {
			return err
		}
		// The task may have left the queue since it was read, and queueOf looks at the pool only for one that is in it.
		q := b.queueOf(ctx, append(tasks, task))
		return errors.New("the container has not started: " + statusOf(task, q).Message)
	}
	return logfiles.Copy(ctx, func(ctx context.Context) ([]logfiles.File, bool, error) {
		return b.logFiles(ctx, id)
	}, followInterval, opts, w)
}

func (b *backend) logFiles(ctx context.Context, id provider.ID) (files []logfiles.File, ended bool, _ error) {
	task, err := b.client.GetTask(ctx, b.job, id.Hash())
	if gone(err) {
		return nil, true, nil
	}
	ended = task.State == batch.TaskCompleted
	if err != nil || !ended && task.State != batch.TaskRunning {
		return nil, false, err
	}
	for _, name := range []string{"stdout.txt", "stderr.txt"} {
		file := batch.File{Job: b.job, Task: task.ID, Name: name}
		size, err := b.client.FileSize(ctx, file)
		absent := batch.HasStatus(err, http.StatusNotFound, http.StatusConflict)
		switch {
		case absent && task.ExecutionInfo.ExitCode != nil:
			return nil, ended, errors.New("the log is gone: Azure Batch keeps it on the task's machine only, and for 7 days at most")
		case absent:
			// The task is still pulling its image, or never got that far.
			continue
		case err != nil:
			return nil, ended, err
		}
		files = append(files, logfiles.File{
			// A requeued task starts new files under the old names.
			Key: fmt.Sprint(name, task.ExecutionInfo.RequeueCount), Stream: name, Size: size,
			Read: func(ctx context.Context, start, end int64) ([]byte, error) {
				return b.client.ReadFile(ctx, file, start, end)
			},
		})
	}
	return files, ended, nil
}
