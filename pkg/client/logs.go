package client

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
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
	// OnlyNew skips all that has been written so far, as kubectl's --tail 0 does.
	OnlyNew bool
	// Since skips older lines.
	Since time.Time
	// Watched, if set, returns the pod as a watch last showed it, or nil once it is gone. Following
	// then needs no permission to get pods.
	Watched func() *corev1.Pod
}

// LogLine is one line of a log, unescaped and without its line ending.
type LogLine struct {
	// Time is zero where the node gives no timestamps.
	Time time.Time
	Text string
}

// Logs calls emit for each line of one run of a container. When following, it
// resumes after a broken or cut connection without repeating lines. A container
// that has not started is a BadRequest error: wait for it first.
func (c *Client) Logs(ctx context.Context, pod Ref, opts LogOptions, emit func(LogLine) error) error {
	const maxFailures = 20
	reader := logReader{client: c, pod: pod, opts: opts, emit: emit}
	following := opts.Follow && !opts.Previous
	var run containerRun
	if following {
		run = c.currentRun(ctx, pod, opts)
	}
	pause, failures := newBackoff(), 0
	for {
		before, began := reader.progress(), time.Now()
		err := reader.read(ctx)
		if reader.progress() > before {
			failures = 0
		}
		if time.Since(began) > time.Second {
			pause = newBackoff()
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case reader.emitFailed || !c.Reached():
			return err
		// A proxy that cuts an idle stream can end it just as the container's exit does.
		case err == nil && run.known && c.currentRun(ctx, pod, opts).continues(run):
		// A 5xx here mostly means an unreachable kubelet, which is worth one more try only.
		case connectionLost(err) || apierrors.IsTooManyRequests(err) || (serverFault(err) && failures == 0):
			failures++
		default:
			return err
		}
		if failures > maxFailures {
			return err
		}
		if !pause.sleep(ctx) {
			return ctx.Err()
		}
	}
}

// LogText returns the end of a log, at most limit bytes, with the node's timestamps. After an error
// it holds what was read until then.
func (c *Client) LogText(ctx context.Context, pod Ref, opts LogOptions, limit int) (string, error) {
	tail := text.Tail{Limit: limit}
	err := c.Logs(ctx, pod, opts, func(line LogLine) error {
		if !line.Time.IsZero() {
			line.Text = line.Time.Format(time.RFC3339Nano) + " " + line.Text
		}
		_, err := io.WriteString(&tail, line.Text+"\n")
		return err
	})
	return tail.String(), err
}

// containerRun is what a pod's status says of a container's latest run.
type containerRun struct {
	known, ended bool
	pod          Ref
	restarts     int32
}

func (r containerRun) continues(earlier containerRun) bool { return r == earlier && !r.ended }

// currentRun is unknown if the pod cannot be read. An empty name is the only container.
func (c *Client) currentRun(ctx context.Context, ref Ref, opts LogOptions) containerRun {
	var pod *corev1.Pod
	if opts.Watched != nil {
		pod = opts.Watched()
	} else {
		pod, _ = Get(ctx, c, Pods, ref.Namespace, ref.Name)
	}
	if pod == nil {
		return containerRun{}
	}
	run := containerRun{known: true, pod: RefOf(pod), ended: pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed}
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses, pod.Status.EphemeralContainerStatuses) {
		if status.Name == opts.Container || opts.Container == "" {
			backingOff := status.State.Waiting != nil && status.LastTerminationState.Terminated != nil
			run.restarts, run.ended = status.RestartCount, run.ended || backingOff || status.State.Terminated != nil
			break
		}
	}
	return run
}
