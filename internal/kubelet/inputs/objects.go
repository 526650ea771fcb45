package inputs

import (
	"cmp"
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

const (
	// shareFor is how long a read is kept for other pods that name the object.
	shareFor    = time.Second
	readTimeout = 30 * time.Second
)

// objects reads single objects by name. Nothing is listed or watched, so the
// node sees only the Secrets and ConfigMaps that its pods name.
type objects[T any] struct {
	client *client.Client
	kind   client.Kind[T]

	mu    sync.Mutex
	reads map[types.NamespacedName]*read[T]
}

type read[T any] struct {
	began  time.Time
	done   chan struct{}
	object *T
	err    error
}

func newObjects[T any](c *client.Client, kind client.Kind[T]) *objects[T] {
	return &objects[T]{client: c, kind: kind, reads: map[types.NamespacedName]*read[T]{}}
}

// get returns the object as it was at notBefore or later, so that a pod never
// starts with content older than itself.
func (o *objects[T]) get(ctx context.Context, namespace, name string, notBefore time.Time) (*T, error) {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	o.mu.Lock()
	r := o.reads[key]
	if r == nil || r.began.Before(notBefore) {
		r = &read[T]{began: time.Now(), done: make(chan struct{})}
		o.reads[key] = r
		go o.fetch(context.WithoutCancel(ctx), key, r)
	}
	o.mu.Unlock()
	select {
	case <-r.done:
		return r.object, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (o *objects[T]) fetch(ctx context.Context, key types.NamespacedName, r *read[T]) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	r.object, r.err = onceAuthorized(ctx, func() (*T, error) {
		return client.Get(ctx, o.client, o.kind, key.Namespace, key.Name)
	})
	close(r.done)
	time.AfterFunc(shareFor, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.reads[key] == r {
			delete(o.reads, key)
		}
	})
}

// onceAuthorized repeats a forbidden request for a few seconds: the Node authorizer may learn of a pod after its node does.
func onceAuthorized[T any](ctx context.Context, request func() (T, error)) (result T, err error) {
	backoff := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Steps: 9}
	ended := wait.ExponentialBackoffWithContext(ctx, backoff, func(context.Context) (bool, error) {
		result, err = request()
		return !apierrors.IsForbidden(err), nil
	})
	return result, cmp.Or(err, ended)
}
