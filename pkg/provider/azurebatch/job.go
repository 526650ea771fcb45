package azurebatch

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/azurebatch/internal/batch"
)

// ensureJob makes the node's one job, or checks the one that an earlier process left.
func (b *backend) ensureJob(ctx context.Context) error {
	b.jobMu.Lock()
	defer b.jobMu.Unlock()
	if b.jobReady {
		return nil
	}
	job, err := b.client.GetJob(ctx, b.job)
	if batch.HasCode(err, batch.CodeJobNotFound) {
		job = batch.Job{ID: b.job, DisplayName: "Kubernetes node " + b.node, PoolInfo: batch.PoolInfo{PoolID: b.pool}}
		if err = b.client.CreateJob(ctx, job); batch.HasCode(err, batch.CodeJobExists) {
			job, err = b.client.GetJob(ctx, b.job)
		}
	}
	switch {
	case err != nil:
		return err
	case job.State == "completed":
		return b.unusableJob("has been stopped and takes no more tasks")
	case !strings.EqualFold(job.PoolInfo.PoolID, b.pool):
		return b.unusableJob(fmt.Sprintf("runs on the pool %s, not %s", job.PoolInfo.PoolID, b.pool))
	}
	b.jobReady = true
	return nil
}

// unusableJob leaves the deletion to the user, because the job may hold running tasks and logs.
func (b *backend) unusableJob(why string) error {
	return &provider.WaitError{Reason: provider.ReasonBackendRefused, Message: fmt.Sprintf(
		"this node's Azure Batch job %s; once its tasks are no longer needed, run `az batch job delete --job-id %s`", why, b.job)}
}

func (b *backend) forgetJob() {
	b.jobMu.Lock()
	defer b.jobMu.Unlock()
	b.jobReady = false
}

// Tidy deletes the node's job if it is empty, because an active job counts against the account's quota.
// That is not done after each pod: deleting a job takes a while, and blocks its id meanwhile.
func (b *backend) Tidy(ctx context.Context) error {
	tasks, err := b.client.ListTasks(ctx, b.job)
	if err == nil && len(tasks) == 0 {
		err = b.client.DeleteJob(ctx, b.job)
	}
	if err != nil && !gone(err) {
		return fmt.Errorf("the Azure Batch job %s: %w", b.job, err)
	}
	return nil
}
