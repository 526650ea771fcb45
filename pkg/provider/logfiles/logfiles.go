// Package logfiles serves a container's log from remote files that can be measured and read by range.
package logfiles

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Reads are bounded, so that memory does not grow with the log.
const (
	copyChunk = 1 << 20
	tailChunk = 64 << 10
)

// File is a file that only grows.
type File struct {
	// Key differs between files, those of an earlier run included.
	Key string
	// Stream is the same for the files that rotation makes of one output.
	Stream string
	Size   int64
	// Read returns the bytes from start up to, but not including, end.
	Read func(ctx context.Context, start, end int64) ([]byte, error)
}

// Look returns the files in the order in which to print them, and whether they are complete.
type Look func(ctx context.Context) (files []File, ended bool, err error)

// Copy writes the log to w. To follow it, it looks again at each interval.
func Copy(ctx context.Context, look Look, interval time.Duration, opts provider.LogOptions, w io.Writer) error {
	c := copier{w: w, offsets: map[string]int64{}}
	for first := true; ; first = false {
		files, ended, err := look(ctx)
		if err == nil && first && opts.Tail != nil {
			err = c.skipToTail(ctx, files, *opts.Tail)
		}
		if err == nil {
			err = c.copyNew(ctx, files)
		}
		if err != nil || ended || !opts.Follow {
			return err
		}
		if !sleep.For(ctx, interval) {
			return ctx.Err()
		}
	}
}

type copier struct {
	w       io.Writer
	offsets map[string]int64
	// midLine is the stream whose line is still unfinished in the output, if any.
	midLine string
}

func (c *copier) copyNew(ctx context.Context, files []File) error {
	for _, f := range files {
		for start := c.offsets[f.Key]; start < f.Size; start = c.offsets[f.Key] {
			data, err := f.Read(ctx, start, min(start+copyChunk, f.Size))
			if err != nil {
				return err
			}
			if len(data) == 0 {
				return io.ErrUnexpectedEOF
			}
			c.offsets[f.Key] += int64(len(data))
			if err := c.write(f.Stream, data); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *copier) write(stream string, data []byte) error {
	if c.midLine != "" && c.midLine != stream {
		data = append([]byte{'\n'}, data...)
	}
	c.midLine = stream
	if data[len(data)-1] == '\n' {
		c.midLine = ""
	}
	_, err := c.w.Write(data)
	return err
}

// skipToTail reads backwards until it has passed that many lines, and marks all before as written.
func (c *copier) skipToTail(ctx context.Context, files []File, lines int) error {
	for _, f := range files {
		c.offsets[f.Key] = f.Size
	}
	stream := ""
	for _, f := range slices.Backward(files) {
		for end := f.Size; end > 0; end = c.offsets[f.Key] {
			start := max(end-tailChunk, 0)
			data, err := f.Read(ctx, start, end)
			if err != nil {
				return err
			}
			for i, b := range slices.Backward(data) {
				// A stream's last byte ends a line, newline or not.
				if b == '\n' || stream != f.Stream {
					if lines <= 0 {
						c.offsets[f.Key] = start + int64(i) + 1
						return nil
					}
					lines, stream = lines-1, f.Stream
				}
			}
			c.offsets[f.Key] = start
		}
	}
	return nil
}
