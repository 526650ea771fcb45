package jobset

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// checkStart refuses a JobSet that the server would take and that would then never start. written
// is the JobSet of the manifest, and admitted is what a dry run made of it.
func checkStart(ctx context.Context, c *client.Client, written, admitted *model.JobSet, opts SubmitOptions, p *plan.Plan) error {
	findings, err := foreseeQueue(ctx, c, written, admitted, p)
	if err != nil {
		return err
	}
	if !admitted.ManagedElsewhere() {
		findings = append(findings, missingReferences(ctx, c, admitted)...)
	}
	for _, f := range findings {
		if f.Permanent && !opts.Force {
			return fmt.Errorf("JobSet %q would never start (%s): %s; mend that, or pass --force to create it anyway",
				written.Name, f.Cause, f.Summary)
		}
		p.Warn("%s", f.Summary)
	}
	return nil
}

func foreseeQueue(ctx context.Context, c *client.Client, written, admitted *model.JobSet, p *plan.Plan) ([]diagnosis.Finding, error) {
	// Kueue's webhook suspends what it manages, which can be a JobSet that names no queue.
	held := admitted.Spec.Suspend && (admitted.ManagedByKueue() || !written.Spec.Suspend)
	if !held || admitted.Labels[kueue.LabelPrebuilt] != "" || metav1.GetControllerOfNoCopy(admitted) != nil {
		return nil, nil
	}
	findings, gaps, err := kueue.Foresee(ctx, c, admitted, admitted.PodSets())
	if client.IsNotInstalled(err) {
		if admitted.ManagedByKueue() {
			p.Warn("it is suspended and names a queue, but Kueue is not installed, so nothing will resume it")
		}
		return nil, nil
	}
	for _, gap := range gaps {
		// Few of those who submit work may read the cluster's queues, so that is no news.
		if gap.Why != diagnosis.Forbidden || gap.What != kueue.ClusterQueues.Resource.Resource {
			p.Warn("not checked against its queue: %s", gap)
		}
	}
	return findings, err
}

var serviceAccounts = client.Kind[metav1.PartialObjectMetadata]{Resource: corev1.SchemeGroupVersion.WithResource("serviceaccounts")}

// missingReferences finds what a Job is accepted without, and none of its pods is.
func missingReferences(ctx context.Context, c *client.Client, js *model.JobSet) (findings []diagnosis.Finding) {
	checked := map[string]bool{"": true, "default": true}
	for _, set := range js.PodSets() {
		if class := kueue.MissingClass(ctx, c, &metav1.ObjectMeta{}, []kueue.PodSet{set}); class != "" {
			findings = append(findings, diagnosis.Found(diagnosis.CausePodCreateRejected,
				"the PriorityClass %q of %s does not exist", class, set.Name).Final())
		}
		account := set.Template.Spec.ServiceAccountName
		if checked[account] {
			continue
		}
		checked[account] = true
		if _, err := client.Get(ctx, c, serviceAccounts, js.Namespace, account); apierrors.IsNotFound(err) {
			findings = append(findings, diagnosis.Found(diagnosis.CausePodCreateRejected,
				"the ServiceAccount %q of %s does not exist", account, set.Name).Final())
		}
	}
	return findings
}
