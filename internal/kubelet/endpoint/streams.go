package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/virtual-kubelet/virtual-kubelet/node/api"
	utilexec "k8s.io/utils/exec"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/worker"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// streamIdleTimeout is a kubelet's. The library's 30 s would end a quiet shell.
const streamIdleTimeout = 4 * time.Hour

const protocolHeader = "X-Stream-Protocol-Version"

var knownProtocols = []string{"v4.channel.k8s.io", "v3.channel.k8s.io", "v2.channel.k8s.io", "channel.k8s.io"}

func (n Node) exec(w http.ResponseWriter, r *http.Request) {
	execer, ok := n.Provider.(provider.Execer)
	if !ok {
		http.Error(w, fmt.Sprintf("provider %s has no exec", n.ProviderName), http.StatusBadRequest)
		return
	}
	view, c := n.findRunning(w, r)
	if c == nil {
		return
	}
	keepKnownProtocols(r)
	api.HandleContainerExec(func(ctx context.Context, _, _, _ string, command []string, streams api.AttachIO) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		code, err := execer.Exec(ctx, *c.Current, execOptions(ctx, command, streams))
		switch {
		case err != nil:
			return errors.New(view.Redact(err.Error()))
		case code != 0:
			return utilexec.CodeExitError{Err: fmt.Errorf("exit status %d", code), Code: code}
		default:
			return nil
		}
	}, api.WithExecStreamIdleTimeout(streamIdleTimeout))(w, r)
}

func (n Node) attach(w http.ResponseWriter, r *http.Request) {
	attacher, ok := n.Provider.(provider.Attacher)
	if !ok {
		message := fmt.Sprintf("provider %s cannot attach to a container; use kubectl logs -f", n.ProviderName)
		http.Error(w, message, http.StatusBadRequest)
		return
	}
	view, c := n.findRunning(w, r)
	if c == nil {
		return
	}
	keepKnownProtocols(r)
	api.HandleContainerAttach(func(ctx context.Context, _, _, _ string, streams api.AttachIO) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		s := execOptions(ctx, nil, streams)
		opts := provider.AttachOptions{Stdin: s.Stdin, Stdout: s.Stdout, Stderr: s.Stderr, TTY: s.TTY, Resize: s.Resize}
		if err := attacher.Attach(ctx, *c.Current, opts); err != nil {
			return errors.New(view.Redact(err.Error()))
		}
		return nil
	}, api.WithExecStreamIdleTimeout(streamIdleTimeout))(w, r)
}

// findRunning answers itself when it returns nil.
func (n Node) findRunning(w http.ResponseWriter, r *http.Request) (*worker.View, *worker.ContainerView) {
	view, c := n.findContainer(w, r)
	if c != nil && c.State != provider.Running {
		http.Error(w, fmt.Sprintf("container %q is not running", c.Name), http.StatusBadRequest)
		return nil, nil
	}
	return view, c
}

// keepKnownProtocols drops version 5 from the caller's offer. The library
// agrees to whatever comes first, and then cannot speak that one.
func keepKnownProtocols(r *http.Request) {
	var known []string
	for offer := range strings.SplitSeq(strings.Join(r.Header.Values(protocolHeader), ","), ",") {
		if slices.Contains(knownProtocols, strings.TrimSpace(offer)) {
			known = append(known, strings.TrimSpace(offer))
		}
	}
	if len(known) > 0 {
		r.Header.Set(protocolHeader, known[0])
	}
}

func execOptions(ctx context.Context, command []string, streams api.AttachIO) provider.ExecOptions {
	opts := provider.ExecOptions{
		Command: command, Stdin: streams.Stdin(), Stdout: streams.Stdout(), Stderr: streams.Stderr(), TTY: streams.TTY(),
	}
	if !opts.TTY {
		return opts
	}
	sizes := make(chan provider.TerminalSize)
	opts.Resize = sizes
	go func() {
		defer close(sizes)
		for {
			select {
			case size := <-streams.Resize():
				// Once the caller's stream of sizes has closed, the library sends zeros without end.
				if size == (api.TermSize{}) {
					return
				}
				select {
				case sizes <- provider.TerminalSize{Width: size.Width, Height: size.Height}:
				case <-ctx.Done():
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	return opts
}

func (n Node) portForward(w http.ResponseWriter, r *http.Request) {
	forwarder, forwards := n.Provider.(provider.PortForwarder)
	dialer, dials := n.Provider.(provider.Dialer)
	if !forwards && !dials {
		http.Error(w, fmt.Sprintf("provider %s cannot forward ports", n.ProviderName), http.StatusBadRequest)
		return
	}
	view := n.findPod(w, r)
	if view == nil {
		return
	}
	api.HandlePortForward(func(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
		// The library's context never ends; the request's ends with the session.
		ctx := r.Context()
		if forwarder != nil {
			return forwarder.ForwardPort(ctx, provider.RefOf(view.Pod), int(port), stream)
		}
		// The session can outlast a restart, so each connection looks again.
		for _, now := range n.Pods() {
			i := slices.IndexFunc(now.Containers, func(c worker.ContainerView) bool { return c.State == provider.Running })
			if now.Pod.UID == view.Pod.UID && i >= 0 {
				return forward(ctx, dialer, *now.Containers[i].Current, int(port), stream)
			}
		}
		return fmt.Errorf("pod %q has no running container", view.Pod.Name)
	}, api.WithPortForwardStreamIdleTimeout(streamIdleTimeout))(w, r)
}

// forward fails only if it cannot connect: at any error kubectl ends the whole
// session, which one dropped connection must not do.
func forward(ctx context.Context, dialer provider.Dialer, id provider.ID, port int, stream io.ReadWriter) error {
	conn, err := dialer.Dial(ctx, id, port)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	go func() {
		_, err := io.Copy(conn, stream)
		if half, ok := conn.(interface{ CloseWrite() error }); ok && err == nil {
			_ = half.CloseWrite()
		} else {
			_ = conn.Close()
			// Data that nobody reads would hold up the session's other connections.
			_, _ = io.Copy(io.Discard, stream)
		}
	}()
	_, _ = io.Copy(stream, conn)
	return nil
}
