package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// attempt is the directory of one run of one container.
type attempt string

const (
	statusFile = "status.json"
	logFile    = "log"
	workDir    = "work"
	// controlFile is a pipe that the supervisor reads. It also shows whether that still runs, which a process id cannot.
	controlFile = "control"
)

func (a attempt) file(name string) string { return filepath.Join(string(a), name) }

// start leaves the command to a supervisor, which outlives this process and records the exit code.
func (a attempt) start(c provider.Container) (err error) {
	defer func() {
		if err != nil {
			_ = os.RemoveAll(string(a)) // the node will try again
		}
	}()
	self, err := os.Executable()
	if err := errors.Join(err, os.MkdirAll(a.file(workDir), 0o700), syscall.Mkfifo(a.file(controlFile), 0o600)); err != nil {
		return err
	}
	control, err := os.OpenFile(a.file(controlFile), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = control.Close() }()
	log, err := os.OpenFile(a.file(logFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	running := provider.Status{ID: c.ID, BackendID: c.ID.Hash(), State: provider.Running, StartedAt: time.Now()}
	if err := a.save(running); err != nil {
		return err
	}

	supervisor := &exec.Cmd{
		Path: self, Args: slices.Concat([]string{supervisorName, string(a)}, c.Spec.Command, c.Spec.Args),
		// The node's own environment may hold credentials, so none of it is passed on.
		Env: []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + a.file(workDir)},
		Dir: a.file(workDir), Stdin: control, Stdout: log, Stderr: log, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	for _, v := range c.Env {
		supervisor.Env = append(supervisor.Env, v.Name+"="+v.Value)
	}
	if err := supervisor.Start(); err != nil {
		return &provider.StartError{Err: err}
	}
	go func() { _ = supervisor.Wait() }()
	return nil
}

// tell sends text to the supervisor, and reports whether there is one.
func (a attempt) tell(text string) (heard bool, err error) {
	control, err := os.OpenFile(a.file(controlFile), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		_, err = control.WriteString(text)
		err = errors.Join(err, control.Close())
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENXIO) || errors.Is(err, syscall.EPIPE) {
		return false, nil
	}
	return err == nil, err
}

// status fails with fs.ErrNotExist for an attempt that was never started.
func (a attempt) status() (provider.Status, error) {
	s, err := a.load()
	if err != nil || s.State == provider.Exited {
		return s, err
	}
	if supervised, err := a.tell(""); supervised || err != nil {
		return s, err
	}
	// The supervisor may have recorded the end just now. If not, that is never a success.
	s, err = a.load()
	if s.State != provider.Exited {
		s.State, s.ExitCode, s.FinishedAt, s.Message = provider.Exited, 137, s.StartedAt, "its supervisor was lost"
	}
	return s, err
}

func (a attempt) load() (s provider.Status, err error) {
	data, err := os.ReadFile(a.file(statusFile))
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	return s, err
}

// save replaces the status in one step, so that a reader never sees half of it.
func (a attempt) save(s provider.Status) error {
	data, err := json.Marshal(s)
	if err := errors.Join(err, os.WriteFile(a.file("next"), data, 0o600)); err != nil {
		return err
	}
	return os.Rename(a.file("next"), a.file(statusFile))
}
