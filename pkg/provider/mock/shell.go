package mock

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"golang.org/x/term"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const exitSyntax = 2

// console is where a user types lines, with line editing if it is a terminal.
type console struct {
	io.Writer
	readLine func() (string, error)
	// hungUp says that the input itself has ended, and not just Ctrl-D been typed.
	hungUp bool
}

func newConsole(streams provider.AttachOptions) *console {
	c := &console{Writer: cmp.Or(streams.Stdout, io.Discard)}
	if streams.Stdin == nil {
		return c
	}
	in := readerFunc(func(p []byte) (int, error) {
		n, err := streams.Stdin.Read(p)
		c.hungUp = err != nil
		return n, err
	})
	if streams.TTY {
		terminal := term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{in, c.Writer}, "/ # ")
		c.Writer, c.readLine = terminal, terminal.ReadLine
		return c
	}
	lines := bufio.NewScanner(in)
	c.readLine = func() (string, error) {
		if lines.Scan() {
			return lines.Text(), nil
		}
		return "", cmp.Or(lines.Err(), io.EOF)
	}
	return c
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// shell runs each typed line as one command, until exit or the end of the
// input. It returns the last exit code.
func (b *backend) shell(id provider.ID, in *console, stdout, stderr io.Writer) (code int, err error) {
	for {
		line, err := in.readLine()
		if errors.Is(err, io.EOF) {
			return code, nil
		} else if err != nil {
			return 0, err
		}
		words, err := shellquote.Split(line)
		switch {
		case err != nil, strings.ContainsAny(line, ";|&<>$`"):
			code = exitSyntax
			_, err = fmt.Fprintln(stderr, "sh: the mock's shell runs one simple command a line")
		case len(words) == 1 && words[0] == "exit":
			in.hungUp = false
			return code, nil
		case len(words) > 0:
			code, err = b.run(id, provider.ExecOptions{Command: words, Stdout: stdout, Stderr: stderr})
			if words[0] == "exit" {
				in.hungUp = false
				return code, err
			}
		}
		if err != nil {
			return 0, err
		}
	}
}

// Attach follows the log. Given stdin, the container acts as a shell, and exits when that does.
func (b *backend) Attach(ctx context.Context, id provider.ID, opts provider.AttachOptions) error {
	a, err := b.findRunning(id)
	if err != nil {
		return err
	}
	session, next := newConsole(opts), len(a.logBy(time.Now()))
	var shellErr error
	ended := make(chan struct{})
	if opts.Stdin != nil {
		go func() {
			defer close(ended)
			// As in containerd, the end of the input is the end of the container only with stdinOnce and no terminal.
			shellErr = b.runAsContainer(id, session, a.Script.StdinOnce && !opts.TTY)
		}()
	}
	err = b.copyLog(ctx, a, next, provider.LogOptions{Follow: true}, session, ended)
	select {
	case <-ended:
		return cmp.Or(err, shellErr)
	default:
		return err
	}
}

func (b *backend) runAsContainer(id provider.ID, session *console, endsWithInput bool) error {
	log := logWriter{b, id}
	code, err := b.shell(id, session, log, log)
	if err != nil || session.hungUp && !endsWithInput {
		return err
	}
	return b.change(id, func(a *attempt) error {
		now := time.Now()
		if a.status(now).State != provider.Running {
			return nil
		}
		a.StopAt, a.StopCode = now, int32(code) //nolint:gosec // at most 255
		return b.put(a)
	})
}

// logWriter adds whole lines to an attempt's log.
type logWriter struct {
	b  *backend
	id provider.ID
}

func (w logWriter) Write(p []byte) (int, error) {
	return len(p), w.b.change(w.id, func(a *attempt) error {
		a.print(string(p), time.Now())
		return nil
	})
}
