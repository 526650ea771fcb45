// Package redact prepares objects for files that will be passed around.
package redact

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// Placeholder stands where a value was.
const Placeholder = "REDACTED"

// Object returns a copy of obj with its kind, without managedFields and, unless keepEnv is set,
// without the literal values of environment variables and probe headers.
func Object(obj runtime.Object, keepEnv bool) (map[string]any, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	u := unstructured.Unstructured{Object: fields}
	if kinds, _, err := scheme.Scheme.ObjectKinds(obj); err == nil && u.GetKind() == "" {
		u.SetGroupVersionKind(kinds[0])
	}
	u.SetManagedFields(nil)
	if !keepEnv {
		walk(fields)
	}
	return fields, nil
}

// walk goes by field name and not by kind, because any custom resource may embed a pod template.
func walk(value any) (changed bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			changed = walk(item) || changed
		}
	case map[string]any:
		for key, child := range value {
			switch key {
			case "env", "httpHeaders":
				changed = blank(child) || changed
			case "annotations":
				changed = annotations(child) || changed
			}
			changed = walk(child) || changed
		}
	}
	return changed
}

func blank(list any) (changed bool) {
	items, _ := list.([]any)
	for _, item := range items {
		if entry, ok := item.(map[string]any); ok && entry["value"] != nil && entry["value"] != "" {
			entry["value"], changed = Placeholder, true
		}
	}
	return changed
}

// annotations redacts the copies of an object that kubectl and other tools keep in it as JSON.
func annotations(value any) (changed bool) {
	all, _ := value.(map[string]any)
	for key, raw := range all {
		text, _ := raw.(string)
		var copied any
		switch {
		case !strings.Contains(text, "env") && !strings.Contains(text, "httpHeaders"):
		case json.Unmarshal([]byte(text), &copied) != nil:
			if key == corev1.LastAppliedConfigAnnotation {
				all[key], changed = Placeholder, true
			}
		case walk(copied):
			encoded, _ := json.Marshal(copied) // it was JSON a moment ago
			all[key], changed = string(encoded), true
		}
	}
	return changed
}
