package containerd

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
)

const pauseImage = "images.test/pause:1"

const configFormat = `version = 2
root = "%[1]s/root"
state = "%[1]s/state"
disabled_plugins = [
  "io.containerd.internal.v1.opt",
  "io.containerd.snapshotter.v1.aufs",
  "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper",
  "io.containerd.snapshotter.v1.zfs",
]
[grpc]
  address = "%[1]s/containerd.sock"
# By default every containerd 2 listens on one NRI socket and starts the machine's NRI plugins.
[plugins."io.containerd.nri.v1.nri"]
  socket_path = "%[1]s/nri.sock"
  plugin_path = "%[1]s/nri"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = %[2]q
  # Without CAP_SYS_RESOURCE a process cannot lower its OOM score, and no sandbox would start.
  restrict_oom_score_adj = true
  disable_apparmor = true
  stream_server_address = "127.0.0.1"
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = %[3]q
    conf_dir = "%[1]s/cni"
`

// The ptp plugin routes between the tests' network namespace and each pod without iptables.
const networkFormat = `{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipMasq": false,
  "ipam": {"type": "host-local", "subnet": "10.244.%d.0/24", "dataDir": "%s/addresses", "routes": [{"dst": "10.96.0.0/16"}]}}%s]}`

const portmapPlugin = `, {"type": "portmap", "capabilities": {"portMappings": true}}`

// subnets keeps the pod networks of runtimes in one process apart.
var subnets atomic.Int32

func writeConfig(t testing.TB, dir string, options Options) {
	t.Helper()
	config := fmt.Sprintf(configFormat, dir, pauseImage, findCNIPlugins(t))
	must(t, os.WriteFile(filepath.Join(dir, "config.toml"), []byte(config), 0o600))
	must(t, os.Mkdir(filepath.Join(dir, "cni"), 0o700))
	if !options.NoPodNetwork {
		var more string
		if options.HostPorts {
			more = portmapPlugin
		}
		network := fmt.Sprintf(networkFormat, subnets.Add(1)%256, dir, more)
		must(t, os.WriteFile(filepath.Join(dir, "cni", "pods.conflist"), []byte(network), 0o600))
	}
}

func findCNIPlugins(t testing.TB) string {
	t.Helper()
	for _, dir := range []string{"/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin"} {
		if _, err := os.Stat(filepath.Join(dir, "ptp")); err == nil {
			return dir
		}
	}
	t.Fatal("no CNI plugins found: install the Debian package containernetworking-plugins")
	return ""
}
