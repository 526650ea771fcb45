package cri

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	clientexec "k8s.io/client-go/util/exec"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// streamErrorPrefix starts a streaming server's errors. The node's own server adds it once more.
const streamErrorPrefix = "Internal error occurred: error executing command in container: "

func (b *backend) Exec(ctx context.Context, id provider.ID, opts provider.ExecOptions) (int, error) {
	container, err := b.containerID(ctx, id)
	if err != nil {
		return 0, err
	}
	opts.Stdout = cmp.Or(opts.Stdout, io.Discard)
	if deadline, limited := ctx.Deadline(); limited && opts.Stdin == nil && !opts.TTY {
		return b.execUntil(ctx, container, opts, deadline)
	}
	return b.execStreaming(ctx, container, opts)
}

// execUntil serves probes and hooks. Only with this request does the runtime kill a command that
// overruns; streamed, each probe that timed out would leave a process behind.
func (b *backend) execUntil(ctx context.Context, id string, opts provider.ExecOptions, deadline time.Time) (int, error) {
	result, err := b.runtime.ExecSync(ctx, &runtimeapi.ExecSyncRequest{
		ContainerId: id, Cmd: opts.Command, Timeout: max(wholeSeconds(time.Until(deadline)), 1),
	})
	if err != nil {
		return 0, err
	}
	_, stdoutErr := opts.Stdout.Write(result.GetStdout())
	_, stderrErr := cmp.Or(opts.Stderr, io.Discard).Write(result.GetStderr())
	return int(result.GetExitCode()), cmp.Or(stdoutErr, stderrErr)
}

func (b *backend) execStreaming(ctx context.Context, id string, opts provider.ExecOptions) (int, error) {
	reply, err := b.runtime.Exec(ctx, &runtimeapi.ExecRequest{
		ContainerId: id, Cmd: opts.Command, Tty: opts.TTY, Stdin: opts.Stdin != nil, Stdout: true,
		Stderr: opts.Stderr != nil && !opts.TTY,
	})
	if err != nil {
		return 0, err
	}
	streams := provider.AttachOptions{
		Stdin: opts.Stdin, Stdout: opts.Stdout, Stderr: opts.Stderr, TTY: opts.TTY, Resize: opts.Resize,
	}
	return b.stream(ctx, reply.GetUrl(), streams)
}

func (b *backend) Attach(ctx context.Context, id provider.ID, opts provider.AttachOptions) error {
	container, err := b.containerID(ctx, id)
	if err != nil {
		return err
	}
	opts.Stdout = cmp.Or(opts.Stdout, io.Discard)
	reply, err := b.runtime.Attach(ctx, &runtimeapi.AttachRequest{
		ContainerId: container, Tty: opts.TTY, Stdin: opts.Stdin != nil, Stdout: true,
		Stderr: opts.Stderr != nil && !opts.TTY,
	})
	if err != nil {
		return err
	}
	_, err = b.stream(ctx, reply.GetUrl(), opts)
	return err
}

func streamAddress(rawURL string) (*url.URL, error) {
	address, err := url.Parse(rawURL)
	if err != nil {
		return nil, fmt.Errorf("the runtime's streaming address: %w", err)
	}
	return address, nil
}

// directConnection is for the runtime's streaming server, which is on this machine whatever HTTP_PROXY says.
func directConnection() *rest.Config {
	return &rest.Config{Proxy: func(*http.Request) (*url.URL, error) { return nil, nil }}
}

// stream joins the streams to the session that the runtime has prepared, and returns its exit code.
func (b *backend) stream(ctx context.Context, rawURL string, opts provider.AttachOptions) (int, error) {
	streams := remotecommand.StreamOptions{Stdin: opts.Stdin, Stdout: opts.Stdout, Tty: opts.TTY}
	if !opts.TTY {
		streams.Stderr = opts.Stderr
	} else if opts.Resize != nil {
		ended := make(chan struct{})
		defer close(ended)
		streams.TerminalSizeQueue = sizeQueue{sizes: opts.Resize, ended: ended}
	}
	address, err := streamAddress(rawURL)
	if err != nil {
		return 0, err
	}
	executor, err := remotecommand.NewSPDYExecutor(directConnection(), http.MethodPost, address)
	if err != nil {
		return 0, err
	}
	if err := executor.StreamWithContext(ctx, streams); err != nil {
		if exit, exited := errors.AsType[clientexec.ExitError](err); exited {
			return exit.ExitStatus(), nil
		}
		if message, prefixed := strings.CutPrefix(err.Error(), streamErrorPrefix); prefixed {
			return 0, errors.New(message)
		}
		return 0, err
	}
	// A stream that the runtime's death cuts short looks like exit code 0.
	if _, err := b.runtime.Version(ctx, &runtimeapi.VersionRequest{}); err != nil {
		return 0, fmt.Errorf("the command's outcome is unknown: %w", err)
	}
	return 0, nil
}

type sizeQueue struct {
	sizes <-chan provider.TerminalSize
	ended <-chan struct{}
}

func (q sizeQueue) Next() *remotecommand.TerminalSize {
	select {
	case size, open := <-q.sizes:
		if open {
			return &remotecommand.TerminalSize{Width: size.Width, Height: size.Height}
		}
	case <-q.ended:
	}
	return nil
}
