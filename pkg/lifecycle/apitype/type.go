// Package apitype reads objects of any type that a cluster serves. It knows the common types, and
// uses discovery only for the others, so that a broken aggregated API does not affect them.
package apitype

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// Type is one kind of object, and the way to read it.
type Type struct {
	Kind          schema.GroupKind
	Resource      schema.GroupVersionResource
	ClusterScoped bool
	// Short is kubectl's short name, if the type is a common one and has one.
	Short string

	reader
}

// reader hides the Go type that objects are sent as. They come out as [evidence.Typed] gives them.
type reader interface {
	Get(ctx context.Context, c *client.Client, namespace, name string) (evidence.Object, error)
	Each(ctx context.Context, c *client.Client, query client.Query, visit func(evidence.Object) error) error
	// Track returns the function that says why an optional stream cannot be read.
	Track(w *client.Watcher, query client.Query, opts TrackOptions) func() error
}

// TrackOptions are those of [client.Track].
type TrackOptions struct {
	Optional bool
	OnChange func(obj evidence.Object, deleted bool)
}

// Key names an object of this type.
func (t Type) Key(namespace, name string) evidence.Key {
	if t.ClusterScoped {
		namespace = ""
	}
	return evidence.Key{Kind: t.Kind, Namespace: namespace, Name: name}
}

type readerOf[T any] struct{ kind client.Kind[T] }

func typeOf[T any](kind client.Kind[T], name, short string) Type {
	return Type{
		Kind: schema.GroupKind{Group: kind.Resource.Group, Kind: name}, Resource: kind.Resource,
		ClusterScoped: kind.ClusterScoped, Short: short, reader: readerOf[T]{kind},
	}
}

// object drops what is large and explains nothing.
func (readerOf[T]) object(read *T) (evidence.Object, error) {
	if secret, ok := any(read).(*metav1.PartialObjectMetadata); ok {
		// kubectl apply keeps a copy of the values in an annotation.
		secret.Annotations, secret.ManagedFields = nil, nil
		return &corev1.Secret{ObjectMeta: secret.ObjectMeta}, nil
	}
	obj, err := evidence.Typed(any(read).(runtime.Object))
	if err != nil {
		return nil, err
	}
	obj.SetManagedFields(nil)
	if node, ok := obj.(*corev1.Node); ok {
		node.Status.Images = nil
	}
	return obj, nil
}

func (r readerOf[T]) Get(ctx context.Context, c *client.Client, namespace, name string) (evidence.Object, error) {
	read, err := client.Get(ctx, c, r.kind, namespace, name)
	if err != nil {
		return nil, err
	}
	return r.object(read)
}

func (r readerOf[T]) Each(
	ctx context.Context, c *client.Client, query client.Query, visit func(evidence.Object) error,
) error {
	return client.Each(ctx, c, r.kind, query, func(read *T) error {
		obj, err := r.object(read)
		if err != nil {
			return err
		}
		return visit(obj)
	})
}

func (r readerOf[T]) Track(w *client.Watcher, query client.Query, opts TrackOptions) func() error {
	onChange := func(change client.Change[T]) {
		obj, err := r.object(change.New)
		if err != nil {
			obj = any(change.New).(evidence.Object) // still an object, which the rules for any kind can read
		}
		opts.OnChange(obj, change.Deleted)
	}
	return client.Track(w, r.kind, query, client.TrackOptions[T]{Optional: opts.Optional, OnChange: onChange}).Err
}

// Target is an object that a user named, which need not exist.
type Target struct {
	Type            Type
	Namespace, Name string
}

// Key names the object.
func (t Target) Key() evidence.Key { return t.Type.Key(t.Namespace, t.Name) }

// GetAll reads the targets, several at once. For each it returns the object or the error.
func GetAll(ctx context.Context, c *client.Client, targets []Target) ([]evidence.Object, []error) {
	const atOnce = 8
	objects, errs := make([]evidence.Object, len(targets)), make([]error, len(targets))
	var reads errgroup.Group
	reads.SetLimit(atOnce)
	for i, t := range targets {
		reads.Go(func() error {
			objects[i], errs[i] = t.Type.Get(ctx, c, t.Namespace, t.Name)
			return nil
		})
	}
	_ = reads.Wait() // the errors are in errs
	return objects, errs
}
