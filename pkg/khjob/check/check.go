// Package check says what to run, in a form that suits every way of running it, and reads and
// writes the manifests of both Kuberhealthy generations. It needs no cluster.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

const (
	// Label names the check that a run belongs to. On v2 it is in spec.extraLabels, because the
	// controller erases a khjob's own labels.
	Label = "kubectl-trio.io/check"
	// RunLabel marks the runs that were made by this library. It holds the run's own name, so that
	// a copy of the object under another name does not count as one.
	RunLabel = "kubectl-trio.io/run"
)

// Check says what to run.
type Check struct {
	// Source is where the check came from, for messages.
	Source string
	// Name is the start of each run's name, and the value of its Label.
	Name      string
	Namespace string
	// Labels and Annotations go on the khjob or HealthCheck. A v2 controller erases them.
	Labels, Annotations map[string]string
	// PodLabels and PodAnnotations go on the checker pod.
	PodLabels, PodAnnotations map[string]string
	// Timeout is how long the checker has to report.
	Timeout time.Duration
	Pod     corev1.PodSpec

	// Interval is a recurring check's runInterval, or zero.
	Interval time.Duration
	// Notes say what of its manifest was left out.
	Notes []string
	// Original is the installed check that this is a copy of, if any.
	Original *Original
}

// Original identifies an installed check.
type Original struct {
	// Kind is KindCheck or KindHealthCheck.
	Kind string
	client.Ref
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

// Validate finds what the API server would accept but no controller could run.
func (c *Check) Validate() error {
	var problems []string
	add := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }

	switch {
	case c.Name == "":
		add("the check has no name: set metadata.name")
	case len(c.Name) > validation.LabelValueMaxLength:
		add("the name has %d characters, but it becomes a label value, which holds %d: shorten it",
			len(c.Name), validation.LabelValueMaxLength)
	case len(validation.IsDNS1123Subdomain(c.Name)) > 0:
		add("the name %q is not valid: use lower-case letters, digits, '-' and '.', and start and end with a letter or digit", c.Name)
	}
	if c.Timeout < time.Second {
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
		return c.Problem(errors.New(strings.Join(problems, "; ")))
	}
	return nil
}

// Problem says which check an error is about.
func (c *Check) Problem(err error) error {
	if c.Source == "" {
		return err
	}
	return fmt.Errorf("%s: %w", c.Source, err)
}

// Once is a copy of the check for one run, with a fresh name and the labels that mark it.
func (c *Check) Once() *Check {
	const room = validation.LabelValueMaxLength - len("-abcde")
	run := *c
	run.Name = client.GenerateName(strings.TrimRight(c.Name[:min(len(c.Name), room)], ".-") + "-")
	run.Pod, run.Interval = *c.Pod.DeepCopy(), 0
	marks := map[string]string{Label: cmp.Or(c.PodLabels[Label], c.Name), RunLabel: run.Name}
	run.Labels, run.PodLabels = labels.Merge(c.Labels, marks), labels.Merge(c.PodLabels, marks)
	return &run
}

// Metadata is that of the object that runs the check.
func (c *Check) Metadata() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: c.Name, Namespace: c.Namespace, Labels: c.Labels, Annotations: c.Annotations}
}
