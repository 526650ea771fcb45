package client

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxLogLine is the length in bytes at which a log line is cut.
const MaxLogLine = 64 << 10

// ErrLogGone says that the node no longer has the container's log.
var ErrLogGone = errors.New("the node no longer has this container's log")

// LogOptions choose what Logs reads.
type LogOptions struct {
	Container string
	// Previous reads the run before the current one.
	Previous bool
	// Follow keeps reading until this run of the container ends.
	Follow bool
	// Tail is the number of last lines to start from; 0 is all of them.
	Tail int64
	// Since skips older lines.
	Since time.Time
}

// LogLine is one line of a log, unescaped and without its line ending.
type LogLine struct {
	// Time is zero where the node gives no timestamps.
	Time time.Time
	Text string
}

// Logs calls emit for each line of one run of a container. When following, it
// resumes after a broken connection without repeating lines. A container that
// has not started is a BadRequest error: wait for it first.
func (c *Client) Logs(ctx context.Context, pod Ref, opts LogOptions, emit func(LogLine) error) error {
	reader := logReader{client: c, pod: pod, opts: opts, emit: emit}
	var pause backoff
	for failures := 0; ; failures++ {
		before := reader.lines
		err := reader.read(ctx)
		if reader.lines > before {
			failures = 0
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case reader.emitFailed || !c.Reached():
			return err
		// A 5xx here mostly means an unreachable kubelet, which is worth one more try only.
		case connectionLost(err) || apierrors.IsTooManyRequests(err) || (serverFault(err) && failures == 0):
			if failures > 20 || !pause.wait(ctx) {
				return err
			}
		default:
			return err
		}
	}
}

// logReader remembers its position, to continue from it on a new connection.
type logReader struct {
	client *Client
	pod    Ref
	opts   LogOptions
	emit   func(LogLine) error

	lines      int
	last       time.Time
	atLast     int
	emitFailed bool
}

func (r *logReader) request() *corev1.PodLogOptions {
	request := &corev1.PodLogOptions{Container: r.opts.Container, Previous: r.opts.Previous, Follow: r.opts.Follow, Timestamps: true}
	if !r.last.IsZero() {
		request.SinceTime = &metav1.Time{Time: r.last}
		return request
	}
	if r.opts.Tail > 0 {
		request.TailLines = &r.opts.Tail
	}
	if !r.opts.Since.IsZero() {
		request.SinceTime = &metav1.Time{Time: r.opts.Since}
	}
	return request
}

func (r *logReader) read(ctx context.Context) error {
	body, err := r.client.Kube.CoreV1().Pods(r.pod.Namespace).GetLogs(r.pod.Name, r.request()).Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()

	// sinceTime has whole seconds, so a resumed stream repeats some lines.
	resumeAt, repeats := r.last, r.atLast
	lines := bufio.NewReaderSize(body, MaxLogLine)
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
	stamp, text, _ := strings.Cut(raw, " ")
	at, err := time.Parse(time.RFC3339Nano, stamp)
	if err != nil {
		return LogLine{Text: raw}
	}
	return LogLine{Time: at, Text: text}
}
