package replace

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
)

// TryJobs creates one Job of each replicated job that the plan starts or resizes, as a dry run.
// JobSet's webhook does not look into Job templates, and a bad one shows only in an event.
func TryJobs(ctx context.Context, c *client.Client, js *model.JobSet, p *plan.Plan) error {
	for i, rjob := range js.Spec.ReplicatedJobs {
		if rjob.Name != p.ReplicatedJob && p.Method != model.MethodRecreate {
			continue
		}
		dryRun := client.CreateOptions{DryRun: client.DryRunServer, AllowUnknownFields: true}
		_, err := client.Create(ctx, c, client.Jobs, model.SampleJob(js, i), dryRun)
		switch {
		case model.DeniedByRBAC(err):
			p.Warn("the Job template was not checked by the server, since you may not create Jobs")
			return nil
		case overQuota(err):
			if p.Method != model.MethodRecreate && len(p.Start) > 0 {
				p.Warn("a quota leaves no room for new Jobs now: %s", err)
			}
		case apierrors.IsAlreadyExists(err):
			if len(p.Stay)+len(p.Stop) == 0 {
				p.Warn("replicated job %s cannot start while another Job has a name that it needs: %s", rjob.Name, err)
			}
		case err != nil:
			return fmt.Errorf("replicated job %s: %w", rjob.Name, err)
		}
	}
	return nil
}
