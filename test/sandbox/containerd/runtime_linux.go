package containerd

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/apimachinery/pkg/util/wait"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

// BusyboxImage is present in every runtime. Its command is sh.
const BusyboxImage = "images.test/busybox:1"

const patience = 2 * time.Minute

// Options vary the runtime that Start starts.
type Options struct {
	// NoPodNetwork leaves CNI unconfigured, so that only host-network pods can run.
	NoPodNetwork bool
	// HostPorts adds the portmap plugin, which needs iptables.
	HostPorts bool
}

// Runtime is a running containerd.
type Runtime struct {
	// Endpoint is the CRI socket, as a unix:// URL.
	Endpoint string
	// Client and Images let a test see what is in the runtime.
	Client runtimeapi.RuntimeServiceClient
	Images runtimeapi.ImageServiceClient

	conn   *grpc.ClientConn
	dir    string
	daemon *process.Process
}

// Start starts containerd with its own socket and root, and removes it and its pods when the test
// ends. The process must have called [Isolate].
func Start(t testing.TB, options Options) *Runtime {
	t.Helper()
	if !isolated() {
		t.Fatal("call containerd.Isolate in TestMain before containerd.Start")
	}
	findProgram(t, "runc", "runc")
	// The private /run vanishes with the tests, and keeps socket paths short.
	dir, err := os.MkdirTemp("/run", "containerd-test-")
	must(t, err)
	writeConfig(t, dir, options)

	r := &Runtime{Endpoint: "unix://" + filepath.Join(dir, "containerd.sock"), dir: dir}
	conn, err := grpc.NewClient(r.Endpoint,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, MaxDelay: 50 * time.Millisecond},
			MinConnectTimeout: patience,
		}))
	must(t, err)
	r.conn = conn
	r.Client, r.Images = runtimeapi.NewRuntimeServiceClient(conn), runtimeapi.NewImageServiceClient(conn)
	t.Cleanup(func() {
		defer conn.Close()
		defer r.Kill()
		if t.Failed() {
			t.Logf("end of containerd's log:\n%s", r.logTail())
		}
		r.removePods(t)
	})
	r.Resume(t)
	r.Import(t, pauseImage, BuildBusybox(t, ImageConfig{Entrypoint: []string{"sleep", "2147483647"}}))
	r.Import(t, BusyboxImage, BuildBusybox(t, ImageConfig{Cmd: []string{"sh"}}))
	return r
}

// Kill ends containerd as a crash would. Its containers keep running.
func (r *Runtime) Kill() {
	r.daemon.Kill()
	r.daemon = nil
}

// Resume starts containerd again after Kill, and waits until it serves CRI.
func (r *Runtime) Resume(t testing.TB) {
	t.Helper()
	if r.daemon != nil {
		return
	}
	daemon, err := process.Start(process.Spec{
		Path: findProgram(t, "containerd", "containerd"),
		Args: []string{"--config", filepath.Join(r.dir, "config.toml")},
		Env:  []string{"PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin"},
		Log:  filepath.Join(r.dir, "log"),
	})
	must(t, err)
	r.daemon = daemon
	// Not the test's context: clean-up resumes the runtime too.
	must(t, daemon.WaitReady(context.Background(), func(ctx context.Context) error {
		_, err := r.Client.Status(ctx, &runtimeapi.StatusRequest{})
		return err
	}))
}

// Import makes the image available under a name, which must start with a registry host.
func (r *Runtime) Import(t testing.TB, name string, image *Image) {
	t.Helper()
	r.ImportArchive(t, name, bytes.NewReader(image.archive(t, name)))
}

// ImportArchive loads a tar file in the OCI or Docker layout, and waits for the image that it names.
func (r *Runtime) ImportArchive(t testing.TB, name string, archive io.Reader) {
	t.Helper()
	cmd := r.Ctr(t, "images", "import", "-")
	cmd.Stdin = archive
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("importing %s: %v\n%s", name, err, output)
	}
	await(t, "the image "+name, func(ctx context.Context) error {
		status, err := r.Images.ImageStatus(ctx, &runtimeapi.ImageStatusRequest{Image: &runtimeapi.ImageSpec{Image: name}})
		if err == nil && status.GetImage() == nil {
			return os.ErrNotExist
		}
		return err
	})
}

// Ctr returns a ctr command that talks to this runtime, in the namespace that CRI uses.
func (r *Runtime) Ctr(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	global := []string{"--address", filepath.Join(r.dir, "containerd.sock"), "--namespace", "k8s.io"}
	return exec.CommandContext(t.Context(), findProgram(t, "ctr", "containerd"), append(global, args...)...)
}

// Sandboxes lists every pod sandbox, whoever made it.
func (r *Runtime) Sandboxes(t testing.TB) []*runtimeapi.PodSandbox {
	t.Helper()
	var list *runtimeapi.ListPodSandboxResponse
	await(t, "the list of sandboxes", func(ctx context.Context) (err error) {
		list, err = r.Client.ListPodSandbox(ctx, &runtimeapi.ListPodSandboxRequest{})
		return err
	})
	return list.GetItems()
}

func (r *Runtime) removePods(t testing.TB) {
	r.Resume(t)
	for _, sandbox := range r.Sandboxes(t) {
		await(t, "the removal of a sandbox", func(ctx context.Context) error {
			_, err := r.Client.RemovePodSandbox(ctx, &runtimeapi.RemovePodSandboxRequest{PodSandboxId: sandbox.GetId()})
			return err
		})
	}
}

func (r *Runtime) logTail() []byte {
	log, _ := os.ReadFile(filepath.Join(r.dir, "log"))
	return log[max(0, len(log)-2000):]
}

// await retries until try succeeds. It does not use the test's context, which ends before clean-up.
func await(t testing.TB, what string, try func(context.Context) error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(context.Background(), 20*time.Millisecond, patience, true,
		func(ctx context.Context) (bool, error) {
			last = try(ctx)
			return last == nil, nil
		})
	if err != nil {
		must(t, fmt.Errorf("waiting for %s: %w", what, last))
	}
}

func findProgram(t testing.TB, name, debianPackage string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	t.Fatalf("%s is not on PATH: install the Debian package %s", name, debianPackage)
	return ""
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
