package azurebatch

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/azurebatch/internal/batch"
)

type backend struct {
	settings
	client               *batch.Client
	endpoint, credential string

	// knownPool is what the latest Info read.
	knownPool atomic.Pointer[pool]

	jobMu    sync.Mutex
	jobReady bool
}

var _ interface {
	provider.Provider
	provider.Admitter
	provider.Tidier
} = (*backend)(nil)

// Start adds the attempt's task to the node's job, which it makes if need be.
func (b *backend) Start(ctx context.Context, c provider.Container) (err error) {
	p := b.knownPool.Load()
	if p == nil {
		if p, err = b.readPool(ctx); err != nil {
			return asRefusal(err)
		}
	}
	task, err := b.taskFor(c, p)
	if err != nil {
		return err
	}
	err = b.addTask(ctx, task)
	if batch.HasCode(err, batch.CodeJobNotFound, batch.CodeJobCompleted, batch.CodeJobBeingDeleted) {
		b.forgetJob()
		err = b.addTask(ctx, task)
	}
	switch {
	case batch.HasCode(err, batch.CodeTaskExists):
		return nil
	case batch.HasStatus(err, http.StatusRequestEntityTooLarge):
		return &provider.StartError{Err: err}
	}
	return asRefusal(err)
}

func (b *backend) addTask(ctx context.Context, task batch.TaskSpec) error {
	if err := b.ensureJob(ctx); err != nil {
		return err
	}
	return b.client.CreateTask(ctx, b.job, task)
}

// asRefusal makes the service's own words the reason for which the container waits.
func asRefusal(err error) error {
	if _, refused := errors.AsType[*batch.Error](err); refused {
		return &provider.WaitError{Reason: provider.ReasonBackendRefused, Message: err.Error()}
	}
	return err
}

// Stop ends the task at once: the service has no grace period.
func (b *backend) Stop(ctx context.Context, id provider.ID, _ time.Duration) error {
	err := b.client.TerminateTask(ctx, b.job, id.Hash())
	if !gone(err) && !batch.HasCode(err, batch.CodeTaskCompleted, batch.CodeJobCompleted) {
		return err
	}
	return nil
}

// Remove deletes the task and its files.
func (b *backend) Remove(ctx context.Context, id provider.ID) error {
	if err := b.client.DeleteTask(ctx, b.job, id.Hash()); !gone(err) {
		return err
	}
	return nil
}

// gone goes by the service's code, since a bare 404 may come from a proxy.
func gone(err error) bool {
	return batch.HasCode(err, batch.CodeTaskNotFound, batch.CodeJobNotFound, batch.CodeJobBeingDeleted)
}
