package model

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// SampleJob is the last Job of a replicated job, with what the controller would add to it that
// bears on its validity.
func SampleJob(js *JobSet, position int) *unstructured.Unstructured {
	rjob := &js.Spec.ReplicatedJobs[position]
	template, _, _ := unstructured.NestedMap(ObjectsAt(js.Raw.Object, "spec", "replicatedJobs")[position], "template")
	job := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "batch/v1", "kind": "Job", "spec": template["spec"]}}
	job.SetNamespace(js.Namespace)
	job.SetName(js.JobName(rjob.Name, max(rjob.JobCount()-1, 0)))
	job.SetLabels(rjob.Template.Labels)
	job.SetAnnotations(rjob.Template.Annotations)

	if rjob.Template.Spec.CompletionMode == nil {
		_ = unstructured.SetNestedField(job.Object, "Indexed", "spec", "completionMode")
	}
	if rjob.Template.Spec.Template.Spec.RestartPolicy == "" {
		_ = unstructured.SetNestedField(job.Object, "OnFailure", "spec", "template", "spec", "restartPolicy")
	}
	volumes, _, _ := unstructured.NestedSlice(job.Object, "spec", "template", "spec", "volumes")
	for _, policy := range js.Spec.ClaimPolicies {
		for _, claim := range policy.Templates {
			if mounts(rjob, claim.Name) {
				source := map[string]any{"claimName": js.ClaimName(claim.Name)}
				volumes = append(volumes, map[string]any{"name": claim.Name, "persistentVolumeClaim": source})
			}
		}
	}
	if len(volumes) > 0 {
		_ = unstructured.SetNestedField(job.Object, volumes, "spec", "template", "spec", "volumes")
	}
	return job
}

func mounts(rjob *ReplicatedJob, volume string) bool {
	return slices.ContainsFunc(rjob.Containers(), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
	})
}

// ObjectsAt returns the items of a list of objects, not copies of them.
func ObjectsAt(obj map[string]any, path ...string) (objects []map[string]any) {
	value, _, _ := unstructured.NestedFieldNoCopy(obj, path...)
	items, _ := value.([]any)
	for _, item := range items {
		if fields, ok := item.(map[string]any); ok {
			objects = append(objects, fields)
		}
	}
	return objects
}
