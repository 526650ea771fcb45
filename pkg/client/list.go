package client

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
)

// Query selects objects. An empty Namespace means all namespaces.
type Query struct {
	Namespace string
	// Name narrows the query to one object, which need not exist.
	Name          string
	LabelSelector string
	FieldSelector string
}

func (q Query) options() metav1.ListOptions {
	opts := metav1.ListOptions{LabelSelector: q.LabelSelector, FieldSelector: q.FieldSelector}
	if q.Name != "" {
		if opts.FieldSelector != "" {
			opts.FieldSelector += ","
		}
		opts.FieldSelector += fields.OneTermEqualSelector("metadata.name", q.Name).String()
	}
	return opts
}

// Get reads one object.
func Get[T any](ctx context.Context, c *Client, kind Kind[T], namespace, name string) (*T, error) {
	api, err := kind.endpoint(c, namespace)
	if err != nil {
		return nil, err
	}
	var obj runtime.Object
	err = c.Retry(ctx, func() (err error) {
		obj, err = api.get(ctx, name)
		return err
	})
	if err != nil {
		return nil, kind.explain(err)
	}
	return decode[T](obj)
}

// List reads the objects that match, as they were at one moment.
func List[T any](ctx context.Context, c *Client, kind Kind[T], query Query) ([]*T, error) {
	items, _, err := snapshot(ctx, c, kind, query)
	return items, err
}

func snapshot[T any](ctx context.Context, c *Client, kind Kind[T], query Query) (items []*T, version string, err error) {
	version, err = pages(ctx, c, kind, query, func() { items = nil }, decoding(func(obj *T) error {
		items = append(items, obj)
		return nil
	}))
	if err != nil {
		return nil, "", err
	}
	return items, version, nil
}

func decoding[T any](visit func(*T) error) func(Item[T]) error {
	return func(item Item[T]) error {
		obj, err := item.Decode()
		if err != nil {
			return err
		}
		return visit(obj)
	}
}

// Each calls visit once for each object that matches, holding two pages in
// memory at a time. An error from visit ends the list.
func Each[T any](ctx context.Context, c *Client, kind Kind[T], query Query, visit func(*T) error) error {
	return EachItem(ctx, c, kind, query, decoding(visit))
}

// EachItem is Each for a caller that can pass over most objects without decoding them.
func EachItem[T any](ctx context.Context, c *Client, kind Kind[T], query Query, visit func(Item[T]) error) error {
	// A list that starts again repeats objects. Hashes keep the memory for that at eight bytes each.
	var visited, repeated []uint64
	seed := maphash.MakeSeed()
	restart := func() { repeated = slices.Sorted(slices.Values(visited)) }
	_, err := pages(ctx, c, kind, query, restart, func(item Item[T]) error {
		if uid := item.uid(); len(uid) > 0 {
			hash := maphash.Bytes(seed, uid)
			if _, found := slices.BinarySearch(repeated, hash); found {
				return nil
			}
			visited = append(visited, hash)
		}
		return visit(item)
	})
	return err
}

// pages walks a list and returns its resource version. When a continue token
// expires it calls restart and begins again, the last time in a single page.
func pages[T any](ctx context.Context, c *Client, kind Kind[T], query Query, restart func(), visit func(Item[T]) error) (string, error) {
	const pagedAttempts = 2
	api, err := kind.endpoint(c, query.Namespace)
	if err != nil {
		return "", err
	}
	first := query.options()
	first.Limit = max(cmp.Or(c.chunkSize, DefaultChunkSize), 0)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// spare is the buffer of a page that has been visited, so two serve a whole list.
	var spare []byte
	following := func(opts metav1.ListOptions, head pageHead) *pendingPage {
		if head.Continue == "" {
			return nil
		}
		opts.Continue = head.Continue
		if c.chunkSize == 0 {
			opts.Limit = head.nextLimit(opts.Limit)
		}
		next := c.fetch(ctx, api, opts, spare)
		spare = nil
		return next
	}
	for restarts, current := 0, c.fetch(ctx, api, first, nil); ; {
		// The server prepares the next page while this one is sent and decoded.
		head := <-current.head
		next := following(current.opts, head)
		<-current.done
		if expired(current.err) && current.opts.Continue != "" {
			restart()
			restarts++
			if restarts >= pagedAttempts {
				first.Limit = 0
			}
			current = c.fetch(ctx, api, first, nil)
			continue
		}
		if current.err != nil {
			return "", kind.explain(current.err)
		}
		// A page that broke off and was read again may end elsewhere.
		if current.page.Continue != head.Continue {
			next = following(current.opts, current.page.pageHead)
		}
		if err := visitItems(current.page, visit); err != nil || next == nil {
			return current.page.ResourceVersion, err
		}
		current, spare = next, current.page.reply
	}
}

func expired(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
}
