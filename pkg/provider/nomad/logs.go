package nomad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/logfiles"
)

const (
	logDir         = "alloc/logs"
	followInterval = 500 * time.Millisecond
	// A client flushes its log files every 100 ms, and may report a task's end before that.
	flushDelay = 500 * time.Millisecond
)

// Logs reads the client's log files. Nomad's own log stream would not say when it has caught up with an ended task.
func (b *backend) Logs(ctx context.Context, id provider.ID, opts provider.LogOptions, w io.Writer) error {
	a, err := b.attempt(ctx, id)
	if err != nil {
		return err
	}
	if s := a.status(); s.State == provider.Waiting && !opts.Follow {
		return errors.New("the container has not started: " + s.Message)
	}
	return logfiles.Copy(ctx, func(ctx context.Context) ([]logfiles.File, bool, error) {
		return b.logFiles(ctx, id)
	}, followInterval, opts, w)
}

func (b *backend) logFiles(ctx context.Context, id provider.ID) (_ []logfiles.File, ended bool, _ error) {
	a, err := b.attempt(ctx, id)
	if errors.Is(err, provider.ErrNotFound) {
		return nil, true, nil
	} else if err != nil {
		return nil, false, err
	}
	s := a.status()
	ended = s.State == provider.Exited
	if s.StartedAt.IsZero() {
		return nil, ended, nil
	}
	if ended {
		sleep.For(ctx, min(flushDelay-time.Since(s.FinishedAt), flushDelay))
	}
	alloc := newest(a.allocs)
	entries, _, err := b.client.AllocFS().List(&api.Allocation{ID: alloc.ID}, logDir, reading(ctx))
	if notFound(err) {
		return nil, ended, fmt.Errorf("the Nomad client %s no longer has the log: it has collected the allocation",
			alloc.NodeName)
	} else if err != nil {
		return nil, ended, b.explain("list the log files", err)
	}
	// Of the names main.stdout.9 and main.stdout.10, the shorter is the older.
	slices.SortFunc(entries, func(a, b *api.AllocFileInfo) int {
		return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), strings.Compare(a.Name, b.Name))
	})
	var files []logfiles.File
	for _, stream := range []string{"stdout", "stderr"} {
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name, taskName+"."+stream+".") {
				files = append(files, logfiles.File{
					Key: alloc.ID + entry.Name, Stream: stream, Size: entry.Size,
					Read: b.logReader(alloc.ID, entry.Name),
				})
			}
		}
	}
	return files, ended, nil
}

// logReader goes through the configured agent. The library's ReadAt would first dial the client itself.
func (b *backend) logReader(alloc, name string) func(context.Context, int64, int64) ([]byte, error) {
	return func(ctx context.Context, start, end int64) ([]byte, error) {
		query := reading(ctx)
		query.Params = map[string]string{
			"path": logDir + "/" + name, "offset": strconv.FormatInt(start, 10),
			"limit": strconv.FormatInt(end-start, 10),
		}
		body, err := b.client.Raw().Response("/v1/client/fs/readat/"+alloc, query)
		if err != nil {
			return nil, b.explain("read the log", err)
		}
		defer body.Close()
		data, err := io.ReadAll(body)
		return data, b.explain("read the log", err)
	}
}
