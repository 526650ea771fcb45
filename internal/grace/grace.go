// Package grace lets clean-up and explanations go on for a while after a context has ended.
package grace

import (
	"context"
	"time"
)

// Period returns a context that ends limit after ctx does, or limit from now if ctx has ended.
func Period(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if ctx.Err() != nil {
		return context.WithTimeout(context.WithoutCancel(ctx), limit)
	}
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(limit, cancel) })
	return lasting, func() {
		stop()
		cancel()
	}
}
