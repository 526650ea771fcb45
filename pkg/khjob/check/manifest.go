package check

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// The kinds of Kuberhealthy that hold a check.
const (
	KindJob         = "KuberhealthyJob"
	KindCheck       = "KuberhealthyCheck"
	KindHealthCheck = "HealthCheck"
)

// What the controllers take a missing field for.
const (
	DefaultTimeoutV2 = 5 * time.Minute
	DefaultTimeoutV3 = 30 * time.Second
	DefaultInterval  = 10 * time.Minute
)

// The APIs of the two generations.
var (
	VersionV2 = schema.GroupVersion{Group: "comcast.github.io", Version: "v1"}
	VersionV3 = schema.GroupVersion{Group: "kuberhealthy.github.io", Version: "v2"}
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

// Holds reports whether a manifest is meant to be a check, even if its kind or group is mistyped.
func Holds(manifest client.Manifest) bool {
	kind := manifest.Object.GroupVersionKind()
	named := func(name string) bool { return strings.EqualFold(name, kind.Kind) }
	return kind.Group == VersionV2.Group || kind.Group == VersionV3.Group ||
		slices.ContainsFunc([]string{KindJob, KindCheck, KindHealthCheck}, named)
}

// Parse reads a KuberhealthyJob, a KuberhealthyCheck or a HealthCheck. Unknown fields and
// durations that Kuberhealthy cannot read are errors.
func Parse(manifest client.Manifest) (*Check, error) {
	manifest.Object = manifest.Object.DeepCopy()
	delete(manifest.Object.Object, "status")

	switch manifest.Object.GroupVersionKind() {
	case VersionV2.WithKind(KindJob), VersionV2.WithKind(KindCheck):
		return parseV2(manifest)
	case VersionV3.WithKind(KindHealthCheck):
		return parseV3(manifest)
	}
	return nil, fmt.Errorf("%s: %s (%s) is not a check: expected a %s or %s (%s), or a %s (%s)", manifest.Source,
		manifest.Object.GetKind(), manifest.Object.GetAPIVersion(), KindJob, KindCheck, VersionV2, KindHealthCheck, VersionV3)
}

func parseV2(manifest client.Manifest) (*Check, error) {
	var parsed v2Manifest
	if err := manifest.Decode(&parsed); err != nil {
		return nil, err
	}
	check := newCheck(manifest.Source, parsed.ObjectMeta)
	check.Pod = parsed.Spec.PodSpec
	check.PodLabels, check.PodAnnotations = parsed.Spec.ExtraLabels, parsed.Spec.ExtraAnnotations
	// v2 forces this, so a manifest keeps its meaning on v3.
	check.Pod.RestartPolicy = corev1.RestartPolicyNever
	// The CRD of v2 drops this, and some of upstream's own examples rely on that.
	for i, container := range check.Pod.Containers {
		if container.RestartPolicy != nil {
			check.Pod.Containers[i].RestartPolicy = nil
			check.Notes = append(check.Notes, fmt.Sprintf("the restartPolicy of container %q is dropped, as it is by v2", container.Name))
		}
	}

	var err error
	check.Timeout, err = parsed.Spec.Timeout.parse("spec.timeout", DefaultTimeoutV2)
	switch {
	case err != nil:
	case parsed.Kind == KindCheck:
		check.Interval, err = parsed.Spec.RunInterval.parse("spec.runInterval", DefaultInterval)
	case parsed.Spec.RunInterval != "":
		err = errors.New(`unknown field "spec.runInterval": a KuberhealthyJob runs once`)
	}
	if err != nil {
		return nil, check.Problem(err)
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
	check.Pod = parsed.Spec.PodSpec.Spec
	check.PodLabels, check.PodAnnotations = parsed.Spec.ExtraLabels, parsed.Spec.ExtraAnnotations
	if pod := parsed.Spec.PodSpec.Metadata; pod != nil {
		check.PodLabels = labels.Merge(pod.Labels, check.PodLabels)
		check.PodAnnotations = labels.Merge(pod.Annotations, check.PodAnnotations)
	}

	var timeoutErr, intervalErr error
	check.Timeout, timeoutErr = parsed.Spec.Timeout.parse("spec.timeout", DefaultTimeoutV3)
	check.Interval, intervalErr = parsed.Spec.RunInterval.parse("spec.runInterval", DefaultInterval)
	if err := cmp.Or(timeoutErr, intervalErr); err != nil {
		return nil, check.Problem(err)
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
