package kuberhealthy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

// v2Settings are the chart's. Version 2 reads its settings as a kubeconfig too, so one file is both.
const v2Settings = `
listenAddress: %q
enableForceMaster: true
maxKHJobAge: 15m
maxCheckPodAge: 72h
maxCompletedPodCount: 4
maxErrorPodCount: 4
`

// program is a real Kuberhealthy on loopback.
type program struct {
	command *exec.Cmd
	address string
	view    *view
	leads   atomic.Bool
	exited  chan struct{}
}

func (c *Controller) startProgram(path string, options Options) (*program, error) {
	port, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	p := &program{address: process.Loopback(port), exited: make(chan struct{})}
	if p.view, err = newView(c.config); err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp(options.Dir, "kuberhealthy-")
	cleanUp := func() {
		p.view.Close()
		c.complain(os.RemoveAll(home))
	}
	if err == nil {
		err = p.start(c, path, home, options.Log)
	}
	if err != nil {
		cleanUp()
		return nil, fmt.Errorf("starting %s: %w", c.Description, err)
	}
	c.workers.Go(func() {
		_ = p.command.Wait() // It reports the signal.
		close(p.exited)
		cleanUp()
	})
	return p, nil
}

func (p *program) start(c *Controller, path, home string, output io.Writer) error {
	kubeconfig := filepath.Join(home, ".kube", "config")
	content, err := clientcmd.Write(p.view.Kubeconfig(""))
	if err != nil {
		return err
	}
	p.command = exec.CommandContext(c.life, path)
	log := leaderLog{output, &p.leads}
	p.command.Stdout, p.command.Stderr, p.command.SysProcAttr = &log, &log, process.Attributes()
	// Nothing is inherited, so that it cannot find any cluster but the sandbox.
	p.command.Env = []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig, "POD_NAME=kuberhealthy-0", "POD_NAMESPACE=" + ownNamespace}
	if c.generation == V2 {
		content = fmt.Appendf(content, v2Settings, p.address)
		p.command.Args = append(p.command.Args, "--config", kubeconfig)
		p.command.Env = append(p.command.Env, "KH_EXTERNAL_REPORTING_URL=http://"+p.address+"/externalCheckStatus")
	} else {
		p.leads.Store(true)
		p.command.Env = append(p.command.Env,
			"KH_LISTEN_ADDRESS="+p.address, "KH_CHECK_REPORT_URL=http://"+p.address, "KH_LEADER_ELECTION_ENABLED=false")
	}
	if err := errors.Join(os.Mkdir(filepath.Dir(kubeconfig), 0o700), os.WriteFile(kubeconfig, content, 0o600)); err != nil {
		return err
	}
	return p.command.Start()
}

// serve opens the view only once the program leads: v2 ignores the khjobs that it sees before then.
func (p *program) serve(ctx context.Context, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	if err := p.await(ctx, p.leads.Load); err != nil {
		return err
	}
	p.view.open(namespace)
	return p.await(ctx, func() bool {
		connection, err := net.Dial("tcp", p.address)
		return err == nil && connection.Close() == nil
	})
}

func (p *program) await(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-p.exited:
			return fmt.Errorf("%s ended: %s", p.command.Path, p.command.ProcessState)
		case <-ctx.Done():
			return fmt.Errorf("%s did not become ready: %w", p.command.Path, ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

// leaderLog passes a controller's output on, and notes when v2 says that it leads.
type leaderLog struct {
	next  io.Writer
	leads *atomic.Bool
}

func (l *leaderLog) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("Became master")) {
		l.leads.Store(true)
	}
	return l.next.Write(p)
}
