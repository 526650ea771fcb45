package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

// onTerminal is kubectl on a pseudo-terminal of 24 rows and 100 columns. The screen is its stdout.
type onTerminal struct {
	*running
	keyboard *os.File
}

func (term *terminal) startOnTerminal(args ...string) onTerminal {
	t := term.t
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	fd := int(keyboard.Fd())
	must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	must(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 100}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	must(t, err)
	device, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	defer device.Close()

	r := &running{t: t, cmd: exec.Command("kubectl", args...), exited: make(chan struct{})}
	r.cmd.Env, r.cmd.SysProcAttr = environment(term.Kubeconfig), process.Attributes()
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = device, device, device
	must(t, r.cmd.Start())
	go func() {
		defer close(r.exited)
		defer keyboard.Close()
		_, _ = io.Copy(&r.stdout, keyboard) // It ends with an error when kubectl does.
		_ = r.cmd.Wait()
	}()
	t.Cleanup(func() {
		r.Signal(os.Kill)
		<-r.exited
	})
	return onTerminal{r, keyboard}
}

// enter types a line once a prompt shows. As kubectl advises, it presses enter for one.
func (s onTerminal) enter(line string) {
	s.t.Helper()
	const prompt = "[/~] # "
	eventually(s.t, "a prompt shows", func() bool {
		_, _ = s.keyboard.WriteString("\r")
		return s.Exited() || matches(prompt, s.stdout.String())
	})
	s.Await(prompt)
	_, err := s.keyboard.WriteString(line + "\r")
	must(s.t, err)
}

func TestKubeletRunsAShellOnATerminal(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).OnSharedNode()
	shell := term.startOnTerminal("run", "shell", "-it", "--rm", "--image=app:1", "--env=COLOUR=red", "--restart=Never")
	shell.enter("printenv COLOUR")
	shell.Await("red\r$")
	shell.enter("exit 4")
	shell.Wait().Exits(4).Prints(`pod "shell" deleted`)
}
