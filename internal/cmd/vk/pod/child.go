package pod

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

// childGrace is how long a command gets between SIGTERM and SIGKILL.
const childGrace = 10 * time.Second

// runChild runs a command and returns its failure as an error with the same exit code.
func runChild(ctx context.Context, command []string) error {
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	// The process's own streams, so that the command sees the terminal if there is one.
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	child.WaitDelay = childGrace
	child.Cancel = func() error {
		if child.Process.Signal(syscall.SIGTERM) != nil { // Windows has no such signal
			return child.Process.Kill()
		}
		return nil
	}
	err := child.Run()
	if err == nil {
		return nil
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	if !exited {
		return fmt.Errorf("cannot run the command: %w", err)
	}
	code := exit.ExitCode()
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		code = 128 + int(status.Signal()) // as a shell reports it
	}
	// No message: the command has said what went wrong, and its code 2 is not our wrong usage.
	return cli.Exit(cli.Code(code))
}
