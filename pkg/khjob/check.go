package khjob

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// v2SetupTime passes, on v2, between the start of the timeout and the creation of the pod.
const v2SetupTime = 5 * time.Second

// Check says what to run, in a form that suits both generations.
type Check struct {
	// Source is where the check came from, for messages.
	Source string
	// Name is the start of each run's name, and the value of its CheckLabel.
	Name      string
	Namespace string
	// Labels and Annotations go on the khjob or HealthCheck. A v2 controller erases them.
	Labels, Annotations map[string]string
	// PodLabels and PodAnnotations go on the checker pod.
	PodLabels, PodAnnotations map[string]string
	// Timeout is how long the checker has to report.
	Timeout time.Duration
	Pod     corev1.PodSpec

	// interval is a recurring check's runInterval, or zero.
	interval time.Duration
	// servedBy is the generation of the check in the cluster that this is a copy of.
	servedBy API
}

// SetEnv gives a variable to every container, in place of any of that name.
func (c *Check) SetEnv(name, value string) {
	for i := range c.Pod.Containers {
		container := &c.Pod.Containers[i]
		variable := corev1.EnvVar{Name: name, Value: value}
		if at := slices.IndexFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == name }); at >= 0 {
			container.Env[at] = variable
		} else {
			container.Env = append(container.Env, variable)
		}
	}
}

// validate finds what the API server would accept but the controller could not run.
func (c *Check) validate(api API) error {
	var problems []string
	add := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }

	switch {
	case c.Name == "":
		add("the check has no name: set metadata.name")
	case len(c.Name) > validation.LabelValueMaxLength:
		add("the name has %d characters, but it becomes a label value, which holds %d: shorten it", len(c.Name), validation.LabelValueMaxLength)
	case len(validation.IsDNS1123Subdomain(c.Name)) > 0:
		add("the name %q is not valid: use lower-case letters, digits, '-' and '.', and start and end with a letter or digit", c.Name)
	}
	switch {
	case api == V2 && c.Timeout <= v2SetupTime:
		add("a timeout of %s cannot pass, because Kuberhealthy v2 spends %s of it before it creates the pod: raise it", c.Timeout, v2SetupTime)
	case c.Timeout < time.Second:
		add("a timeout of %s cannot pass: raise it", c.Timeout)
	}
	if len(c.Pod.Containers) == 0 {
		add("the pod has no containers")
	}
	for _, container := range slices.Concat(c.Pod.InitContainers, c.Pod.Containers) {
		if container.Image == "" {
			add("container %q has no image", container.Name)
		}
	}
	for _, invalid := range slices.Concat(
		metavalidation.ValidateLabels(c.PodLabels, field.NewPath("pod labels")),
		apivalidation.ValidateAnnotations(c.PodAnnotations, field.NewPath("pod annotations")),
	) {
		add("%s", invalid.Error())
	}
	if len(problems) > 0 {
		return c.problem(errors.New(strings.Join(problems, "; ")))
	}
	return nil
}

func (c *Check) problem(err error) error {
	if c.Source == "" {
		return err
	}
	return fmt.Errorf("%s: %w", c.Source, err)
}

// repeatDelay keeps a HealthCheck from repeating before its result is read. A far longer one
// would put v3's scheduler to sleep, and other checks with it.
const repeatDelay = 5 * time.Minute

// runObject is the object that runs the check once, under a fresh name.
func (c *Check) runObject(api API) (*unstructured.Unstructured, error) {
	const room = validation.LabelValueMaxLength - len("-abcde")
	name := client.GenerateName(strings.TrimRight(c.Name[:min(len(c.Name), room)], ".-") + "-")
	marks := map[string]string{CheckLabel: c.Name, RunLabel: name}
	if given := c.PodLabels[CheckLabel]; given != "" {
		marks[CheckLabel] = given
	}
	run := *c
	run.Name, run.interval = name, 0
	run.Labels, run.PodLabels = merged(c.Labels, marks), merged(c.PodLabels, marks)
	if api == V2 {
		return run.jobObject()
	}
	return run.healthCheckObject()
}

func (c *Check) metadata() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: c.Name, Namespace: c.Namespace, Labels: c.Labels, Annotations: c.Annotations}
}

func (c *Check) jobObject() (*unstructured.Unstructured, error) {
	manifest := v2Manifest{ObjectMeta: c.metadata(), Spec: v2Spec{
		PodSpec: c.Pod, Timeout: writtenDuration(c.Timeout), ExtraLabels: c.PodLabels, ExtraAnnotations: c.PodAnnotations,
	}}
	manifest.SetGroupVersionKind(v2Version.WithKind(jobKind))
	return toObject(&manifest)
}

func (c *Check) healthCheckObject() (*unstructured.Unstructured, error) {
	manifest := v3Manifest{ObjectMeta: c.metadata(), Spec: v3Spec{
		PodSpec: v3Pod{Spec: c.Pod}, Timeout: writtenDuration(c.Timeout), RunInterval: writtenDuration(c.interval),
		ExtraLabels: c.PodLabels, ExtraAnnotations: c.PodAnnotations,
	}}
	if c.interval == 0 {
		manifest.Spec.SingleRunOnly, manifest.Spec.RunInterval = true, writtenDuration(c.Timeout+repeatDelay)
	}
	// v3 leaves the policy as written, and under Always a checker that exits would report again.
	if c.Pod.RestartPolicy != corev1.RestartPolicyOnFailure {
		manifest.Spec.PodSpec.Spec.RestartPolicy = corev1.RestartPolicyNever
	}
	manifest.SetGroupVersionKind(v3Version.WithKind(healthCheckKind))
	return toObject(&manifest)
}

func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}
