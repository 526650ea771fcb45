package vnode

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// barePodSpecs has the kinds whose pod spec is not under a template, as those of every other workload are.
var barePodSpecs = map[schema.GroupKind][]string{
	{Kind: "Pod"}: {"spec"},
	{Group: "comcast.github.io", Kind: "KuberhealthyJob"}:   {"spec", "podSpec"},
	{Group: "comcast.github.io", Kind: "KuberhealthyCheck"}: {"spec", "podSpec"},
	{Group: "kuberhealthy.github.io", Kind: "HealthCheck"}:  {"spec", "podSpec", "spec"},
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
			if _, isPod := spec["containers"].([]any); isPod && strings.Contains(strings.ToLower(key), "template") {
				specs = append(specs, spec)
			} else {
				specs = append(specs, templateSpecs(value[key])...)
			}
		}
	}
	return specs
}
