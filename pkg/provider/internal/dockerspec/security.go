package dockerspec

import (
	"cmp"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Security is the part of a security context that a plain Docker container can honour.
type Security struct {
	User, Group      *int64
	NonRoot          bool
	ReadOnlyRoot     bool
	NoNewPrivileges  bool
	DropCapabilities []string
}

// SecurityOf merges the pod's and the container's security contexts. It refuses every other setting,
// those that later versions of Kubernetes add included.
func SecurityOf(pod *corev1.Pod, c corev1.Container) (Security, error) {
	outer := ptr.Deref(pod.Spec.SecurityContext, corev1.PodSecurityContext{})
	inner := ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
	capabilities := ptr.Deref(inner.Capabilities, corev1.Capabilities{})
	s := Security{
		User:            cmp.Or(inner.RunAsUser, outer.RunAsUser),
		Group:           cmp.Or(inner.RunAsGroup, outer.RunAsGroup),
		NonRoot:         ptr.Deref(cmp.Or(inner.RunAsNonRoot, outer.RunAsNonRoot), false),
		ReadOnlyRoot:    ptr.Deref(inner.ReadOnlyRootFilesystem, false),
		NoNewPrivileges: !ptr.Deref(inner.AllowPrivilegeEscalation, true),
	}
	for _, capability := range capabilities.Drop {
		s.DropCapabilities = append(s.DropCapabilities, string(capability))
	}

	outer.RunAsUser, outer.RunAsGroup, outer.RunAsNonRoot = nil, nil, nil
	inner.RunAsUser, inner.RunAsGroup, inner.RunAsNonRoot = nil, nil, nil
	inner.ReadOnlyRootFilesystem, inner.AllowPrivilegeEscalation = nil, nil
	outer.SeccompProfile, inner.SeccompProfile = unlessDefault(outer.SeccompProfile), unlessDefault(inner.SeccompProfile)
	if !ptr.Deref(inner.Privileged, false) {
		inner.Privileged = nil
	}
	if len(capabilities.Add) == 0 {
		inner.Capabilities = nil
	}

	const reason = "the backend cannot apply this setting"
	if !ptr.Deref(pod.Spec.HostUsers, true) {
		return s, provider.Refuse("spec.hostUsers", reason)
	}
	if name := firstSet(reflect.ValueOf(outer)); name != "" {
		return s, provider.Refuse("spec.securityContext."+name, reason)
	}
	if name := firstSet(reflect.ValueOf(inner)); name != "" {
		return s, provider.Refuse(Field(pod, c.Name, "securityContext."+name), reason)
	}
	return s, nil
}

// unlessDefault drops the profile that Docker applies anyway.
func unlessDefault(p *corev1.SeccompProfile) *corev1.SeccompProfile {
	if p != nil && p.Type == corev1.SeccompProfileTypeRuntimeDefault {
		return nil
	}
	return p
}

// firstSet gives the JSON name of a struct's first field that is set.
func firstSet(v reflect.Value) string {
	for field, value := range v.Fields() {
		if !equality.Semantic.DeepEqual(value.Interface(), reflect.Zero(field.Type).Interface()) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			return name
		}
	}
	return ""
}
