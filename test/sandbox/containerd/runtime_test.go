//go:build root && linux

package containerd

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

func TestMain(m *testing.M) {
	Isolate()
	m.Run()
}

func TestRootIsolation(t *testing.T) {
	if parent := os.Getppid(); parent != 1 {
		t.Errorf("the parent process is %d, want the namespace's init", parent)
	}
	cgroups, err := os.ReadFile("/proc/self/cgroup")
	must(t, err)
	if strings.Contains(string(cgroups), "kubectl-trio-test-") {
		t.Errorf("the machine's cgroups are visible:\n%s", cgroups)
	}
	addresses, err := net.InterfaceAddrs()
	must(t, err)
	for _, address := range addresses {
		if !address.(*net.IPNet).IP.IsLoopback() {
			t.Errorf("found the address %s, want only loopback", address)
		}
	}
}

// Runtimes start side by side, and of two that want one socket the second dies.
func TestRootRuntimeListensOnlyInItsOwnDirectory(t *testing.T) {
	before := sockets(t)
	r := Start(t, Options{})
	added := sockets(t).Difference(before)
	if !added.Has(strings.TrimPrefix(r.Endpoint, "unix://")) {
		t.Fatalf("the new sockets are %v, want %s among them", sets.List(added), r.Endpoint)
	}
	for path := range added {
		if filepath.Dir(path) != r.dir {
			t.Errorf("containerd listens on %s, outside %s", path, r.dir)
		}
	}
}

// sockets returns the names of the Unix sockets in the tests' network namespace.
func sockets(t *testing.T) sets.Set[string] {
	table, err := os.ReadFile("/proc/net/unix")
	must(t, err)
	names := sets.New[string]()
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) == 8 {
			names.Insert(fields[7])
		}
	}
	return names
}

func TestRootSandboxOutlivesTheDaemon(t *testing.T) {
	r := Start(t, Options{})
	_, err := r.Client.RunPodSandbox(t.Context(), &runtimeapi.RunPodSandboxRequest{Config: &runtimeapi.PodSandboxConfig{
		Metadata: &runtimeapi.PodSandboxMetadata{Name: "p", Namespace: "n", Uid: "u"},
	}})
	must(t, err)
	r.Kill()
	r.Resume(t)
	if got := r.Sandboxes(t); len(got) != 1 || got[0].GetState() != runtimeapi.PodSandboxState_SANDBOX_READY {
		t.Errorf("sandboxes after a restart: %v, want one that is ready", got)
	}
}

func TestRootPullAndRun(t *testing.T) {
	r := Start(t, Options{})
	name := StartRegistry(t, "user", "password").Push("team/hello", BuildBusybox(t, ImageConfig{Cmd: []string{"echo", "hello"}}))
	request := &runtimeapi.PullImageRequest{Image: &runtimeapi.ImageSpec{Image: name}}
	if _, err := r.Images.PullImage(t.Context(), request); err == nil {
		t.Fatal("pulled without credentials")
	}
	request.Auth = &runtimeapi.AuthConfig{Username: "user", Password: "password"}
	_, err := r.Images.PullImage(t.Context(), request)
	must(t, err)
	output, err := r.Ctr(t, "run", "--rm", name, "hello").Output()
	if err != nil || string(output) != "hello\n" {
		t.Errorf("ctr run printed %q (%v), want hello", output, err)
	}
}
