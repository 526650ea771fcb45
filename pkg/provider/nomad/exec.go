package nomad

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Exec runs a command in the task.
func (b *backend) Exec(ctx context.Context, id provider.ID, opts provider.ExecOptions) (int, error) {
	a, err := b.attempt(ctx, id)
	if err != nil {
		return 0, err
	}
	alloc := newest(a.allocs)
	if !isRunning(alloc) {
		return 0, errors.New("the container is not running")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	code, err := b.client.Allocations().Exec(ctx, &api.Allocation{ID: alloc.ID, NodeID: alloc.NodeID}, taskName,
		opts.TTY, opts.Command, cmp.Or[io.Reader](opts.Stdin, strings.NewReader("")),
		cmp.Or(opts.Stdout, io.Discard), cmp.Or(opts.Stderr, io.Discard),
		terminalSizes(ctx, opts.Resize), reading(ctx))
	return code, b.explain("run the command", err)
}

func terminalSizes(ctx context.Context, resize <-chan provider.TerminalSize) <-chan api.TerminalSize {
	sizes := make(chan api.TerminalSize)
	go func() {
		defer close(sizes)
		for {
			select {
			case <-ctx.Done():
				return
			case size, open := <-resize:
				if !open {
					return
				}
				select {
				case <-ctx.Done():
				case sizes <- api.TerminalSize{Width: int(size.Width), Height: int(size.Height)}:
				}
			}
		}
	}()
	return sizes
}
