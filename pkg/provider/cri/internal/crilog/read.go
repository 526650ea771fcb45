package crilog

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	pollInterval = 100 * time.Millisecond
	// quietPolls is how many polls without output pass between questions to the runtime.
	quietPolls = 5
	bufferSize = 32 << 10
)

// Rotated returns the name under which the older part of the log at path is kept.
func Rotated(path string) string { return path + ".1" }

// Copy writes the output in the log at path, its rotated part included, to w. A log that does not
// exist is empty. With opts.Follow, it goes on until ended reports that the container has exited.
func Copy(ctx context.Context, w io.Writer, path string, opts provider.LogOptions, ended func() bool) error {
	r := &reader{path: path, buffer: make([]byte, bufferSize)}
	defer r.close()
	if err := r.openNewFiles(); err != nil {
		return err
	}
	d := &decoder{since: opts.Since, timestamps: opts.Timestamps}
	if opts.Tail != nil {
		counter := &decoder{skip: math.MaxInt}
		if _, err := r.copy(ctx, io.Discard, counter); err != nil {
			return err
		}
		d.skip = counter.lines - *opts.Tail
		for _, f := range r.files {
			f.offset = 0
		}
	}
	if _, err := r.copy(ctx, w, d); err != nil || !opts.Follow {
		return err
	}
	return r.follow(ctx, w, d, ended)
}

// reader holds the files of one log open, oldest first, so that rotation cannot take them away.
type reader struct {
	path        string
	files       []*logFile
	buffer, out []byte
}

type logFile struct {
	*os.File
	identity fs.FileInfo
	// offset is how much has been read, and size how much there was at the last look. Stopping
	// there keeps a container that logs without pause from holding a reader for ever.
	offset, size int64
}

func (r *reader) follow(ctx context.Context, w io.Writer, d *decoder, ended func() bool) error {
	// The runtime writes in the background, so each end, of a file or of the container, is
	// followed by one more pause and one more read.
	last, quiet := ended(), 0
	for sleep.For(ctx, pollInterval) {
		finished := max(len(r.files)-1, 0)
		if err := r.openNewFiles(); err != nil {
			return err
		}
		progress, err := r.copy(ctx, w, d)
		if err != nil || last {
			return err
		}
		for _, f := range r.files[:finished] {
			f.Close()
		}
		r.files = r.files[finished:]
		if !progress {
			last = quiet%quietPolls == 0 && ended()
			quiet++
		}
	}
	return ctx.Err()
}

// openNewFiles opens the files that are not open yet, and notes the size of all.
func (r *reader) openNewFiles() error {
	// The newer is opened first: a rotation in between then gives one file twice, not a gap.
	known := len(r.files)
	for _, name := range []string{r.path, Rotated(r.path)} {
		file, err := os.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		identity, err := file.Stat()
		if err != nil {
			return errors.Join(err, file.Close())
		}
		at := slices.IndexFunc(r.files, func(f *logFile) bool { return os.SameFile(f.identity, identity) })
		if at < 0 {
			r.files = slices.Insert(r.files, known, &logFile{File: file, identity: identity})
			continue
		}
		// Whatever is older than a known file has been read.
		file.Close()
		break
	}
	for _, f := range r.files {
		info, err := f.Stat()
		if err != nil {
			return err
		}
		f.size = info.Size()
	}
	return nil
}

func (r *reader) copy(ctx context.Context, w io.Writer, d *decoder) (progress bool, err error) {
	for _, f := range r.files {
		for f.offset < f.size {
			if err := ctx.Err(); err != nil {
				return progress, err
			}
			n, err := f.ReadAt(r.buffer[:min(f.size-f.offset, bufferSize)], f.offset)
			if err != nil {
				return progress, err
			}
			f.offset += int64(n)
			progress = true
			r.out = d.decode(r.out[:0], r.buffer[:n])
			if len(r.out) == 0 {
				continue
			}
			if _, err := w.Write(r.out); err != nil {
				return progress, err
			}
		}
	}
	return progress, nil
}

func (r *reader) close() {
	for _, f := range r.files {
		f.Close()
	}
}
