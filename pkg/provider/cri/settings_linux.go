package cri

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/cri/internal/poddir"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/cri/internal/translate"
)

// minLogSize keeps a size without its unit from rotating a log away as it is written.
const minLogSize = 1024

type settings struct {
	node                translate.Node
	files               poddir.Root
	socket, imageSocket string
	resolvConf          string
	cgroupParent        string
	runtimeHandler      string
	maxLogSize          int64
}

func parseSettings(opts provider.Options) (settings, error) {
	values := opts.Settings
	s := settings{
		node: translate.Node{
			Owner:            opts.Owner,
			AllowPrivileged:  values.Bool("allowPrivileged"),
			AllowHostPath:    values.Bool("allowHostPath"),
			AllowHostNetwork: values.Bool("allowHostNetwork"),
			UnifiedCgroups:   unifiedCgroups(),
			AppArmor:         appArmorEnabled(),
			ClusterDNS:       values.List("clusterDns"),
			ClusterDomain:    strings.TrimSuffix(values.String("clusterDomain"), "."),
			MemoryBytes:      machineMemory(),
		},
		resolvConf:     values.String("resolvConf"),
		cgroupParent:   values.String("cgroupParent"),
		runtimeHandler: values.String("runtimeHandler"),
	}
	var err error
	if s.socket, err = socketPath("endpoint", values.String("endpoint")); err != nil {
		return s, err
	}
	if s.imageSocket, err = socketPath("imageEndpoint", cmp.Or(values.String("imageEndpoint"), s.socket)); err != nil {
		return s, err
	}
	// The runtime opens these, and a restart from another directory has to find the same files.
	for _, name := range []string{"stateDir", "seccompRoot"} {
		if dir := values.String(name); !filepath.IsAbs(dir) {
			return s, fmt.Errorf("%s must be an absolute path, not %q", name, dir)
		}
	}
	s.files = poddir.Root(filepath.Join(values.String("stateDir"), opts.Owner))
	s.node.SeccompRoot = values.String("seccompRoot")

	for _, address := range s.node.ClusterDNS {
		if _, err := netip.ParseAddr(address); err != nil {
			return s, fmt.Errorf("clusterDns must list IP addresses, not %q", address)
		}
	}
	if len(validation.IsDNS1123Subdomain(s.node.ClusterDomain)) > 0 {
		return s, fmt.Errorf("clusterDomain must be a domain such as cluster.local, not %q", s.node.ClusterDomain)
	}
	size, err := resource.ParseQuantity(values.String("maxLogSize"))
	s.maxLogSize = size.Value()
	if err != nil || s.maxLogSize < minLogSize {
		return s, fmt.Errorf("maxLogSize must be a size of at least 1Ki, such as 10Mi, not %q", values.String("maxLogSize"))
	}
	return s, nil
}

// socketPath accepts a unix:// URL or a plain path.
func socketPath(setting, endpoint string) (string, error) {
	path := strings.TrimPrefix(endpoint, "unix:")
	if !filepath.IsAbs(path) {
		// The value is left out: a URL of another kind may hold a password.
		return "", fmt.Errorf("%s must be a socket on this machine, written as unix:///PATH or /PATH", setting)
	}
	return filepath.Clean(path), nil
}
