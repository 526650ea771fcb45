package mock

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const annotationPrefix = "mock.kubectl-trio.io/"

// script is what one attempt does.
type script struct {
	StartDelay time.Duration `json:"startDelay,omitempty"`
	// RunFor is nil for a container that runs until it is stopped.
	RunFor      *time.Duration `json:"runFor,omitempty"`
	StopDelay   time.Duration  `json:"stopDelay,omitempty"`
	ExitCode    int32          `json:"exitCode,omitempty"`
	Log         string         `json:"log,omitempty"`
	LogInterval time.Duration  `json:"logInterval,omitempty"`
	Fail        string         `json:"fail,omitempty"`
	NanoCores   uint64         `json:"nanoCores,omitempty"`
	MemoryBytes uint64         `json:"memoryBytes,omitempty"`
	// HasReadinessProbe leaves a readiness failure to the pod's own probe.
	HasReadinessProbe bool `json:"hasReadinessProbe,omitempty"`

	failAttempts int
}

// keys maps each annotation to the parser that applies it.
var keys = map[string]func(s *script, value string) error{
	"start-delay":  func(s *script, v string) (err error) { s.StartDelay, err = text.ParseDuration(v); return err },
	"stop-delay":   func(s *script, v string) (err error) { s.StopDelay, err = text.ParseDuration(v); return err },
	"log-interval": func(s *script, v string) (err error) { s.LogInterval, err = text.ParseDuration(v); return err },
	"log":          func(s *script, v string) error { s.Log = v; return nil },
	"cpu":          func(s *script, v string) (err error) { s.NanoCores, err = parseAmount(v, resource.Nano); return err },
	"memory":       func(s *script, v string) (err error) { s.MemoryBytes, err = parseAmount(v, 0); return err },
	"run-for": func(s *script, v string) error {
		d, err := text.ParseDuration(v)
		s.RunFor = &d
		return err
	},
	"exit-code": func(s *script, v string) error {
		code, err := strconv.ParseUint(v, 10, 8)
		if err != nil {
			return fmt.Errorf("%q is not an exit code from 0 to 255", v)
		}
		s.ExitCode = int32(code)
		s.end()
		return nil
	},
	"fail": func(s *script, v string) error {
		if _, ok := failures[v]; !ok {
			return fmt.Errorf("%q is not one of %s", v, strings.Join(slices.Sorted(maps.Keys(failures)), ", "))
		}
		s.Fail = v
		return nil
	},
	"fail-attempts": func(s *script, v string) (err error) {
		if s.failAttempts, err = strconv.Atoi(v); err != nil || s.failAttempts < 1 {
			return fmt.Errorf("%q is not a number above 0", v)
		}
		return nil
	},
}

func parseAmount(value string, scale resource.Scale) (uint64, error) {
	q, err := resource.ParseQuantity(value)
	if err != nil || q.Sign() < 0 {
		return 0, fmt.Errorf("%q is not a quantity such as 250m or 64Mi", value)
	}
	return uint64(max(q.ScaledValue(scale), 0)), nil
}

// end makes the container exit, at once unless it has a run time.
func (s *script) end() {
	if s.RunFor == nil {
		s.RunFor = new(time.Duration)
	}
}

// scriptFor reads the script of one attempt from its pod's annotations.
func scriptFor(pod *corev1.Pod, name string, attempt int) (script, error) {
	c, isInit := findContainer(pod, name)
	if c == nil {
		return script{}, fmt.Errorf("pod %s has no container %q", pod.Name, name)
	}
	s := script{
		NanoCores:         uint64(max(c.Resources.Requests.Cpu().ScaledValue(resource.Nano), 0)),
		MemoryBytes:       uint64(max(c.Resources.Requests.Memory().Value(), 0)),
		HasReadinessProbe: c.ReadinessProbe != nil,
	}
	podWide := failures[pod.Annotations[annotationPrefix+"fail"]]
	for key, apply := range keys {
		annotation := annotationPrefix + key + "." + name
		value, ok := pod.Annotations[annotation]
		reaches := !isInit
		if key == "fail" || key == "fail-attempts" {
			reaches = podWide.reaches(c, isInit)
		}
		if !ok && reaches {
			annotation = annotationPrefix + key
			value, ok = pod.Annotations[annotation]
		}
		if ok {
			if err := apply(&s, value); err != nil {
				return script{}, refuseAnnotation(annotation, "%v", err)
			}
		}
	}
	if s.failAttempts > 0 && attempt >= s.failAttempts {
		s.Fail, s.ExitCode = "", 0
	}
	if f := failures[s.Fail]; f.exits {
		s.end()
		if s.ExitCode == 0 {
			s.ExitCode = f.exitCode
		}
	}
	if isInit && !isSidecar(c) && s.Fail != failInitRunning {
		s.end()
	}
	return s, nil
}

// checkAnnotations refuses a script that is misspelt or could have no effect.
func checkAnnotations(pod *corev1.Pod) error {
	for _, annotation := range slices.Sorted(maps.Keys(pod.Annotations)) {
		rest, ours := strings.CutPrefix(annotation, annotationPrefix)
		if !ours {
			continue
		}
		key, name, _ := strings.Cut(rest, ".")
		apply, known := keys[key]
		if !known {
			return refuseAnnotation(annotation, "the mock knows only %s", strings.Join(slices.Sorted(maps.Keys(keys)), ", "))
		}
		if c, _ := findContainer(pod, name); name != "" && c == nil {
			return refuseAnnotation(annotation, "the pod has no container %q", name)
		}
		value := pod.Annotations[annotation]
		if err := apply(&script{}, value); err != nil {
			return refuseAnnotation(annotation, "%v", err)
		}
		if f := failures[value]; key == "fail" && !f.possible(pod, name) {
			return refuseAnnotation(annotation, "%s needs %s", value, f.needs)
		}
	}
	return nil
}

func refuseAnnotation(annotation, format string, args ...any) error {
	return provider.Refuse("metadata.annotations["+annotation+"]", format, args...)
}

func findContainer(pod *corev1.Pod, name string) (c *corev1.Container, isInit bool) {
	named := func(c corev1.Container) bool { return c.Name == name }
	if i := slices.IndexFunc(pod.Spec.Containers, named); i >= 0 {
		return &pod.Spec.Containers[i], false
	}
	if i := slices.IndexFunc(pod.Spec.InitContainers, named); i >= 0 {
		return &pod.Spec.InitContainers[i], true
	}
	return nil, false
}

func isSidecar(c *corev1.Container) bool {
	return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}
