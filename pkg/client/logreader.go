package client

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// logReader remembers its position, to continue from it on a new connection.
type logReader struct {
	client *Client
	pod    Ref
	opts   LogOptions
	emit   func(LogLine) error

	streams    int
	openedAt   time.Time // of the first stream, by the server's clock
	lines      int
	last       time.Time
	atLast     int
	emitFailed bool
}

// progress grows with each line. When following, a stream that opened counts too, however quiet it was.
func (r *logReader) progress() int {
	if r.opts.Follow {
		return r.lines + r.streams
	}
	return r.lines
}

func (r *logReader) request() *corev1.PodLogOptions {
	request := &corev1.PodLogOptions{Container: r.opts.Container, Previous: r.opts.Previous, Follow: r.opts.Follow, Timestamps: true}
	if !r.opts.Since.IsZero() {
		request.SinceTime = &metav1.Time{Time: r.opts.Since}
	}
	switch {
	case !r.last.IsZero():
		request.SinceTime = &metav1.Time{Time: r.last}
	case r.lostPosition(), r.opts.OnlyNew && r.streams == 0:
		request.TailLines = new(int64(0))
	case r.opts.OnlyNew:
		request.SinceTime = &metav1.Time{Time: r.openedAt}
	// If a followed stream has shown nothing, every line is newer than it.
	case r.opts.Tail > 0 && (r.streams == 0 || !r.opts.Follow):
		request.TailLines = &r.opts.Tail
	}
	return request
}

// lostPosition is true for a followed log without timestamps that was not read from its start.
func (r *logReader) lostPosition() bool {
	return r.opts.Follow && r.lines > 0 && r.last.IsZero() && (r.opts.Tail > 0 || r.opts.OnlyNew)
}

func (r *logReader) read(ctx context.Context) error {
	body, err := r.client.Kube.CoreV1().Pods(r.pod.Namespace).GetLogs(r.pod.Name, r.request()).Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	var oldBefore time.Time
	if r.streams == 0 {
		r.openedAt = r.client.Now()
	} else if r.opts.OnlyNew && r.lines == 0 {
		oldBefore = r.openedAt
	}
	r.streams++
	if r.lostPosition() {
		r.atLast = 0
	}

	// sinceTime has whole seconds, so a resumed stream repeats some lines.
	resumeAt, repeats := r.last, r.atLast
	lines := lineReaders.Get().(*bufio.Reader)
	lines.Reset(body)
	defer lineReaders.Put(lines)
	for {
		raw, err := readLine(lines)
		if err != nil && (!errors.Is(err, io.EOF) || raw == "") {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		line := parseLogLine(raw)
		// The kubelet answers 200 with this text for a container that it has removed.
		if r.lines == 0 && line.Time.IsZero() && strings.HasPrefix(raw, "unable to retrieve container logs for ") {
			return ErrLogGone
		}
		if line.Time.Before(oldBefore) {
			continue
		}
		if repeats > 0 && !line.Time.After(resumeAt) {
			if line.Time.Equal(resumeAt) {
				repeats--
			}
			continue
		}
		repeats = 0
		if !line.Time.Equal(r.last) {
			r.last, r.atLast = line.Time, 0
		}
		r.lines++
		r.atLast++
		if err := r.emit(line); err != nil {
			r.emitFailed = true
			return err
		}
	}
}

var lineReaders = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, MaxLogLine) }}

// readLine reads one line, dropping what does not fit the reader's buffer.
func readLine(r *bufio.Reader) (string, error) {
	chunk, err := r.ReadSlice('\n')
	line := strings.TrimRight(string(chunk), "\r\n")
	if errors.Is(err, bufio.ErrBufferFull) {
		line += " [line cut]"
	}
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = r.ReadSlice('\n')
	}
	return line, err
}

func parseLogLine(raw string) LogLine {
	stamp, rest, _ := strings.Cut(raw, " ")
	at, err := time.Parse(time.RFC3339Nano, stamp)
	if err != nil {
		return LogLine{Text: raw}
	}
	return LogLine{Time: at, Text: rest}
}
