package check

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// KuberhealthyJob writes the check as a v2 khjob.
func (c *Check) KuberhealthyJob() (*unstructured.Unstructured, error) {
	manifest := v2Manifest{ObjectMeta: c.Metadata(), Spec: v2Spec{
		PodSpec: c.Pod, Timeout: writtenDuration(c.Timeout), ExtraLabels: c.PodLabels, ExtraAnnotations: c.PodAnnotations,
	}}
	manifest.SetGroupVersionKind(VersionV2.WithKind(KindJob))
	return Unstructured(&manifest)
}

// HealthCheck writes the check for v3. It needs an interval even if it does not recur, because
// v3 ignores singleRunOnly.
func (c *Check) HealthCheck(interval time.Duration) (*unstructured.Unstructured, error) {
	manifest := v3Manifest{ObjectMeta: c.Metadata(), Spec: v3Spec{
		PodSpec: v3Pod{Spec: c.Pod}, Timeout: writtenDuration(c.Timeout), RunInterval: writtenDuration(interval),
		SingleRunOnly: c.Interval == 0, ExtraLabels: c.PodLabels, ExtraAnnotations: c.PodAnnotations,
	}}
	// v3 leaves the policy as written, and under Always a checker that exits would report again.
	if c.Pod.RestartPolicy != corev1.RestartPolicyOnFailure {
		manifest.Spec.PodSpec.Spec.RestartPolicy = corev1.RestartPolicyNever
	}
	manifest.SetGroupVersionKind(VersionV3.WithKind(KindHealthCheck))
	return Unstructured(&manifest)
}

// Unstructured converts a typed manifest, without the status and the empty resources of its Go type.
func Unstructured[T any](manifest *T) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(manifest)
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	dropEmptyResources(content)
	return &unstructured.Unstructured{Object: content}, nil
}

func dropEmptyResources(value any) {
	switch value := value.(type) {
	case map[string]any:
		if resources, ok := value["resources"].(map[string]any); ok && len(resources) == 0 {
			delete(value, "resources")
		}
		for _, child := range value {
			dropEmptyResources(child)
		}
	case []any:
		for _, child := range value {
			dropEmptyResources(child)
		}
	}
}
