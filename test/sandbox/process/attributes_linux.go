package process

import "syscall"

// Attributes put a child in a process group of its own and end it with its parent.
func Attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
