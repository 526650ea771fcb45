//go:build !linux

package process

import "syscall"

// Attributes are the defaults where a child cannot be tied to its parent: in
// the parent's process group, it at least gets the terminal's signals.
func Attributes() *syscall.SysProcAttr { return nil }
