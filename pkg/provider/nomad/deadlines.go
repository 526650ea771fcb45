package nomad

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// deadlines holds one action per job, to be taken when its grace period ends.
// They are lost in a crash, after which the node asks for the stop again.
type deadlines struct {
	mu      sync.Mutex
	pending map[string]*deadline
}

type deadline struct {
	at     time.Time
	cancel context.CancelFunc
}

func newDeadlines() *deadlines { return &deadlines{pending: map[string]*deadline{}} }

// set keeps an earlier deadline. The action is repeated until it succeeds or is dropped.
func (d *deadlines) set(job string, after time.Duration, action func(context.Context) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	at := time.Now().Add(after)
	if old := d.pending[job]; old != nil {
		if old.at.Before(at) {
			return
		}
		old.cancel()
	}
	ctx, cancel := context.WithCancel(context.Background())
	timer := time.AfterFunc(after, func() {
		_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
			ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
			defer cancel()
			return action(ctx) == nil, nil
		})
	})
	d.pending[job] = &deadline{at: at, cancel: func() {
		timer.Stop()
		cancel()
	}}
}

func (d *deadlines) has(job string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.pending[job] != nil
}

func (d *deadlines) drop(job string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if old := d.pending[job]; old != nil {
		old.cancel()
		delete(d.pending, job)
	}
}

func (d *deadlines) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, old := range d.pending {
		old.cancel()
	}
	clear(d.pending)
}
