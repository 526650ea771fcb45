package translate

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/podspec"
)

// A runtime hides and protects only the paths that it is given.
var (
	maskedPaths = []string{
		"/proc/acpi", "/proc/asound", "/proc/interrupts", "/proc/kcore", "/proc/keys", "/proc/latency_stats",
		"/proc/sched_debug", "/proc/scsi", "/proc/timer_list", "/proc/timer_stats",
		"/sys/devices/virtual/powercap", "/sys/firmware",
	}
	readOnlyPaths = []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"}
)

func podSecurity(pod *corev1.Pod) corev1.PodSecurityContext {
	return ptr.Deref(pod.Spec.SecurityContext, corev1.PodSecurityContext{})
}

func ownSecurity(c *corev1.Container) corev1.SecurityContext {
	return ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
}

func sandboxSecurity(pod *corev1.Pod) *runtimeapi.LinuxSandboxSecurityContext {
	shared := podSecurity(pod)
	security := &runtimeapi.LinuxSandboxSecurityContext{
		NamespaceOptions:         namespaces(pod),
		RunAsUser:                int64Value(shared.RunAsUser),
		SupplementalGroups:       groups(shared),
		SupplementalGroupsPolicy: groupsPolicy(pod),
		Seccomp:                  &runtimeapi.SecurityProfile{ProfileType: runtimeapi.SecurityProfile_RuntimeDefault},
	}
	if shared.RunAsUser != nil { // A runtime rejects a group without a user.
		security.RunAsGroup = int64Value(shared.RunAsGroup)
	}
	for _, c := range podspec.Containers(&pod.Spec) {
		security.Privileged = security.Privileged || ptr.Deref(ownSecurity(c).Privileged, false)
	}
	return security
}

func (n Node) containerSecurity(
	c provider.Container, image *runtimeapi.Image,
) (*runtimeapi.LinuxContainerSecurityContext, error) {
	shared, own := podSecurity(c.Pod), ownSecurity(&c.Spec)
	security := &runtimeapi.LinuxContainerSecurityContext{
		NamespaceOptions:         namespaces(c.Pod),
		Privileged:               ptr.Deref(own.Privileged, false),
		RunAsUser:                int64Value(cmp.Or(own.RunAsUser, shared.RunAsUser)),
		RunAsGroup:               int64Value(cmp.Or(own.RunAsGroup, shared.RunAsGroup)),
		ReadonlyRootfs:           ptr.Deref(own.ReadOnlyRootFilesystem, false),
		NoNewPrivs:               !ptr.Deref(own.AllowPrivilegeEscalation, true),
		SupplementalGroups:       groups(shared),
		SupplementalGroupsPolicy: groupsPolicy(c.Pod),
		MaskedPaths:              maskedPaths,
		ReadonlyPaths:            readOnlyPaths,
		Seccomp:                  n.seccomp(cmp.Or(own.SeccompProfile, shared.SeccompProfile)),
		Apparmor:                 appArmor(cmp.Or(own.AppArmorProfile, shared.AppArmorProfile)),
	}
	if own.Capabilities != nil {
		security.Capabilities = &runtimeapi.Capability{
			AddCapabilities:  capabilityNames(own.Capabilities.Add),
			DropCapabilities: capabilityNames(own.Capabilities.Drop),
		}
	}
	if security.RunAsUser == nil {
		security.RunAsUsername = image.GetUsername()
		if security.RunAsUsername == "" {
			security.RunAsUser = &runtimeapi.Int64Value{Value: image.GetUid().GetValue()}
		}
	}
	switch {
	case !ptr.Deref(cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot), false), security.GetRunAsUser().GetValue() != 0:
		return security, nil
	case security.RunAsUsername != "":
		return nil, configError(
			"container has runAsNonRoot and image has non-numeric user (%s), cannot verify user is non-root",
			security.RunAsUsername)
	case cmp.Or(own.RunAsUser, shared.RunAsUser) != nil:
		return nil, configError("container's runAsUser breaks non-root policy")
	default:
		return nil, configError("container has runAsNonRoot and image will run as root")
	}
}

func namespaces(pod *corev1.Pod) *runtimeapi.NamespaceOption {
	options := &runtimeapi.NamespaceOption{Pid: runtimeapi.NamespaceMode_CONTAINER}
	if pod.Spec.HostNetwork {
		options.Network = runtimeapi.NamespaceMode_NODE
	}
	if pod.Spec.HostIPC {
		options.Ipc = runtimeapi.NamespaceMode_NODE
	}
	if pod.Spec.HostPID {
		options.Pid = runtimeapi.NamespaceMode_NODE
	} else if ptr.Deref(pod.Spec.ShareProcessNamespace, false) {
		options.Pid = runtimeapi.NamespaceMode_POD
	}
	return options
}

func groups(shared corev1.PodSecurityContext) []int64 {
	if shared.FSGroup == nil {
		return shared.SupplementalGroups
	}
	return slices.Concat([]int64{*shared.FSGroup}, shared.SupplementalGroups)
}

// StrictGroups reports whether the pod must not get the groups that its images define. Older
// runtimes ignore that request, so the caller has to ask the runtime first.
func StrictGroups(pod *corev1.Pod) bool {
	return ptr.Deref(podSecurity(pod).SupplementalGroupsPolicy, "") == corev1.SupplementalGroupsPolicyStrict
}

func groupsPolicy(pod *corev1.Pod) runtimeapi.SupplementalGroupsPolicy {
	if StrictGroups(pod) {
		return runtimeapi.SupplementalGroupsPolicy_Strict
	}
	return runtimeapi.SupplementalGroupsPolicy_Merge
}

func (n Node) seccomp(profile *corev1.SeccompProfile) *runtimeapi.SecurityProfile {
	switch {
	case profile == nil, profile.Type == corev1.SeccompProfileTypeUnconfined:
		return &runtimeapi.SecurityProfile{ProfileType: runtimeapi.SecurityProfile_Unconfined}
	case profile.Type == corev1.SeccompProfileTypeLocalhost:
		file := path.Join(n.SeccompRoot, path.Join("/", ptr.Deref(profile.LocalhostProfile, "")))
		return &runtimeapi.SecurityProfile{ProfileType: runtimeapi.SecurityProfile_Localhost, LocalhostRef: file}
	default:
		return &runtimeapi.SecurityProfile{ProfileType: runtimeapi.SecurityProfile_RuntimeDefault}
	}
}

func appArmor(profile *corev1.AppArmorProfile) *runtimeapi.SecurityProfile {
	switch {
	case profile == nil:
		return nil
	case profile.Type == corev1.AppArmorProfileTypeUnconfined:
		return &runtimeapi.SecurityProfile{ProfileType: runtimeapi.SecurityProfile_Unconfined}
	case profile.Type == corev1.AppArmorProfileTypeLocalhost:
		return &runtimeapi.SecurityProfile{
			ProfileType: runtimeapi.SecurityProfile_Localhost, LocalhostRef: ptr.Deref(profile.LocalhostProfile, ""),
		}
	default:
		return &runtimeapi.SecurityProfile{ProfileType: runtimeapi.SecurityProfile_RuntimeDefault}
	}
}

// capabilityNames gives the spelling that runtimes know. containerd would take CAP_CHOWN for an
// unknown capability, and so not drop it.
func capabilityNames(capabilities []corev1.Capability) []string {
	var names []string
	for _, c := range capabilities {
		names = append(names, strings.TrimPrefix(strings.ToUpper(string(c)), "CAP_"))
	}
	return names
}

// sysctlName gives the spelling with dots. In the spelling with slashes, a dot is part of a name.
func sysctlName(name string) string {
	if i := strings.IndexAny(name, "./"); i < 0 || name[i] == '.' {
		return name
	}
	return strings.NewReplacer(".", "/", "/", ".").Replace(name)
}

func sysctls(pod *corev1.Pod) map[string]string {
	values := map[string]string{}
	for _, s := range podSecurity(pod).Sysctls {
		values[sysctlName(s.Name)] = s.Value
	}
	return values
}

func int64Value(v *int64) *runtimeapi.Int64Value {
	if v == nil {
		return nil
	}
	return &runtimeapi.Int64Value{Value: *v}
}
