package mock

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const annotationPrefix = "mock.kubectl-trio.io/"

// layer is one source of a pod's script: a rule, or its annotations.
type layer struct {
	// values are keyed by KEY or KEY.CONTAINER.
	values map[string]string
	// image picks the containers that a plain KEY is for. forInit says that only init containers have it.
	image   glob
	forInit bool
}

// annotationsOf returns the pod's own script, without the prefix.
func annotationsOf(pod *corev1.Pod) map[string]string {
	values := map[string]string{}
	for annotation, value := range pod.Annotations {
		if key, ours := strings.CutPrefix(annotation, annotationPrefix); ours {
			values[key] = value
		}
	}
	return values
}

// podFailure is the failure that is set for a whole pod.
func podFailure(layers []layer) (f failure) {
	for _, l := range layers {
		if name, set := l.values["fail"]; set {
			f = failures[name]
		}
	}
	return f
}

// valuesFor returns the keys that reach one container.
func valuesFor(layers []layer, c *corev1.Container, kind containerKind) map[string]string {
	values := map[string]string{}
	var fails failure
	for _, l := range layers {
		shared := kind != ephemeralContainer && l.image.matchesImage(c.Image)
		if name, set := l.values["fail"]; set && shared {
			fails = failures[name]
			delete(values, "fail")
		}
		for key := range keys {
			reaches := kind == regularContainer || l.forInit
			if (key == "fail" || key == "fail-attempts") && fails.only != nil {
				reaches = fails.only(c, kind)
			}
			if value, set := l.values[key]; set && shared && reaches {
				values[key] = value
			}
			if value, set := l.values[key+"."+c.Name]; set {
				values[key] = value
			}
		}
	}
	return values
}

// scriptFor returns the script of one attempt. It passes over a bad value, which checkAnnotations reports.
func (r *rules) scriptFor(pod *corev1.Pod, id provider.ID) (script, error) {
	c, kind := findContainer(pod, id.Container)
	if c == nil {
		return script{}, fmt.Errorf("pod %s has no container %q", pod.Name, id.Container)
	}
	s := script{
		NanoCores:         uint64(max(c.Resources.Requests.Cpu().ScaledValue(resource.Nano), 0)),
		MemoryBytes:       uint64(max(c.Resources.Requests.Memory().Value(), 0)),
		HasReadinessProbe: c.ReadinessProbe != nil,
		StdinOnce:         c.StdinOnce,
	}
	for key, value := range valuesFor(r.layersFor(pod), c, kind) {
		changed := s
		if err := keys[key](&changed, value); err == nil {
			s = changed
		}
	}
	s.Turn = r.turns.of(pod.UID)
	if s.failAttempts > 0 && id.Attempt >= s.failAttempts {
		s.Fail, s.ExitCode = "", 0
	}
	if f := failures[s.Fail]; f.exits {
		s.end()
		if s.ExitCode == 0 {
			s.ExitCode = f.exitCode
		}
	}
	if kind == initContainer && s.Fail != failInitRunning {
		s.end()
	}
	return s, nil
}

// checkAnnotations refuses a script that is misspelt or could have no effect.
func checkAnnotations(pod *corev1.Pod) error {
	values := annotationsOf(pod)
	for _, written := range slices.Sorted(maps.Keys(values)) {
		field, value := "metadata.annotations["+annotationPrefix+written+"]", values[written]
		if err := checkValue(written, value); err != nil {
			return provider.Refuse(field, "%v", err)
		}
		key, name, _ := strings.Cut(written, ".")
		if c, _ := findContainer(pod, name); name != "" && c == nil {
			return provider.Refuse(field, "the pod has no container %q", name)
		}
		if f := failures[value]; key == "fail" && !f.possible(pod, name) {
			return provider.Refuse(field, "%s needs %s", value, f.needs)
		}
	}
	return nil
}

type containerKind int

const (
	regularContainer containerKind = iota
	initContainer
	sidecarContainer
	ephemeralContainer
)

func findContainer(pod *corev1.Pod, name string) (*corev1.Container, containerKind) {
	named := func(c corev1.Container) bool { return c.Name == name }
	if i := slices.IndexFunc(pod.Spec.Containers, named); i >= 0 {
		return &pod.Spec.Containers[i], regularContainer
	}
	if i := slices.IndexFunc(pod.Spec.InitContainers, named); i >= 0 {
		c := &pod.Spec.InitContainers[i]
		if podfacts.IsSidecar(c) {
			return c, sidecarContainer
		}
		return c, initContainer
	}
	for i := range pod.Spec.EphemeralContainers {
		if c := &pod.Spec.EphemeralContainers[i]; c.Name == name {
			return (*corev1.Container)(&c.EphemeralContainerCommon), ephemeralContainer
		}
	}
	return nil, regularContainer
}
