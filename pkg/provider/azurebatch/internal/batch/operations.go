package batch

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
)

// statusFields leaves out a task's command and environment, which are large and may be secret.
func statusFields() url.Values {
	return url.Values{"$select": {"id,displayName,state,stateTransitionTime,requiredSlots,executionInfo"}}
}

// GetPool reads a pool.
func (c *Client) GetPool(ctx context.Context, id string) (Pool, error) {
	var pool Pool
	err := c.call(ctx, http.MethodGet, c.url(nil, "pools", id), nil, &pool)
	return pool, err
}

// ListNodes reads the state of each of a pool's machines.
func (c *Client) ListNodes(ctx context.Context, pool string) ([]Node, error) {
	return list[Node](ctx, c, c.url(url.Values{"$select": {"state"}}, "pools", pool, "nodes"))
}

// CreateJob adds a job.
func (c *Client) CreateJob(ctx context.Context, job Job) error {
	return c.call(ctx, http.MethodPost, c.url(nil, "jobs"), job, nil)
}

// GetJob reads a job.
func (c *Client) GetJob(ctx context.Context, id string) (Job, error) {
	var job Job
	err := c.call(ctx, http.MethodGet, c.url(nil, "jobs", id), nil, &job)
	return job, err
}

// DeleteJob starts to delete a job and all its tasks.
func (c *Client) DeleteJob(ctx context.Context, id string) error {
	return c.call(ctx, http.MethodDelete, c.url(nil, "jobs", id), nil, nil)
}

// CreateTask adds a task to a job.
func (c *Client) CreateTask(ctx context.Context, job string, task TaskSpec) error {
	return c.call(ctx, http.MethodPost, c.url(nil, "jobs", job, "tasks"), task, nil)
}

// GetTask reads a task's status.
func (c *Client) GetTask(ctx context.Context, job, id string) (Task, error) {
	var task Task
	err := c.call(ctx, http.MethodGet, c.url(statusFields(), "jobs", job, "tasks", id), nil, &task)
	return task, err
}

// ListTasks reads the status of every task of a job.
func (c *Client) ListTasks(ctx context.Context, job string) ([]Task, error) {
	return list[Task](ctx, c, c.url(statusFields(), "jobs", job, "tasks"))
}

// TerminateTask ends a task and keeps its files.
func (c *Client) TerminateTask(ctx context.Context, job, id string) error {
	return c.call(ctx, http.MethodPost, c.url(nil, "jobs", job, "tasks", id, "terminate"), nil, nil)
}

// DeleteTask ends a task and removes it with its files.
func (c *Client) DeleteTask(ctx context.Context, job, id string) error {
	return c.call(ctx, http.MethodDelete, c.url(nil, "jobs", job, "tasks", id), nil, nil)
}

// File names a file in a task's directory.
type File struct{ Job, Task, Name string }

func (c *Client) fileURL(f File) string {
	return c.url(nil, "jobs", f.Job, "tasks", f.Task, "files", f.Name)
}

// FileSize gives a file's present length in bytes.
func (c *Client) FileSize(ctx context.Context, f File) (int64, error) {
	req, err := runtime.NewRequest(ctx, http.MethodHead, c.fileURL(f))
	if err != nil {
		return 0, err
	}
	resp, err := c.send(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if resp.ContentLength < 0 {
		return 0, fmt.Errorf("the service gave no length for %s", f.Name)
	}
	return resp.ContentLength, nil
}

// ReadFile gives the bytes from offset start up to, but not including, end.
func (c *Client) ReadFile(ctx context.Context, f File, start, end int64) ([]byte, error) {
	req, err := runtime.NewRequest(ctx, http.MethodGet, c.fileURL(f))
	if err != nil {
		return nil, err
	}
	req.Raw().Header.Set("ocp-range", fmt.Sprintf("bytes=%d-%d", start, end-1))
	resp, err := c.send(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return runtime.Payload(resp)
}
