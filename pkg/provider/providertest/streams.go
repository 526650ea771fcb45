package providertest

import (
	"io"
	"net"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

func attaches(f *fixture) {
	attacher, c := as[provider.Attacher](f), f.command([]string{"/bin/sh"})
	if f.config.Simulate != nil {
		f.config.Simulate(c.Pod, Behavior{Lingers: true})
	}
	c.Spec.Stdin, c.Spec.StdinOnce = true, true
	c.Pod.Spec.Containers[0] = c.Spec
	f.await(f.start(c), provider.Running)

	stdin, keyboard := io.Pipe()
	defer stdin.Close()
	var out buffer
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = attacher.Attach(f.ctx, c.ID, provider.AttachOptions{Stdin: stdin, Stdout: &out, Stderr: &out})
	}()
	go func() { _, _ = io.WriteString(keyboard, "echo typed\nfalse\n") }()
	f.eventually(func() bool { return out.String() == "typed\n" || isClosed(done) })
	if isClosed(done) {
		f.Fatalf("Attach ended early, with %q and %v", out.String(), err)
	}
	if out.String() != "typed\n" {
		f.Fatalf("the attached shell printed %q", out.String())
	}
	f.must("closing stdin", keyboard.Close())
	if !f.eventually(func() bool { return isClosed(done) }) {
		f.Fatal("with stdinOnce, the end of stdin does not end the session")
	}
	f.must("Attach", err)
	if s := f.await(c.ID, provider.Exited); s.ExitCode != 1 {
		f.Errorf("want the exit code of the shell's last command, 1, got %+v", s)
	}
	f.awaitLog(c.ID, "typed\n")
	if attacher.Attach(f.ctx, f.lingering().ID, provider.AttachOptions{Stdout: &out}) == nil {
		f.Error("Attach to an unknown attempt gives no error")
	}
}

// failsToForwardToAClosedPort is all that an image without a server allows.
func failsToForwardToAClosedPort(f *fixture) {
	id := f.linger(f.lingering())
	// The pod may share this machine's network, so the port is one that is free here too.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	f.must("finding a free port", err)
	port := listener.Addr().(*net.TCPAddr).Port
	f.must("freeing the port", listener.Close())
	stream := struct {
		io.Reader
		io.Writer
	}{strings.NewReader(""), io.Discard}
	if as[provider.PortForwarder](f).ForwardPort(f.ctx, id.Pod, port, stream) == nil {
		f.Error("ForwardPort to a port where nothing listens gives no error")
	}
}
