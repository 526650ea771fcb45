// Command demo starts the sandbox and tells the plugins' story on it, or with
// -stay leaves it up to play in. It expects the plugins beside itself.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/kuberhealthy"
)

func main() {
	stay := flag.Bool("stay", false, "keep the sandbox up until interrupted, instead of telling the story")
	elastic := flag.Bool("elastic", true, "turn on JobSet's ElasticJobSet gate")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	err := run(ctx, *stay, *elastic)
	switch {
	case err != nil && ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "interrupted; the sandbox is gone")
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, stay, elastic bool) (err error) {
	fmt.Println("Starting a Kubernetes control plane and the JobSet controller on loopback...")
	cluster, err := sandbox.Start(ctx, sandbox.Options{ElasticJobSet: elastic})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()

	checks, err := kuberhealthy.Start(ctx, cluster.Config, kuberhealthy.Options{Dir: cluster.Dir})
	if err != nil {
		return err
	}
	defer checks.Kill()
	fmt.Printf("Checks are run by %s.\n", checks.Description)
	if err := kuberhealthy.InstallCRDs(ctx, cluster.Config, checks.Generation(), ""); err != nil {
		return err
	}
	// Kuberhealthy takes 20s to lead, so it is waited for only once it is needed.
	awaitChecks := sync.OnceValue(func() error { return checks.Serve("") })

	self, err := os.Executable()
	if err != nil {
		return err
	}
	shell, err := cluster.Shell(filepath.Dir(self))
	if err != nil {
		return err
	}
	if stay {
		if err := awaitChecks(); err != nil {
			return err
		}
		return stayUp(ctx, cluster, shell)
	}
	return tell(ctx, cluster, shell, awaitChecks)
}

func stayUp(ctx context.Context, cluster *sandbox.Sandbox, shell sandbox.Shell) error {
	if err := serveNode(ctx, cluster, shell); err != nil {
		return err
	}
	const envFile = ".sandbox/env"
	exports := fmt.Sprintf("export KUBECONFIG=%s PATH=%s:\"$PATH\"\n", text.Shell(cluster.Kubeconfig), text.Shell(shell.Path))
	if err := os.MkdirAll(filepath.Dir(envFile), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(envFile, []byte(exports), 0o600); err != nil {
		return err
	}
	fmt.Printf("\nThe sandbox is up, with its logs in %s. In another terminal:\n\n  . %s\n  kubectl vk list\n\nCtrl-C removes it.\n", cluster.Dir, envFile)
	<-ctx.Done()
	return os.RemoveAll(filepath.Dir(envFile))
}
