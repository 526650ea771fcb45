package worker

import (
	"context"
	"time"
)

const (
	// callTimeout bounds a provider call that does not wait for a container.
	callTimeout = 2 * time.Minute

	firstRetry   = 500 * time.Millisecond
	longestRetry = 10 * time.Second
	firstBackoff = 10 * time.Second
)

// task is a blocking step of which one runs at a time.
type task struct {
	// cancel is set while the step runs.
	cancel    context.CancelFunc
	notBefore time.Time
	failures  int
}

func (t *task) busy() bool { return t.cancel != nil }

func (t *task) interrupt() {
	if t.busy() {
		t.cancel()
	}
}

// failed holds the next try back, for longer each time.
func (t *task) failed(now time.Time) {
	t.notBefore = now.Add(doubled(firstRetry, t.failures, longestRetry))
	t.failures++
}

// start runs step in the background, unless t is busy or held back, and then
// done on the Worker's goroutine. It reports whether it started.
func (w *Worker) start(t *task, step func(context.Context) error, done func(error)) bool {
	if t.busy() || !w.due(t.notBefore) {
		return false
	}
	ctx, cancel := context.WithCancel(w.ctx)
	t.cancel = cancel
	w.tasks.Go(func() {
		defer cancel()
		err := step(ctx)
		w.post(func() {
			t.cancel = nil
			if err != nil {
				t.failed(w.now)
			} else {
				t.failures = 0
			}
			done(err)
		})
	})
	return true
}

// startCall is start for a step that is one provider call.
func (w *Worker) startCall(t *task, step func(context.Context) error, done func(error)) bool {
	return w.start(t, func(ctx context.Context) error { return call(ctx, step) }, done)
}

// call runs one provider call within callTimeout.
func call(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return do(ctx)
}

// doubled returns first doubled n times, up to limit.
func doubled(first time.Duration, n int, limit time.Duration) time.Duration {
	for ; n > 0 && first < limit; n-- {
		first *= 2
	}
	return min(first, limit)
}
