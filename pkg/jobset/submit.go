package jobset

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/replace"
)

// SubmitOptions tune Submit.
type SubmitOptions struct {
	// Namespace is for manifests that name none.
	Namespace string
	// DryRun with DryRunClient checks the manifests without a cluster.
	DryRun client.DryRun
	// Force creates a JobSet that would never start as things stand, such as one whose queue is missing.
	Force bool
}

// Submit checks JobSets and their Job templates and, only if all pass, creates them. With an
// error it also returns the results of those that were created. Pass their Metadata to [Wait].
func Submit(ctx context.Context, c *client.Client, manifests []client.Manifest, opts SubmitOptions) ([]*follow.Result, error) {
	checked := make([]*model.JobSet, len(manifests))
	plans := make([]*plan.Plan, len(manifests))
	sources := map[model.Target]string{}
	for i, manifest := range manifests {
		js, err := readManifest(manifest, opts)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", manifest.Source, err)
		}
		if earlier, twice := sources[js.Target()]; twice {
			return nil, fmt.Errorf("%s: JobSet %q is also in %s", manifest.Source, js.Name, earlier)
		}
		sources[js.Target()] = manifest.Source
		checked[i], plans[i] = js, plan.New(model.MethodRecreate)
	}
	if opts.DryRun != client.DryRunClient {
		for i, js := range checked {
			if err := trySubmit(ctx, c, js, opts, plans[i]); err != nil {
				return nil, fmt.Errorf("%s: %w", manifests[i].Source, err)
			}
		}
	}

	var results []*follow.Result
	for i, js := range checked {
		result := follow.NewResult(js, follow.OutcomePlanned)
		if opts.DryRun == client.DryRunNone {
			created, err := client.Create(ctx, c, model.JobSets, js.Raw, client.CreateOptions{})
			if err != nil {
				return results, fmt.Errorf("%s: %w", manifests[i].Source, model.ExplainWebhook(ctx, c, err))
			}
			result = follow.NewResult(created, follow.OutcomeAccepted)
		}
		result.Warnings = plans[i].Warnings
		results = append(results, result)
	}
	return results, nil
}

// readManifest does the checks that need no cluster.
func readManifest(manifest client.Manifest, opts SubmitOptions) (*model.JobSet, error) {
	raw := manifest.Object.DeepCopy()
	if raw.GroupVersionKind() != model.Kind {
		return nil, fmt.Errorf("expected a JobSet of %s, but found a %s of %s; create other objects with kubectl apply",
			model.Kind.GroupVersion(), raw.GetKind(), raw.GetAPIVersion())
	}
	if err := model.CheckFields(raw, opts.DryRun == client.DryRunClient); err != nil {
		return nil, err
	}
	if raw.GetNamespace() == "" {
		raw.SetNamespace(opts.Namespace)
	}
	if raw.GetName() == "" {
		if raw.GetGenerateName() == "" {
			return nil, errors.New("metadata.name or metadata.generateName is required")
		}
		raw.SetName(client.GenerateName(raw.GetGenerateName()))
	}
	// A file saved with `kubectl get -o yaml` describes a past run.
	delete(raw.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(raw.Object, "metadata", field)
	}
	for _, annotation := range []string{model.AnnotationReplaces, model.AnnotationResizes} {
		unstructured.RemoveNestedField(raw.Object, "metadata", "annotations", annotation)
	}

	js, err := model.Decode(raw)
	if err == nil && opts.DryRun == client.DryRunClient {
		err = checkTemplates(js)
	}
	return js, err
}

// checkTemplates finds the two commonest mistakes that JobSet's webhook lets through, also for a
// caller who may not try a Job on the server.
func checkTemplates(js *model.JobSet) error {
	if len(js.Spec.ReplicatedJobs) == 0 {
		return errors.New("spec.replicatedJobs is empty, so the JobSet would never finish")
	}
	for i, rjob := range js.Spec.ReplicatedJobs {
		job := &rjob.Template.Spec
		switch {
		case len(job.Template.Spec.Containers) == 0:
			return fmt.Errorf("spec.replicatedJobs[%d].template.spec.template.spec.containers is required", i)
		case rjob.Indexed() && job.Parallelism != nil && job.Completions == nil:
			return fmt.Errorf("spec.replicatedJobs[%d].template.spec.completions is required with parallelism, "+
				"since the Jobs are Indexed", i)
		}
	}
	return nil
}

func trySubmit(ctx context.Context, c *client.Client, js *model.JobSet, opts SubmitOptions, p *plan.Plan) error {
	admitted, err := client.Create(ctx, c, model.RawJobSets, js.Raw, client.CreateOptions{DryRun: client.DryRunServer})
	if apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("JobSet %q already exists; run it again with `%s`, "+
			"or use metadata.generateName for a fresh name each time", js.Name, js.Command("restart"))
	}
	if err != nil {
		return model.ExplainWebhook(ctx, c, err)
	}
	if err := checkTemplates(js); err != nil {
		return err
	}
	// The name of a JobSet that is being replaced is free for a moment, but its Jobs are not.
	if rec, _ := model.ReadRecord(ctx, c, js.Target()); rec != nil {
		return rec.Refusal()
	}
	defaulted, err := model.Decode(admitted)
	if err == nil && !defaulted.ManagedElsewhere() {
		err = replace.TryJobs(ctx, c, defaulted, p)
	}
	if err != nil {
		return err
	}
	return checkStart(ctx, c, js, defaulted, opts, p)
}
