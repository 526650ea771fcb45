package client

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Watcher keeps Stores up to date and waits for a condition over them:
//
//	w := client.NewWatcher(ctx, c)
//	defer w.Stop()
//	pods := client.Track(w, client.Pods, query, client.TrackOptions[corev1.Pod]{})
//	err := w.Until(ctx, func() (bool, error) { return len(pods.Items()) == 0, nil })
//
// Stores change only inside Until, on the caller's goroutine, so conditions
// and OnChange hooks need no locks. Each Store has its own stream, and one may
// lag another: confirm with Get before concluding from an absence.
type Watcher struct {
	client  *Client
	ctx     context.Context
	stop    context.CancelFunc
	streams sync.WaitGroup
	updates chan func() error
	wake    chan struct{}
	stores  []*streamState
}

// streamState is what the Watcher knows of a Store of any type.
type streamState struct {
	synced bool
	// outage is why the stream is down, while it is being retried.
	outage error
}

// NewWatcher returns a Watcher whose streams end with ctx or Stop.
func NewWatcher(ctx context.Context, c *Client) *Watcher {
	ctx, stop := context.WithCancel(ctx)
	return &Watcher{client: c, ctx: ctx, stop: stop, updates: make(chan func() error, 1024), wake: make(chan struct{}, 1)}
}

// Stop ends the streams. The Stores keep what they last held.
func (w *Watcher) Stop() {
	w.stop()
	w.streams.Wait()
}

// Wake makes Until check its condition again. Any goroutine may call it.
func (w *Watcher) Wake() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Until returns when condition is true or fails, when a stream fails for good,
// or when ctx ends; then the error wraps ctx.Err(). It can be called again.
//
// The condition runs once every Store has been listed, after each burst of
// changes, and every second, for conditions that read the clock. It does not
// run while a stream is down, since stale objects would mislead it. To see every
// intermediate state, use TrackOptions.OnChange.
func (w *Watcher) Until(ctx context.Context, condition func() (done bool, err error)) error {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		for range len(w.updates) {
			if err := (<-w.updates)(); err != nil {
				return err
			}
		}
		if w.current() {
			if done, err := condition(); done || err != nil {
				return err
			}
		}
		select {
		case update := <-w.updates:
			if err := update(); err != nil {
				return err
			}
		case <-w.wake:
		case <-tick.C:
		case <-ctx.Done():
			return w.ended(ctx)
		case <-w.ctx.Done():
			return w.ended(w.ctx)
		}
	}
}

func (w *Watcher) current() bool {
	for _, store := range w.stores {
		if !store.synced || store.outage != nil {
			return false
		}
	}
	return true
}

func (w *Watcher) ended(ctx context.Context) error {
	for _, store := range w.stores {
		if store.outage != nil {
			return fmt.Errorf("%w while the API server was failing (%s)", ctx.Err(), store.outage.Error())
		}
	}
	return ctx.Err()
}

// send hands a change to Until.
func (w *Watcher) send(update func() error) {
	select {
	case w.updates <- update:
	case <-w.ctx.Done():
	}
}
