// Package cri runs a virtual node's pods on a container runtime of this machine, such as
// containerd, through the Container Runtime Interface. It works on Linux only, as root.
package cri

import (
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Definition returns the provider named cri.
func Definition() provider.Definition {
	return provider.Definition{
		Name:         "cri",
		Summary:      "Containers on this machine's containerd or other CRI runtime",
		Unavailable:  unavailable,
		PollInterval: 500 * time.Millisecond,
		Open:         open,
		Settings: []provider.Setting{
			// There is no default: a kubelet removes sandboxes that it does not know, so the
			// machine's usual socket is often the wrong one.
			{
				Name: "endpoint", Env: []string{"CONTAINER_RUNTIME_ENDPOINT"}, Required: true,
				Usage: "socket of a runtime that no kubelet uses, such as unix:///run/containerd/containerd.sock",
			},
			{
				Name: "imageEndpoint", Env: []string{"IMAGE_SERVICE_ENDPOINT"},
				Usage: "socket of the image service, if it is not the runtime's",
			},
			{Name: "stateDir", Default: "/var/lib/kubectl-vk", Usage: "directory for the pods' logs and volumes"},
			{
				Name: "allowPrivileged", Type: provider.Bool,
				Usage: "permit privileged containers, hostPID, hostIPC, " +
					"and capabilities, sysctls and AppArmor profiles beyond the baseline",
			},
			{Name: "allowHostPath", Type: provider.Bool, Usage: "permit hostPath volumes"},
			{
				Name: "allowHostNetwork", Type: provider.Bool,
				Usage: "permit hostNetwork, which reaches the machine's loopback",
			},
			{
				Name: "clusterDns", Type: provider.List,
				Usage: "addresses of the cluster's DNS service; without them pods use the machine's",
			},
			{Name: "clusterDomain", Default: "cluster.local", Usage: "DNS domain of the cluster"},
			{Name: "resolvConf", Default: "/etc/resolv.conf", Usage: "resolver configuration that pods start from"},
			{Name: "cgroupParent", Usage: "cgroup under which pods run, such as system.slice with the systemd driver"},
			{Name: "runtimeHandler", Usage: "runtime handler for all pods, if not the runtime's default"},
			{Name: "seccompRoot", Default: "/var/lib/kubelet/seccomp", Usage: "directory of Localhost seccomp profiles"},
			{
				Name: "maxLogSize", Default: "10Mi",
				Usage: "size at which a container's log is rotated; one older file is kept",
			},
		},
	}
}
