// Package process runs the servers of the sandbox so that none outlives its owner.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// Spec describes a server.
type Spec struct {
	Path string
	Args []string
	// Env is its whole environment: nothing is inherited.
	Env []string
	// Log is the file to which its output is appended.
	Log string
}

// Process is a running server.
type Process struct {
	spec   Spec
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs a server. On Linux it dies with its owner, however that ends.
func Start(spec Spec) (*Process, error) {
	log, err := os.OpenFile(spec.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(spec.Path, spec.Args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append([]string{}, spec.Env...), log, log
	cmd.SysProcAttr = Attributes()
	p := &Process{spec: spec, cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel ties the child to the thread that started it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// WaitReady polls until ready succeeds. It fails at once if the server exits.
func (p *Process) WaitReady(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s ended (%s); its log ends:\n%s", filepath.Base(p.spec.Path), p.cmd.ProcessState, p.logTail())
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return ctx.Err()
			}
			return fmt.Errorf("%s is not ready: %w; its log ends:\n%s", filepath.Base(p.spec.Path), err, p.logTail())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (p *Process) logTail() string {
	log, _ := os.ReadFile(p.spec.Log)
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(len(lines)-10, 0):], "\n")
}

// Kill ends the server at once and waits for that. A nil Process is left alone.
func (p *Process) Kill() {
	if p != nil {
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// Interrupt asks the server to stop, and kills it if it has not within patience.
func (p *Process) Interrupt(patience time.Duration) {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Signal(os.Interrupt)
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.Kill()
	}
}
