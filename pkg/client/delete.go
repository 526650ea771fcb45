package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrChanged says that an object was kept, because it is no longer the one
// that the caller decided to delete: it was recreated, or its version moved.
var ErrChanged = errors.New("changed since it was read")

// DeleteOptions tune Delete.
type DeleteOptions struct {
	DryRun DryRun
	// ResourceVersion keeps the object if it has changed at all. Set it when
	// the decision to delete depended on the object's state.
	ResourceVersion string
	// Propagation defaults to background for every kind.
	Propagation        metav1.DeletionPropagation
	GracePeriodSeconds *int64
}

// Delete asks for the deletion of exactly the object that ref names, whose UID
// is required. An object that is already gone is no error.
func Delete[T any](ctx context.Context, c *Client, kind Kind[T], ref Ref, opts DeleteOptions) error {
	if ref.UID == "" {
		return fmt.Errorf("refusing to delete %s %s without its UID", kind.Resource.Resource, ref)
	}
	if opts.DryRun == DryRunClient {
		return nil
	}
	request := metav1.DeleteOptions{
		DryRun:             opts.DryRun.Options(),
		Preconditions:      &metav1.Preconditions{UID: &ref.UID},
		PropagationPolicy:  new(cmp.Or(opts.Propagation, metav1.DeletePropagationBackground)),
		GracePeriodSeconds: opts.GracePeriodSeconds,
	}
	if opts.ResourceVersion != "" {
		request.Preconditions.ResourceVersion = &opts.ResourceVersion
	}
	// The metadata client spares the server from sending the whole object back.
	api := c.metadata.Resource(kind.Resource).Namespace(kind.namespace(ref.Namespace))
	attempts := 0
	err := kind.explain(c.Retry(ctx, func() error {
		attempts++
		return api.Delete(ctx, ref.Name, request)
	}))
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case !apierrors.IsConflict(err):
		return err
	}
	if attempts > 1 {
		// The version may have been moved by our own first attempt.
		now, err := api.Get(ctx, ref.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && now.UID == ref.UID && now.DeletionTimestamp != nil {
			return nil
		}
	}
	return fmt.Errorf("%s %s %w", kind.Resource.Resource, ref, ErrChanged)
}

// BulkOptions tune Bulk.
type BulkOptions[T any] struct {
	// Workers is how many items are in flight at once; the default is 16.
	Workers int
	// Done is told each outcome as it arrives, never concurrently.
	Done func(item T, err error)
}

// Bulk runs work, such as a Delete, on every item, and returns the outcomes in
// the items' order. One failure does not stop the rest. Items that were not
// begun when ctx ended have its error.
func Bulk[T any](ctx context.Context, items []T, opts BulkOptions[T], work func(T) error) []error {
	var (
		group    errgroup.Group
		reporter sync.Mutex
	)
	outcomes := make([]error, len(items))
	group.SetLimit(cmp.Or(opts.Workers, 16))
	for i, item := range items {
		group.Go(func() error {
			outcomes[i] = ctx.Err()
			if outcomes[i] != nil {
				return nil
			}
			outcomes[i] = work(item)
			if opts.Done != nil {
				reporter.Lock()
				defer reporter.Unlock()
				opts.Done(item, outcomes[i])
			}
			return nil
		})
	}
	_ = group.Wait()
	return outcomes
}
