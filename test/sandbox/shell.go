package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

// Shell runs real kubectl against the sandbox, with the plugins on its PATH.
type Shell struct {
	// Path holds the plugins and the sandbox's kubectl, and nothing else.
	Path    string
	sandbox *Sandbox
}

// Shell finds the plugins in pluginDir.
func (s *Sandbox) Shell(pluginDir string) (Shell, error) {
	kubectlDir, err := os.MkdirTemp(s.Dir, "bin-")
	if err != nil {
		return Shell{}, err
	}
	shell := Shell{Path: pluginDir + string(filepath.ListSeparator) + kubectlDir, sandbox: s}
	return shell, os.Symlink(s.Kubectl, filepath.Join(kubectlDir, "kubectl"))
}

// Env is the whole environment of the shell's commands.
func (sh Shell) Env() []string {
	return []string{
		"PATH=" + sh.Path, "KUBECONFIG=" + sh.sandbox.Kubeconfig, "HOME=" + sh.sandbox.Dir,
		"TERM=" + os.Getenv("TERM"), "NO_COLOR=" + os.Getenv("NO_COLOR"),
	}
}

// Kubectl prepares a command that ends with ctx.
func (sh Shell) Kubectl(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, sh.sandbox.Kubectl, args...)
	cmd.Env = sh.Env()
	return cmd
}

// Serve starts a kubectl command that runs until the sandbox stops, logging to NAME.log.
func (sh Shell) Serve(name string, args ...string) (*process.Process, error) {
	return sh.sandbox.Run(name, sh.sandbox.Kubectl, sh.Env(), args...)
}
