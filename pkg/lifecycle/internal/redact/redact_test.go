package redact

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestObject(t *testing.T) {
	const copied = `{"spec":{"containers":[{"env":[{"name":"PASSWORD","value":"hunter2"}]}]}}`
	env := []corev1.EnvVar{{Name: "PASSWORD", Value: "hunter2"}}
	for name, obj := range map[string]runtime.Object{
		"init container":      &corev1.Pod{Spec: corev1.PodSpec{InitContainers: []corev1.Container{{Env: env}}}},
		"ephemeral container": &corev1.Pod{Spec: corev1.PodSpec{EphemeralContainers: []corev1.EphemeralContainer{{EphemeralContainerCommon: corev1.EphemeralContainerCommon{Env: env}}}}},
		"last applied":        &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: copied}}},
		"last applied, cut":   &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: copied[:len(copied)-3]}}},
		"another tool's copy": &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"example.com/original": copied}}},
		"custom resource": &unstructured.Unstructured{Object: map[string]any{"kind": "Check", "spec": map[string]any{
			"jobs": []any{map[string]any{"env": []any{map[string]any{"name": "PASSWORD", "value": "hunter2"}}}}}}},
	} {
		// Redacting comes first, to show that it leaves the original alone.
		for _, keep := range []bool{false, true} {
			fields, err := Object(obj, keep)
			text, _ := json.Marshal(fields)
			if err != nil || strings.Contains(string(text), "hunter2") != keep || fields["kind"] == nil {
				t.Errorf("%s, keeping values %t: %s, %v", name, keep, text, err)
			}
		}
	}
}
