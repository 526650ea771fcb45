package target

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-trio/kubectl-trio/internal/kinds"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// barePodSpecs has the kinds whose pod spec is not under a template, as those of every other workload are.
var barePodSpecs = map[schema.GroupKind][]string{
	{Kind: "Pod"}: {"spec"},
	{Group: "comcast.github.io", Kind: "KuberhealthyJob"}:   {"spec", "podSpec"},
	{Group: "comcast.github.io", Kind: "KuberhealthyCheck"}: {"spec", "podSpec"},
	{Group: "kuberhealthy.github.io", Kind: "HealthCheck"}:  {"spec", "podSpec", "spec"},
}

// checkSpelling refuses the typos that would hide a pod template from podSpecsOf. It returns the other unknown fields.
func checkSpelling(manifest client.Manifest) (newer []string, err error) {
	obj := manifest.Object
	if err := kinds.Check(obj.GetAPIVersion(), obj.GetKind()); err != nil {
		return nil, fmt.Errorf("%s: %w", manifest.Source, err)
	}
	if typed, err := scheme.Scheme.New(obj.GroupVersionKind()); err == nil {
		return decodeKnown(manifest, typed)
	}
	if obj.GroupVersionKind().GroupKind() != (schema.GroupKind{Group: "jobset.x-k8s.io", Kind: "JobSet"}) {
		return nil, nil
	}
	jobs, _, _ := unstructured.NestedSlice(obj.Object, "spec", "replicatedJobs")
	for i, item := range jobs {
		job, _ := item.(map[string]any)
		fields, found := job["template"].(map[string]any)
		source := fmt.Sprintf("%s: spec.replicatedJobs[%d].template", manifest.Source, i)
		if !found {
			return nil, fmt.Errorf("%s is missing", source)
		}
		template := client.Manifest{Source: source, Object: &unstructured.Unstructured{Object: fields}}
		unknown, err := decodeKnown(template, new(batchv1.JobTemplateSpec))
		if err != nil {
			return nil, err
		}
		newer = append(newer, unknown...)
	}
	return newer, nil
}

// podSpecsOf returns the pod specs in an object, for editing in place.
func podSpecsOf(obj *unstructured.Unstructured) []map[string]any {
	if path, ok := barePodSpecs[obj.GroupVersionKind().GroupKind()]; ok {
		field, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
		if spec, ok := field.(map[string]any); ok {
			return []map[string]any{spec}
		}
		return nil
	}
	return templateSpecs(map[string]any{"spec": obj.Object["spec"], "template": obj.Object["template"]})
}

// templateSpecs finds every template.spec, or podTemplate.spec and the like, that has containers.
func templateSpecs(value any) []map[string]any {
	var specs []map[string]any
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			specs = append(specs, templateSpecs(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			template, _ := value[key].(map[string]any)
			spec, _ := template["spec"].(map[string]any)
			_, isPod := spec["containers"].([]any)
			if isPod && strings.Contains(strings.ToLower(key), "template") {
				specs = append(specs, spec)
			} else {
				specs = append(specs, templateSpecs(value[key])...)
			}
		}
	}
	return specs
}
