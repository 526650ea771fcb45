package replace

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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
		_, err := client.Create(ctx, c, client.Jobs, sampleJob(js, i), client.CreateOptions{DryRun: client.DryRunServer, AllowUnknownFields: true})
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

// sampleJob is the last Job of a replicated job, with what the controller would add to it that
// bears on its validity.
func sampleJob(js *model.JobSet, position int) *unstructured.Unstructured {
	rjob := &js.Spec.ReplicatedJobs[position]
	template, _, _ := unstructured.NestedMap(objectsAt(js.Raw.Object, "spec", "replicatedJobs")[position], "template")
	job := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "batch/v1", "kind": "Job", "spec": template["spec"]}}
	job.SetNamespace(js.Namespace)
	job.SetName(js.JobName(rjob.Name, max(rjob.JobCount()-1, 0)))
	job.SetLabels(rjob.Template.Labels)
	job.SetAnnotations(rjob.Template.Annotations)

	pod := &rjob.Template.Spec.Template.Spec
	if rjob.Template.Spec.CompletionMode == nil {
		_ = unstructured.SetNestedField(job.Object, "Indexed", "spec", "completionMode")
	}
	if pod.RestartPolicy == "" {
		_ = unstructured.SetNestedField(job.Object, string(corev1.RestartPolicyOnFailure), "spec", "template", "spec", "restartPolicy")
	}
	volumes, _, _ := unstructured.NestedSlice(job.Object, "spec", "template", "spec", "volumes")
	for _, policy := range js.Spec.ClaimPolicies {
		for _, claim := range policy.Templates {
			if mounts(pod, claim.Name) {
				volumes = append(volumes, map[string]any{"name": claim.Name, "persistentVolumeClaim": map[string]any{"claimName": js.ClaimName(claim.Name)}})
			}
		}
	}
	if len(volumes) > 0 {
		_ = unstructured.SetNestedField(job.Object, volumes, "spec", "template", "spec", "volumes")
	}
	return job
}

func mounts(pod *corev1.PodSpec, volume string) bool {
	return slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
	})
}
