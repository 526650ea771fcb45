// Package wakeup lets any goroutine prompt a loop, without blocking.
package wakeup

import (
	"context"
	"time"
)

// Signal is a wake-up that is remembered once.
type Signal chan struct{}

// New returns a Signal that has not been raised.
func New() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns at the signal or after d, and reports whether ctx still runs.
func (s Signal) Wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-s:
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
