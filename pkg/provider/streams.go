package provider

import (
	"context"
	"io"
)

// Attacher is a provider that connects to a container's own process. It serves
// kubectl attach and kubectl run -i, whose pods also need [FeatureTerminal].
type Attacher interface {
	// Attach returns when the attempt exits or ctx ends. It passes on what the
	// process writes from now on. If the container has stdinOnce, the end of
	// opts.Stdin closes its stdin.
	Attach(ctx context.Context, id ID, opts AttachOptions) error
}

// AttachOptions holds the streams of one session, any of which may be nil.
type AttachOptions struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	TTY            bool
	Resize         <-chan TerminalSize
}

// PortForwarder is a provider that reaches a pod's loopback. The node prefers
// it to [Dialer] for kubectl port-forward.
type PortForwarder interface {
	// ForwardPort copies between stream and a new connection to the port, until
	// the pod closes that or ctx ends. It fails only if it cannot connect, since
	// an error ends all of the user's connections.
	ForwardPort(ctx context.Context, pod PodRef, port int, stream io.ReadWriter) error
}
