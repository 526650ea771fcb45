// Package dockerspec reads a pod for backends that take a job as JSON and hand it to Docker.
package dockerspec

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/podspec"
)

// GPU is the resource by which a pod asks for graphics processors.
const GPU corev1.ResourceName = "nvidia.com/gpu"

// Field gives the path of a field of the named container.
func Field(pod *corev1.Pod, container, field string) string {
	list := "containers"
	if slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == container }) {
		list = "initContainers"
	}
	return "spec." + list + "[" + container + "]." + field
}

// Ceiling is the container's limit, or else its request.
func Ceiling(c corev1.Container, name corev1.ResourceName) *resource.Quantity {
	q, limited := c.Resources.Limits[name]
	if !limited {
		q = c.Resources.Requests[name]
	}
	return &q
}

// CheckText refuses a command or environment that JSON or execve would alter.
func CheckText(c provider.Container) error {
	const reason = "holds a NUL byte or is not UTF-8, so it would not arrive unchanged; encode it, for instance in base64"
	for _, v := range c.Env {
		if podspec.IsBinary(v.Value) {
			return provider.Refuse(Field(c.Pod, c.Spec.Name, "env["+v.Name+"]"), reason)
		}
	}
	return CheckWords(c, podspec.IsBinary, reason)
}

// CheckWords refuses a container with a bad word in its command or arguments.
func CheckWords(c provider.Container, bad func(string) bool, reason string) error {
	switch {
	case slices.ContainsFunc(c.Spec.Command, bad):
		return provider.Refuse(Field(c.Pod, c.Spec.Name, "command"), "%s", reason)
	case slices.ContainsFunc(c.Spec.Args, bad):
		return provider.Refuse(Field(c.Pod, c.Spec.Name, "args"), "%s", reason)
	}
	return nil
}

// CheckImage refuses an image that the backend would pull against the pod's wish, or misread.
func CheckImage(pod *corev1.Pod, c corev1.Container) error {
	if c.ImagePullPolicy == corev1.PullNever {
		return provider.Refuse(Field(pod, c.Name, "imagePullPolicy"),
			"the backend always pulls an image that it lacks; use IfNotPresent")
	}
	if !imageName().MatchString(c.Image) {
		return provider.Refuse(Field(pod, c.Name, "image"), "%q is not an image name", c.Image)
	}
	return nil
}

var imageName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:/@+-]*$`) })

// LoginServer is the registry at which a credential logs in for the image. A pull secret's own key
// may be a pattern such as *.azurecr.io, or have a path, and is then no server.
func LoginServer(image string) string {
	host, _, hasPath := strings.Cut(image, "/")
	if hasPath && (strings.ContainsAny(host, ".:") || host == "localhost") {
		return host
	}
	return "docker.io"
}
