// Package podspec reads a pod's spec in the ways that several providers need.
package podspec

import (
	"cmp"
	"iter"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Containers yields the init containers and then the others, each with its field path.
func Containers(spec *corev1.PodSpec) iter.Seq2[string, *corev1.Container] {
	return func(yield func(string, *corev1.Container) bool) {
		for i := range spec.InitContainers {
			if c := &spec.InitContainers[i]; !yield("spec.initContainers["+c.Name+"]", c) {
				return
			}
		}
		for i := range spec.Containers {
			if c := &spec.Containers[i]; !yield("spec.containers["+c.Name+"]", c) {
				return
			}
		}
	}
}

// Hostname is the short name that a kubelet would give the pod's containers.
func Hostname(pod *corev1.Pod) string {
	if override := ptr.Deref(pod.Spec.HostnameOverride, ""); override != "" {
		return override
	}
	name := cmp.Or(pod.Spec.Hostname, pod.Name)
	return strings.TrimRight(name[:min(len(name), 63)], "-.")
}

// IsBinary reports whether s is not UTF-8 or holds a NUL byte, and so would not reach a process unchanged.
func IsBinary(s string) bool { return !utf8.ValidString(s) || strings.ContainsRune(s, 0) }
