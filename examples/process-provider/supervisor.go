package main

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const supervisorName = "process-supervisor"

// The supervisor is this same program, or its test binary, under another name.
func init() {
	if os.Args[0] != supervisorName {
		return
	}
	if err := supervise(attempt(os.Args[1]), os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, supervisorName+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// supervise runs the command and records how it ended.
func supervise(a attempt, command []string) error {
	s, err := a.load()
	if err != nil {
		return err
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		s.ExitCode, s.Reason, s.Message = 128, provider.ReasonStartError, err.Error()
	} else {
		s.ExitCode = await(cmd)
	}
	s.State, s.FinishedAt = provider.Exited, time.Now()
	return a.save(s)
}

// await passes on each request to stop, which is a grace period on standard input, and returns the exit code.
func await(cmd *exec.Cmd) int32 {
	killAll := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	go func() {
		for first := true; ; first = false {
			var grace time.Duration
			if _, err := fmt.Scanln(&grace); err != nil {
				return
			}
			if first {
				_ = cmd.Process.Signal(syscall.SIGTERM)
			}
			time.AfterFunc(grace, killAll)
		}
	}()
	_ = cmd.Wait()
	killAll() // as in a container, what it started ends with it
	if end, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && end.Signaled() {
		return 128 + int32(end.Signal())
	}
	return int32(cmd.ProcessState.ExitCode())
}
