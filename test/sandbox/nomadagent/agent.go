// Package nomadagent runs a real Nomad agent on loopback, for tests. With raw_exec alone it needs no root.
package nomadagent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hashicorp/nomad/api"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-trio/kubectl-trio/test/programs"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

// TotalMHz is the processor capacity that the agent claims, whatever the machine has.
const TotalMHz = 20000

// By default an agent probes cloud metadata addresses, Consul, Vault and Docker, and checks for
// updates. This configuration turns all of that off. The gc settings keep a finished task's logs on a
// machine whose disk is nearly full.
const config = `
data_dir             = "%[1]s/data"
bind_addr            = "127.0.0.1"
disable_update_check = true
advertise { http = "127.0.0.1"  rpc = "127.0.0.1"  serf = "127.0.0.1" }
ports     { http = %[2]d  rpc = %[3]d  serf = %[4]d }
consul    { address = "unix://%[1]s/none.sock"  auto_advertise = false  server_auto_join = false  client_auto_join = false }
vault     { enabled = false }
telemetry { publish_allocation_metrics = true }
server    { enabled = true  bootstrap_expect = 1 }
client {
  enabled = true  network_interface = "lo"  cpu_total_compute = %[5]d
  gc_disk_usage_threshold = 100  gc_inode_usage_threshold = 100  gc_max_allocs = 1000
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"     = "raw_exec,%[6]s"
  }
  chroot_env { "%[1]s/chroot" = "/" }
}
plugin "raw_exec" { config { enabled = true } }
plugin "docker"   { config { endpoint = "unix://%[1]s/none.sock" } }
`

// Agent is one process that is both server and client, with the raw_exec driver.
type Agent struct {
	// Address is the value for NOMAD_ADDR.
	Address string
	// API is a client for the agent.
	API *api.Client

	program, dir, driver string
	process              *process.Process
}

// Start returns once the agent can run a task. The caller must Close it.
func Start(ctx context.Context) (*Agent, error) { return start(ctx, "raw_exec") }

// StartWithExec is Start with the exec driver too, which needs root and busybox. Its tasks see only busybox, in /bin.
func StartWithExec(ctx context.Context) (*Agent, error) { return start(ctx, "exec") }

func start(ctx context.Context, driver string) (*Agent, error) {
	program, err := programs.Nomad.Path(ctx)
	if err != nil {
		return nil, err
	}
	var ports [3]int
	for i := range ports {
		if ports[i], err = process.FreePort(); err != nil {
			return nil, err
		}
	}
	dir, err := os.MkdirTemp("", "nomad-agent")
	if err != nil {
		return nil, err
	}
	a := &Agent{Address: "http://" + process.Loopback(ports[0]), program: program, dir: dir, driver: driver}
	a.API, err = api.NewClient(&api.Config{Address: a.Address})
	if err == nil {
		err = os.WriteFile(a.path("agent.hcl"), fmt.Appendf(nil, config, dir, ports[0], ports[1], ports[2], TotalMHz, driver), 0o600)
	}
	if err == nil && driver == "exec" {
		err = a.fillChroot()
	}
	if err == nil {
		err = a.Resume(ctx)
	}
	if err != nil {
		a.Kill()
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return a, nil
}

func (a *Agent) path(name string) string { return filepath.Join(a.dir, name) }

// fillChroot spares each task a copy of the machine's /usr, which is what Nomad would give it.
func (a *Agent) fillChroot() error {
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		return fmt.Errorf("%w; install busybox-static", err)
	}
	program, err := os.ReadFile(busybox)
	err = errors.Join(err, os.MkdirAll(a.path("chroot/bin"), 0o755), os.MkdirAll(a.path("chroot/etc"), 0o755),
		os.WriteFile(a.path("chroot/bin/busybox"), program, 0o755),
		os.WriteFile(a.path("chroot/etc/passwd"), []byte("nobody:x:65534:65534::/:/bin/sh\n"), 0o644),
		os.Chmod(a.dir, 0o711))
	for _, name := range []string{"sh", "sleep", "printf", "cat", "id", "tail"} {
		err = errors.Join(err, os.Symlink("busybox", a.path("chroot/bin/"+name)))
	}
	return err
}

// Resume starts the agent on its old ports and data, and returns once it can run a task.
func (a *Agent) Resume(ctx context.Context) (err error) {
	a.process, err = process.Start(process.Spec{
		Path: a.program, Args: []string{"agent", "-config", a.path("agent.hcl")}, Log: a.path("agent.log"),
		// Tasks inherit the agent's environment, so it gets none of ours. It cannot start without finding df.
		Env: []string{"PATH=/usr/bin:/bin"},
	})
	if err != nil {
		return err
	}
	return a.process.WaitReady(ctx, a.ready)
}

func (a *Agent) ready(ctx context.Context) error {
	nodes, _, err := a.API.Nodes().List((&api.QueryOptions{}).WithContext(ctx))
	if err != nil {
		return err
	}
	for _, node := range nodes {
		driver := node.Drivers[a.driver]
		if node.Status == api.NodeStatusReady && driver != nil && driver.Healthy {
			return nil
		}
	}
	return errors.New("its client has not registered")
}

// Kill ends the agent as a crash would. Its tasks go on running, and Resume picks them up.
func (a *Agent) Kill() {
	a.process.Kill()
	a.process = nil
}

// Close ends every task, then the agent, and removes its data.
func (a *Agent) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	var err error
	if a.process == nil {
		// Only the agent knows the tasks that outlived it.
		err = a.Resume(ctx)
	}
	if err == nil {
		err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, a.purge)
	}
	a.Kill()
	if err != nil {
		return fmt.Errorf("ending the tasks of the Nomad agent in %s: %w", a.dir, err)
	}
	return os.RemoveAll(a.dir)
}

// purge is done when the agent has removed every allocation's directory, and with it the mounts there.
func (a *Agent) purge(ctx context.Context) (bool, error) {
	jobs, _, err := a.API.Jobs().List((&api.QueryOptions{Namespace: api.AllNamespacesNamespace}).WithContext(ctx))
	if err != nil {
		return false, err
	}
	for _, job := range jobs {
		if _, _, err := a.API.Jobs().Deregister(job.ID, true, (&api.WriteOptions{Namespace: job.Namespace}).WithContext(ctx)); err != nil {
			return false, err
		}
	}
	if _, err := a.API.Raw().Write("/v1/client/gc", nil, nil, (&api.WriteOptions{}).WithContext(ctx)); err != nil {
		return false, err
	}
	left, err := os.ReadDir(a.path("data/alloc"))
	return len(left) == 0, err
}
