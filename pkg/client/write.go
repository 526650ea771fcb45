package client

import (
	"context"
	"crypto/rand"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// FieldManager is the name under which the plugins own the fields they write.
const FieldManager = "kubectl-trio"

// requestIDAnnotation lets Create recognise its own object after a lost reply.
const requestIDAnnotation = "kubectl-trio.io/request-id"

// DryRun says how far a change goes.
type DryRun string

// The values of --dry-run. The zero value makes the change.
const (
	DryRunNone   DryRun = ""
	DryRunClient DryRun = "client"
	DryRunServer DryRun = "server"
)

// Options is the dryRun field of a write. It is set for DryRunClient too, so
// that a request sent by mistake still changes nothing.
func (d DryRun) Options() []string {
	if d == DryRunNone {
		return nil
	}
	return []string{metav1.DryRunAll}
}

// CreateOptions tune Create.
type CreateOptions struct {
	DryRun DryRun
	// FreshName promises that nobody else could have chosen the object's name,
	// so it needs no annotation to be recognised after a lost reply.
	FreshName bool
	// AllowUnknownFields lets the server drop fields it does not know.
	AllowUnknownFields bool
}

// Create makes obj exactly once: after a lost reply it finds the object that it
// made instead of making a second or blaming a namesake. To that end it
// resolves generateName itself.
func Create[T any](ctx context.Context, c *Client, kind Kind[T], obj *unstructured.Unstructured, opts CreateOptions) (*T, error) {
	obj = obj.DeepCopy()
	if obj.GetName() == "" && obj.GetGenerateName() != "" {
		obj.SetName(GenerateName(obj.GetGenerateName()))
	}
	if opts.DryRun == DryRunClient {
		return decode[T](obj)
	}
	requestID := rand.Text()
	if !opts.FreshName && opts.DryRun == DryRunNone {
		if obj.GetAnnotations() == nil {
			unstructured.RemoveNestedField(obj.Object, "metadata", "annotations")
		}
		if err := unstructured.SetNestedField(obj.Object, requestID, "metadata", "annotations", requestIDAnnotation); err != nil {
			return nil, err
		}
	}
	create := metav1.CreateOptions{DryRun: opts.DryRun.Options(), FieldManager: FieldManager, FieldValidation: metav1.FieldValidationStrict}
	if opts.AllowUnknownFields {
		create.FieldValidation = metav1.FieldValidationIgnore
	}

	api := kind.writer(c, obj.GetNamespace())
	var (
		created *unstructured.Unstructured
		unsure  bool
	)
	err := c.Retry(ctx, func() (err error) {
		created, err = api.Create(ctx, obj, create)
		// client-go repeats a request by itself after Retry-After, so even a
		// first AlreadyExists may be about our own object.
		if apierrors.IsAlreadyExists(err) && opts.DryRun == DryRunNone {
			existing, getErr := api.Get(ctx, obj.GetName(), metav1.GetOptions{})
			if IsTransient(getErr) {
				return getErr
			}
			if getErr == nil && ((opts.FreshName && unsure) || existing.GetAnnotations()[requestIDAnnotation] == requestID) {
				created, err = existing, nil
			}
		}
		unsure = unsure || IsTransient(err)
		return err
	})
	if err != nil {
		if connectionLost(err) && c.Reached() && opts.DryRun == DryRunNone {
			err = fmt.Errorf("%s %s may or may not have been created: %w", obj.GetKind(), RefOf(obj), err)
		}
		return nil, kind.explain(err)
	}
	return decode[T](created)
}

// PatchOptions tune Patch.
type PatchOptions struct {
	DryRun DryRun
	// Subresource is, for example, "status".
	Subresource string
}

// Patch sends one patch and does not repeat it. Guard the patch with the
// object's UID or resourceVersion, and put the read, the decision and the
// patch together inside Retry, so that a lost reply is noticed.
func Patch[T any](ctx context.Context, c *Client, kind Kind[T], ref Ref, patchType types.PatchType, patch []byte, opts PatchOptions) (*T, error) {
	var subresources []string
	if opts.Subresource != "" {
		subresources = append(subresources, opts.Subresource)
	}
	patched, err := kind.writer(c, ref.Namespace).Patch(ctx, ref.Name, patchType, patch,
		metav1.PatchOptions{DryRun: opts.DryRun.Options(), FieldManager: FieldManager}, subresources...)
	if err != nil {
		return nil, kind.explain(err)
	}
	return decode[T](patched)
}

func (k Kind[T]) writer(c *Client, namespace string) dynamic.ResourceInterface {
	return c.Dynamic.Resource(k.Resource).Namespace(k.namespace(namespace))
}
