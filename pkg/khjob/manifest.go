package khjob

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// v2Manifest is a KuberhealthyJob or a KuberhealthyCheck.
type v2Manifest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              v2Spec `json:"spec"`
}

type v2Spec struct {
	PodSpec          corev1.PodSpec    `json:"podSpec"`
	Timeout          durationText      `json:"timeout"`
	RunInterval      durationText      `json:"runInterval,omitempty"`
	Phase            string            `json:"phase,omitempty"`
	ExtraLabels      map[string]string `json:"extraLabels,omitempty"`
	ExtraAnnotations map[string]string `json:"extraAnnotations,omitempty"`
}

type v3Manifest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              v3Spec `json:"spec"`
}

type v3Spec struct {
	PodSpec          v3Pod             `json:"podSpec"`
	Timeout          durationText      `json:"timeout"`
	RunInterval      durationText      `json:"runInterval"`
	SingleRunOnly    bool              `json:"singleRunOnly,omitempty"`
	ExtraLabels      map[string]string `json:"extraLabels,omitempty"`
	ExtraAnnotations map[string]string `json:"extraAnnotations,omitempty"`
}

type v3Pod struct {
	Metadata *struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata,omitempty"`
	Spec corev1.PodSpec `json:"spec"`
}

// durationText is a duration as written. It takes a bare number too, to refuse it with a hint.
type durationText string

func writtenDuration(d time.Duration) durationText { return durationText(text.Duration(d)) }

func (d *durationText) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(d)) != nil {
		*d = durationText(data)
	}
	return nil
}

// parse is as strict as the controllers: v2 takes what it cannot parse for zero, and on v3 one
// such value makes the controller refuse the reports of every check.
func (d durationText) parse(field string, fallback time.Duration) (time.Duration, error) {
	if d == "" {
		return fallback, nil
	}
	parsed, err := time.ParseDuration(string(d))
	if err == nil && parsed > 0 {
		return parsed, nil
	}
	if number, err := strconv.ParseFloat(string(d), 64); err == nil && number > 0 {
		return 0, fmt.Errorf("%s: %q has no unit: write %ss for seconds", field, d, d)
	}
	return 0, fmt.Errorf("%s: Kuberhealthy cannot use %q: write a positive duration such as 90s, 5m or 1h30m", field, d)
}

// ParseCheck reads a KuberhealthyJob, a KuberhealthyCheck or a HealthCheck. Unknown fields and
// durations that Kuberhealthy cannot read are errors.
func ParseCheck(manifest client.Manifest) (*Check, error) {
	manifest.Object = manifest.Object.DeepCopy()
	delete(manifest.Object.Object, "status")

	switch manifest.Object.GroupVersionKind() {
	case v2Version.WithKind(jobKind), v2Version.WithKind(checkKind):
		return parseV2(manifest)
	case v3Version.WithKind(healthCheckKind):
		return parseV3(manifest)
	}
	return nil, fmt.Errorf("%s: %s (%s) is not a check: expected a %s or %s (%s), or a %s (%s)", manifest.Source,
		manifest.Object.GetKind(), manifest.Object.GetAPIVersion(), jobKind, checkKind, v2Version, healthCheckKind, v3Version)
}

// defaultInterval is what both controllers take a missing runInterval for.
const defaultInterval = 10 * time.Minute

func parseV2(manifest client.Manifest) (*Check, error) {
	var parsed v2Manifest
	if err := manifest.Decode(&parsed); err != nil {
		return nil, err
	}
	check := newCheck(manifest.Source, parsed.ObjectMeta)
	check.Pod, check.PodLabels, check.PodAnnotations = parsed.Spec.PodSpec, parsed.Spec.ExtraLabels, parsed.Spec.ExtraAnnotations
	// v2 forces this, so a manifest keeps its meaning on v3.
	check.Pod.RestartPolicy = corev1.RestartPolicyNever

	var err error
	check.Timeout, err = parsed.Spec.Timeout.parse("spec.timeout", V2.defaultTimeout())
	switch {
	case err != nil:
	case parsed.Kind == checkKind:
		check.interval, err = parsed.Spec.RunInterval.parse("spec.runInterval", defaultInterval)
	case parsed.Spec.RunInterval != "":
		err = errors.New(`unknown field "spec.runInterval": a KuberhealthyJob runs once`)
	}
	if err != nil {
		return nil, check.problem(err)
	}
	return check, nil
}

func parseV3(manifest client.Manifest) (*Check, error) {
	if _, bare, _ := unstructured.NestedFieldNoCopy(manifest.Object.Object, "spec", "podSpec", "containers"); bare {
		return nil, fmt.Errorf("%s: a HealthCheck keeps its pod under spec.podSpec.spec, not spec.podSpec", manifest.Source)
	}
	var parsed v3Manifest
	if err := manifest.Decode(&parsed); err != nil {
		return nil, err
	}
	check := newCheck(manifest.Source, parsed.ObjectMeta)
	check.Pod, check.PodLabels, check.PodAnnotations = parsed.Spec.PodSpec.Spec, parsed.Spec.ExtraLabels, parsed.Spec.ExtraAnnotations
	if pod := parsed.Spec.PodSpec.Metadata; pod != nil {
		check.PodLabels, check.PodAnnotations = merged(pod.Labels, check.PodLabels), merged(pod.Annotations, check.PodAnnotations)
	}

	var err error
	if check.Timeout, err = parsed.Spec.Timeout.parse("spec.timeout", V3.defaultTimeout()); err == nil {
		check.interval, err = parsed.Spec.RunInterval.parse("spec.runInterval", defaultInterval)
	}
	if err != nil {
		return nil, check.problem(err)
	}
	return check, nil
}

func newCheck(source string, meta metav1.ObjectMeta) *Check {
	delete(meta.Annotations, corev1.LastAppliedConfigAnnotation)
	return &Check{
		Source: source, Name: cmp.Or(meta.Name, strings.TrimRight(meta.GenerateName, "-.")), Namespace: meta.Namespace,
		Labels: meta.Labels, Annotations: meta.Annotations,
	}
}

// toObject leaves out the empty resources that the Go type gives every container.
func toObject(manifest any) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(manifest)
	if err != nil {
		return nil, err
	}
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
