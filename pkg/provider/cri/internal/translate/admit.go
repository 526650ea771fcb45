package translate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/podspec"
)

const (
	needsPrivilege   = "this gives a pod power over the machine; serve the node with --cri-allow-privileged to permit it"
	needsHostPath    = "hostPath opens the machine's files to a pod; serve the node with --cri-allow-host-path to permit it"
	needsHostNetwork = "it opens the machine's loopback to a pod; serve the node with --cri-allow-host-network to permit it"
	noSELinux        = "SELinux labels are not applied by the cri provider"
	noAppArmor       = "AppArmor is not enabled on this machine"
	noDiskLimit      = "the cri provider does not measure disk use, so it cannot enforce this limit"
	maxHostname      = 64
)

// What the baseline Pod Security Standard allows, and the capabilities that Linux has besides.
var (
	baselineCapabilities = []string{
		"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE",
		"SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
	}
	otherCapabilities = []string{
		"ALL", "AUDIT_CONTROL", "AUDIT_READ", "BLOCK_SUSPEND", "BPF", "CHECKPOINT_RESTORE", "DAC_READ_SEARCH",
		"IPC_LOCK", "IPC_OWNER", "LEASE", "LINUX_IMMUTABLE", "MAC_ADMIN", "MAC_OVERRIDE", "NET_ADMIN",
		"NET_BROADCAST", "NET_RAW", "PERFMON", "SYSLOG", "SYS_ADMIN", "SYS_BOOT", "SYS_MODULE", "SYS_NICE",
		"SYS_PACCT", "SYS_PTRACE", "SYS_RAWIO", "SYS_RESOURCE", "SYS_TIME", "SYS_TTY_CONFIG", "WAKE_ALARM",
	}
	baselineSysctls = []string{
		"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports",
		"net.ipv4.ip_unprivileged_port_start", "net.ipv4.ping_group_range", "net.ipv4.tcp_fin_timeout",
		"net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes", "net.ipv4.tcp_keepalive_time",
		"net.ipv4.tcp_rmem", "net.ipv4.tcp_syncookies", "net.ipv4.tcp_wmem",
	}
)

// admission keeps the first refusal of a pod.
type admission struct {
	Node
	pod     *corev1.Pod
	refusal error
}

func (a *admission) refuseIf(refused bool, field, reason string) {
	if refused && a.refusal == nil {
		a.refusal = &provider.RefusedError{Field: field, Reason: reason}
	}
}

func (a *admission) privileged(used bool, field string) {
	a.refuseIf(used && !a.AllowPrivileged, field, needsPrivilege)
}

// Admit returns a [provider.RefusedError] for the first setting of the pod that this node cannot
// apply or does not permit.
func (n Node) Admit(pod *corev1.Pod) error {
	a := &admission{Node: n, pod: pod}
	a.podSettings()
	for _, v := range pod.Spec.Volumes {
		a.volume(v, "spec.volumes["+v.Name+"]")
	}
	for field, c := range podspec.Containers(&pod.Spec) {
		a.container(c, field)
	}
	return a.refusal
}

// AdmitEphemeral is Admit for an ephemeral container, which joins a pod with all that the pod was given.
func (n Node) AdmitEphemeral(pod *corev1.Pod, c *corev1.Container) error {
	a := &admission{Node: n, pod: pod, refusal: n.Admit(pod)}
	a.container(c, "spec.ephemeralContainers["+c.Name+"]")
	return a.refusal
}

func (a *admission) podSettings() {
	spec, security := &a.pod.Spec, podSecurity(a.pod)
	a.refuseIf(spec.HostNetwork && !a.AllowHostNetwork, "spec.hostNetwork", needsHostNetwork)
	a.privileged(spec.HostPID, "spec.hostPID")
	a.privileged(spec.HostIPC, "spec.hostIPC")
	a.refuseIf(!ptr.Deref(spec.HostUsers, true), "spec.hostUsers", "the cri provider does not set up user namespaces")
	a.refuseIf(ptr.Deref(spec.RuntimeClassName, "") != "", "spec.runtimeClassName",
		"all pods of this node use one runtime handler; choose it with --cri-runtime-handler")
	a.refuseIf(!spec.HostNetwork && len(a.kernelHostname(a.pod)) > maxHostname, "spec.setHostnameAsFQDN",
		fmt.Sprintf("%s is longer than the %d characters that Linux allows", a.kernelHostname(a.pod), maxHostname))
	a.profiles(security.SELinuxOptions, security.AppArmorProfile, security.WindowsOptions, "spec.securityContext")
	for _, s := range security.Sysctls {
		a.privileged(!slices.Contains(baselineSysctls, sysctlName(s.Name)), "spec.securityContext.sysctls["+s.Name+"]")
	}
}

func (a *admission) profiles(seLinux *corev1.SELinuxOptions, appArmor *corev1.AppArmorProfile,
	windows *corev1.WindowsSecurityContextOptions, field string,
) {
	a.refuseIf(seLinux != nil && *seLinux != corev1.SELinuxOptions{}, field+".seLinuxOptions", noSELinux)
	a.refuseIf(appArmor != nil && appArmor.Type != corev1.AppArmorProfileTypeUnconfined && !a.AppArmor,
		field+".appArmorProfile", noAppArmor)
	a.privileged(appArmor != nil && appArmor.Type == corev1.AppArmorProfileTypeUnconfined && a.AppArmor,
		field+".appArmorProfile")
	a.refuseIf(windows != nil && ptr.Deref(windows.HostProcess, false),
		field+".windowsOptions.hostProcess", "this is a Linux node")
}

func (a *admission) security(security corev1.SecurityContext, field string) {
	a.privileged(ptr.Deref(security.Privileged, false), field+".privileged")
	a.profiles(security.SELinuxOptions, security.AppArmorProfile, security.WindowsOptions, field)
	a.refuseIf(ptr.Deref(security.ProcMount, corev1.DefaultProcMount) != corev1.DefaultProcMount,
		field+".procMount", "it needs a user namespace, which the cri provider does not set up")
	capabilities := ptr.Deref(security.Capabilities, corev1.Capabilities{})
	// A runtime skips a capability that it does not know, so a misspelt one would stay.
	for _, name := range capabilityNames(slices.Concat(capabilities.Add, capabilities.Drop)) {
		a.refuseIf(!slices.Contains(baselineCapabilities, name) && !slices.Contains(otherCapabilities, name),
			field+".capabilities", fmt.Sprintf("Linux has no capability %q", name))
	}
	for _, name := range capabilityNames(capabilities.Add) {
		a.privileged(!slices.Contains(baselineCapabilities, name), field+".capabilities.add["+name+"]")
	}
}

func (a *admission) container(c *corev1.Container, field string) {
	a.security(ownSecurity(c), field+".securityContext")
	for _, name := range slices.Sorted(maps.Keys(c.Resources.Limits)) {
		limit := field + ".resources.limits[" + string(name) + "]"
		a.refuseIf(name == corev1.ResourceEphemeralStorage, limit, noDiskLimit)
		a.refuseIf(name != corev1.ResourceCPU && name != corev1.ResourceMemory,
			limit, "the cri provider offers only cpu and memory")
	}
	a.refuseIf(c.Lifecycle != nil && c.Lifecycle.StopSignal != nil, field+".lifecycle.stopSignal",
		"older runtimes would ignore it; set STOPSIGNAL in the image")
	a.refuseIf(len(c.VolumeDevices) > 0, field+".volumeDevices", "the cri provider has no block volumes")
	for _, m := range c.VolumeMounts {
		a.mount(m, field+".volumeMounts["+m.MountPath+"]")
	}
}

func (a *admission) mount(m corev1.VolumeMount, field string) {
	if ptr.Deref(m.MountPropagation, "") == corev1.MountPropagationBidirectional {
		wholeHostPath := cmp.Or(m.SubPath, m.SubPathExpr) == "" && slices.ContainsFunc(a.pod.Spec.Volumes,
			func(v corev1.Volume) bool { return v.Name == m.Name && v.HostPath != nil })
		a.refuseIf(!wholeHostPath, field+".mountPropagation", "Bidirectional works only on a hostPath volume without subPath")
	}
}

func (a *admission) volume(v corev1.Volume, field string) {
	a.refuseIf(v.HostPath != nil && !a.AllowHostPath, field+".hostPath", needsHostPath)
	if dir := v.EmptyDir; dir != nil && dir.Medium != corev1.StorageMediumMemory {
		a.refuseIf(dir.Medium != corev1.StorageMediumDefault, field+".emptyDir.medium",
			"the cri provider offers no huge pages")
		a.refuseIf(dir.SizeLimit != nil && dir.SizeLimit.Sign() > 0, field+".emptyDir.sizeLimit",
			noDiskLimit+"; remove it or use medium: Memory")
	}
}
