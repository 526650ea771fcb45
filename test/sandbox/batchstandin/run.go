package batchstandin

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// MissingImage is part of the name of any image that the stand-in fails to pull.
const MissingImage = "no-such-image"

var taskEnded = failure("TaskEnded", "Task Was Ended by User Request", "")

func failure(code, message, detail string) object {
	f := object{"category": "usererror", "code": code, "message": message}
	if detail != "" {
		f["details"] = []nameValue{{Name: "Message", Value: detail}}
	}
	return f
}

// schedule starts each queued task for which a machine has enough free slots.
func (s *Server) schedule() {
	tasks := s.allTasks()
	used := map[int]int{}
	for _, t := range tasks {
		if t.state == "running" {
			used[t.machine] += t.RequiredSlots
		}
	}
	for _, t := range tasks {
		for machine := 0; t.state == "active" && machine < s.pool.Dedicated+s.pool.Spot; machine++ {
			if used[machine]+t.RequiredSlots <= s.pool.SlotsPerNode {
				if s.run(t, machine); t.state == "running" {
					used[machine] += t.RequiredSlots
				}
			}
		}
	}
}

func (s *Server) run(t *task, machine int) {
	t.state, t.machine, t.started, t.changed = "running", machine, time.Now(), time.Now()
	if c := t.ContainerSettings; c != nil && strings.Contains(c.ImageName, MissingImage) {
		t.complete(nil, failure("ContainerInvalidImage", "The specified container image is invalid", "manifest for "+c.ImageName+" not found"))
		return
	}
	cmd, err := s.startProcess(t)
	if err != nil {
		t.complete(nil, failure("CommandProgramNotFound", "The specified command program is not found", err.Error()))
		return
	}
	t.process = cmd.Process
	s.running.Go(func() {
		_ = cmd.Wait()
		s.locked(func() {
			if t.process == cmd.Process {
				t.exited(cmd.ProcessState)
				s.schedule()
			}
		})
	})
}

func (s *Server) startProcess(t *task) (_ *exec.Cmd, err error) {
	if len(t.launch.argv) == 0 {
		return nil, errors.New("the stand-in has no images, so a task needs a command")
	}
	if t.dir, err = os.MkdirTemp(s.dir, "task"); err != nil {
		return nil, err
	}
	stdout, err := os.Create(filepath.Join(t.dir, "stdout.txt"))
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := os.Create(filepath.Join(t.dir, "stderr.txt"))
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd := exec.Command(t.launch.argv[0], t.launch.argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = cmp.Or(t.launch.dir, t.dir), stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = []string{"PATH=/usr/bin:/bin", "AZ_BATCH_TASK_ID=" + t.ID}
	for _, v := range t.EnvironmentSettings {
		cmd.Env = append(cmd.Env, v.Name+"="+v.Value)
	}
	return cmd, cmd.Start()
}

func (t *task) exited(state *os.ProcessState) {
	t.process = nil
	code := state.ExitCode()
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		code = 128 + int(status.Signal())
	}
	if code == 0 {
		t.complete(&code, nil)
		return
	}
	t.complete(&code, failure("FailureExitCode", "The task exited with an exit code representing a failure", ""))
}

func (t *task) kill() {
	if t.process != nil {
		_ = syscall.Kill(-t.process.Pid, syscall.SIGKILL)
		t.process = nil
	}
}

func (t *task) complete(exitCode *int, failure object) {
	if t.state == "completed" {
		return
	}
	t.kill()
	t.state, t.exitCode, t.failure, t.ended, t.changed = "completed", exitCode, failure, time.Now(), time.Now()
}

// Preempt takes away every machine, as Azure does with Spot machines, and leaves the pool given.
// Running tasks are queued again, and the files of all tasks are lost.
func (s *Server) Preempt(left Pool) {
	s.locked(func() {
		for _, t := range s.allTasks() {
			t.dir = ""
			if t.state == "running" {
				t.kill()
				t.state, t.moved, t.changed = "active", time.Now(), time.Now()
				t.requeues++
			}
		}
		s.pool = left
		s.schedule()
	})
}
