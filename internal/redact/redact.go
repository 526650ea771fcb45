// Package redact prepares objects for files that will be passed around.
package redact

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
)

// Placeholder stands where the value of a variable was.
const Placeholder = "REDACTED"

// Redactor redacts the objects of one dump, trace or archive. The zero value is ready to use, by one goroutine.
type Redactor struct {
	// KeepEnv keeps the literal values of environment variables and probe headers.
	KeepEnv bool

	// values holds the values that a variable has had in the revisions of a workload.
	values map[variable][]string
}

type variable struct {
	workload types.UID
	name     string
}

// Object returns a copy of obj with its kind, and without managedFields, the data of a Secret or
// ConfigMap and the values of variables and probe headers. In all other text it masks credentials:
// its own, those that show by their form, and those that known has.
func (r *Redactor) Object(obj runtime.Object, known secrets.Masker) (map[string]any, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	u := unstructured.Unstructured{Object: fields}
	if kinds, _, err := scheme.Scheme.ObjectKinds(obj); err == nil && u.GetKind() == "" {
		u.SetGroupVersionKind(kinds[0])
	}
	u.SetManagedFields(nil)
	if u.GetKind() == "Secret" || u.GetKind() == "ConfigMap" {
		u.SetAnnotations(nil)
		return map[string]any{"apiVersion": u.GetAPIVersion(), "kind": u.GetKind(), "metadata": fields["metadata"]}, nil
	}
	w := walker{Redactor: r, masker: known.With(Known(obj))}
	if _, isPod := obj.(*corev1.Pod); !isPod {
		w.workload = u.GetUID()
		if owner := metav1.GetControllerOf(&u); owner != nil {
			w.workload = owner.UID
		}
	}
	w.fields(fields)
	return fields, nil
}

// Known returns a masker of the credentials in a pod, or in the pod templates of any object.
func Known(obj runtime.Object) (known secrets.Masker) {
	switch obj := obj.(type) {
	case *corev1.Pod:
		return secrets.Of(&obj.Spec)
	case *corev1.Event, *corev1.Node:
		return known
	}
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(obj) // Object reports the error
	return secrets.Of(podSpecs(fields)...)
}

func podSpecs(value any) (specs []*corev1.PodSpec) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			specs = append(specs, podSpecs(item)...)
		}
	case map[string]any:
		var spec corev1.PodSpec
		if value["containers"] != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(value, &spec) == nil {
			return []*corev1.PodSpec{&spec}
		}
		for _, child := range value {
			specs = append(specs, podSpecs(child)...)
		}
	}
	return specs
}
