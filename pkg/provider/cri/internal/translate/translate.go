// Package translate decides which pods a CRI runtime can run as they are written, and turns those
// into sandbox and container configurations. It does no input or output.
package translate

import (
	"fmt"
	"path"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/podspec"
)

// Node holds the settings and facts of the machine that bear on every pod.
type Node struct {
	Owner            string
	AllowPrivileged  bool
	AllowHostPath    bool
	AllowHostNetwork bool
	// UnifiedCgroups says that the machine has cgroup v2 alone.
	UnifiedCgroups bool
	// AppArmor says that the kernel enforces AppArmor profiles.
	AppArmor      bool
	SeccompRoot   string
	ClusterDNS    []string
	ClusterDomain string
	MemoryBytes   int64
}

// Placement is where on the machine a pod goes.
type Placement struct {
	LogDirectory string
	CgroupParent string
	// HostResolvConf is the content of the machine's resolver configuration.
	HostResolvConf string
}

// Sandbox returns the configuration of the pod's sandbox. The attempt tells it from earlier ones.
func (n Node) Sandbox(pod *corev1.Pod, attempt uint32, at Placement) *runtimeapi.PodSandboxConfig {
	config := &runtimeapi.PodSandboxConfig{
		Metadata: &runtimeapi.PodSandboxMetadata{
			Name: pod.Name, Namespace: pod.Namespace, Uid: string(pod.UID), Attempt: attempt,
		},
		LogDirectory: at.LogDirectory,
		DnsConfig:    n.dns(pod, at.HostResolvConf),
		PortMappings: portMappings(pod),
		Labels:       n.podLabels(provider.RefOf(pod)),
		Linux: &runtimeapi.LinuxPodSandboxConfig{
			CgroupParent:    at.CgroupParent,
			SecurityContext: sandboxSecurity(pod),
			Sysctls:         sysctls(pod),
		},
	}
	if !pod.Spec.HostNetwork {
		config.Hostname = n.kernelHostname(pod)
	}
	return config
}

// Container returns the configuration of an attempt, without mounts. The error is a
// [provider.WaitError] that says why this image or environment cannot be run.
func (n Node) Container(c provider.Container, image *runtimeapi.Image) (*runtimeapi.ContainerConfig, error) {
	security, err := n.containerSecurity(c, image)
	if err != nil {
		return nil, err
	}
	env, err := environment(c.Env)
	if err != nil {
		return nil, err
	}
	labels := n.podLabels(c.ID.Pod)
	labels[containerLabel] = c.ID.Container
	labels[attemptLabel] = strconv.Itoa(c.ID.Attempt)
	return &runtimeapi.ContainerConfig{
		Metadata:   &runtimeapi.ContainerMetadata{Name: c.ID.Container, Attempt: uint32(c.ID.Attempt)},
		Image:      &runtimeapi.ImageSpec{Image: image.GetId(), UserSpecifiedImage: c.Spec.Image},
		Command:    c.Spec.Command,
		Args:       c.Spec.Args,
		WorkingDir: c.Spec.WorkingDir,
		Envs:       env,
		Labels:     labels,
		LogPath:    LogPath(c.ID),
		Stdin:      c.Spec.Stdin,
		StdinOnce:  c.Spec.StdinOnce,
		Tty:        c.Spec.TTY,
		Linux:      &runtimeapi.LinuxContainerConfig{Resources: n.Resources(c), SecurityContext: security},
	}, nil
}

// Join fits a container to the sandbox that it joins. If it would have a process namespace
// of its own, it gets that of the container with the id target, if any.
func Join(container *runtimeapi.ContainerConfig, sandbox *runtimeapi.PodSandboxConfig, target string) {
	security := container.GetLinux().GetSecurityContext()
	if options := security.GetNamespaceOptions(); target != "" && options.GetPid() == runtimeapi.NamespaceMode_CONTAINER {
		options.Pid, options.TargetId = runtimeapi.NamespaceMode_TARGET, target
	}
	// An ephemeral container can be the pod's first privileged one, and containerd wants the two to agree.
	if security.GetPrivileged() {
		sandbox.Linux.SecurityContext.Privileged = true
	}
}

// LogPath returns the attempt's log file, relative to the pod's log directory.
func LogPath(id provider.ID) string {
	return path.Join(id.Container, strconv.Itoa(id.Attempt)+".log")
}

func environment(env []provider.EnvVar) ([]*runtimeapi.KeyValue, error) {
	var pairs []*runtimeapi.KeyValue
	for _, e := range env {
		// The runtime would replace such bytes unnoticed, or quote the value in its error.
		if podspec.IsBinary(e.Value) {
			return nil, configError("the value of the environment variable %s is binary data; mount it as a file instead",
				e.Name)
		}
		pairs = append(pairs, &runtimeapi.KeyValue{Key: e.Name, Value: []byte(e.Value)})
	}
	return pairs, nil
}

func configError(format string, args ...any) error {
	return &provider.WaitError{Reason: provider.ReasonConfigError, Message: fmt.Sprintf(format, args...)}
}
