// Package e2e runs the plugins through real kubectl against one shared sandbox.
//
// Each test has a namespace of its own and runs in parallel with the others.
// A test that disturbs the whole cluster does not call t.Parallel, and so runs alone.
package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	jobsetcmd "github.com/kubectl-trio/kubectl-trio/internal/cmd/jobset"
	khjobcmd "github.com/kubectl-trio/kubectl-trio/internal/cmd/khjob"
	vkcmd "github.com/kubectl-trio/kubectl-trio/internal/cmd/vk"
	"github.com/kubectl-trio/kubectl-trio/test/programs"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox"
)

var plugins = map[string]func(*cli.App) *cobra.Command{"vk": vkcmd.NewRoot, "jobset": jobsetcmd.NewRoot, "khjob": khjobcmd.NewRoot}

var (
	// cluster is the shared sandbox, with the ElasticJobSet gate on.
	cluster *sandbox.Sandbox
	// repository is the root of the checkout.
	repository string
	// crdInstallers run before the sandbox's controllers start. Add to it in an init.
	crdInstallers []func(context.Context, *rest.Config) error
)

// TestMain makes this binary stand on PATH as the three plugins, so that they
// run under the race detector whenever the tests do.
func TestMain(m *testing.M) {
	commands := map[string]func(){}
	for name, root := range plugins {
		commands["kubectl-"+name] = func() { os.Exit(cli.Main(name, root)) }
	}
	testscript.Main(withSandbox{m}, commands)
}

type withSandbox struct{ m *testing.M }

func (w withSandbox) Run() int {
	err := startCluster()
	if cluster != nil {
		defer func() { _ = cluster.Stop() }()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot start the sandbox:", err)
		return 1
	}
	return w.m.Run()
}

func startCluster() (err error) {
	if repository, err = programs.RepositoryRoot(); err != nil {
		return err
	}
	cluster, err = sandbox.Start(context.Background(), sandbox.Options{
		ElasticJobSet: true,
		InstallCRDs: func(ctx context.Context, config *rest.Config) error {
			for _, install := range crdInstallers {
				if err := install(ctx, config); err != nil {
					return err
				}
			}
			return nil
		},
	})
	if err != nil {
		return err
	}
	plugin, err := exec.LookPath("kubectl-vk")
	if err != nil {
		return err
	}
	return os.Symlink(cluster.Kubectl, filepath.Join(filepath.Dir(plugin), "kubectl"))
}

// raceOptions make a race in a plugin fail its test, and spare each exit a second's sleep.
const raceOptions = "GORACE=halt_on_error=1 atexit_sleep_ms=0"

// sharedNode is a large mock node for tests that just need their pods to run.
const sharedNode = "shared"

var startSharedNode = sync.OnceValue(func() error {
	plugin, err := exec.LookPath("kubectl-vk")
	if err != nil {
		return err
	}
	server, err := cluster.Run(sharedNode, plugin, []string{raceOptions},
		"run", sharedNode, "--provider=mock", "--no-taint", "--cpu=1000", "--memory=4Ti", "--max-pods=5000")
	if err != nil {
		return err
	}
	return cluster.AwaitNode(context.Background(), server, sharedNode)
})
