package redact

import (
	"encoding/json"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
)

func redacted(t *testing.T, r *Redactor, obj runtime.Object) string {
	t.Helper()
	fields, err := r.Object(obj, secrets.Masker{})
	if err != nil || fields["kind"] == nil {
		t.Fatalf("got %v, %v", fields, err)
	}
	text, _ := json.Marshal(fields)
	return string(text)
}

func annotated(key, value string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: value}}}
}

func withContainer(c corev1.Container) *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{InitContainers: []corev1.Container{c}}}
}

func custom(spec map[string]any) runtime.Object {
	return &unstructured.Unstructured{Object: map[string]any{"kind": "Check", "spec": spec}}
}

func TestVariablesAreBlankedUnlessKept(t *testing.T) {
	const copied = `{"spec":{"containers":[{"env":[{"name":"MODE","value":"hunter2"}]}]}}`
	for name, obj := range map[string]runtime.Object{
		"init container":    withContainer(corev1.Container{Env: []corev1.EnvVar{{Name: "PASSWORD", Value: "hunter2"}}}),
		"last applied":      annotated(corev1.LastAppliedConfigAnnotation, copied),
		"last applied, cut": annotated(corev1.LastAppliedConfigAnnotation, copied[:len(copied)-3]),
		"copy in YAML":      annotated("example.com/original", "env:\n- name: MODE\n  value: hunter2\n"),
		"copy as a map":     annotated("example.com/original", `{"env": {"MODE": "hunter2"}}`),
		"custom resource":   custom(map[string]any{"jobs": []any{map[string]any{"env": []any{"MODE=hunter2"}}}}),
	} {
		// Redacting comes first, to show that it leaves the original alone.
		for _, keep := range []bool{false, true} {
			if text := redacted(t, &Redactor{KeepEnv: keep}, obj); strings.Contains(text, "hunter2") != keep {
				t.Errorf("%s, keeping values %t: %s", name, keep, text)
			}
		}
	}
}

func TestCredentialsAreMaskedInAllOtherText(t *testing.T) {
	echoed := withContainer(corev1.Container{Env: []corev1.EnvVar{{Name: "PASSWORD", Value: "hunter2"}}})
	echoed.Status.Message, echoed.Annotations = "kept: hunter2 was refused", map[string]string{"note": "hunter2"}
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/kept?token=hunter2"}}}
	for name, obj := range map[string]runtime.Object{
		"message":      echoed,
		"arguments":    withContainer(corev1.Container{Command: []string{"kept", "--password"}, Args: []string{"hunter2"}}),
		"probe":        withContainer(corev1.Container{LivenessProbe: probe}),
		"annotation":   annotated("example.com/kept-api-token", "hunter2"),
		"copied words": annotated("example.com/original", "args:\n- kept\n- --password\n- hunter2\n"),
		"event":        &corev1.Event{Message: "dial postgres://app:hunter2@kept/shop"},
		"custom field": custom(map[string]any{"user": "kept", "password": "hunter2"}),
		"parameter":    custom(map[string]any{"params": []any{map[string]any{"name": "kept-token", "value": "hunter2"}}}),
		"Secret":       &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "kept"}, StringData: map[string]string{"a": "hunter2"}},
	} {
		if text := redacted(t, &Redactor{}, obj); strings.Contains(text, "hunter2") || !strings.Contains(text, "kept") {
			t.Errorf("%s: %s", name, text)
		}
	}
}

func TestAChangedVariableStillShowsBetweenRevisions(t *testing.T) {
	var r Redactor
	for _, revision := range [][2]string{{"old", `"REDACTED"`}, {"new", `"REDACTED-2"`}, {"old", `"REDACTED"`}} {
		set := &appsv1.ReplicaSet{}
		set.OwnerReferences = []metav1.OwnerReference{{UID: "web", Controller: new(true)}}
		set.Spec.Template.Spec = withContainer(corev1.Container{Env: []corev1.EnvVar{{Name: "MODE", Value: revision[0]}}}).Spec
		if text := redacted(t, &r, set); !strings.Contains(text, revision[1]) {
			t.Errorf("%s: %s", revision[0], text)
		}
	}
}
