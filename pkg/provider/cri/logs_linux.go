package cri

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/cri/internal/crilog"
)

// Logs reads the file that the runtime writes, so it works while the runtime is down.
func (b *backend) Logs(ctx context.Context, id provider.ID, opts provider.LogOptions, w io.Writer) error {
	files, err := b.files.Attempt(id)
	if err != nil {
		return provider.ErrNotFound
	}
	if _, err := os.Stat(files.Log); err != nil {
		if _, err := b.containerID(ctx, id); err != nil {
			return err
		}
	}
	return crilog.Copy(ctx, w, files.Log, opts, func() bool {
		container, err := b.findContainer(ctx, id)
		return err == nil && (container == nil || container.GetState() == runtimeapi.ContainerState_CONTAINER_EXITED)
	})
}

// rotateLog keeps a running container's log from filling the disk. A failure must not hide the
// containers' states, and the next List tries again.
func (b *backend) rotateLog(ctx context.Context, status provider.Status) {
	files, err := b.files.Attempt(status.ID)
	if err != nil {
		return
	}
	switch info, err := os.Stat(files.Log); {
	case errors.Is(err, fs.ErrNotExist): // An earlier rotation stopped halfway.
	case err != nil, info.Size() < b.maxLogSize:
		return
	default:
		if err := os.Rename(files.Log, crilog.Rotated(files.Log)); err != nil {
			return
		}
	}
	_, _ = b.runtime.ReopenContainerLog(ctx, &runtimeapi.ReopenContainerLogRequest{ContainerId: status.BackendID})
}
