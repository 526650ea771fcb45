package khjob

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

// SupportOptions tune Support.
type SupportOptions struct {
	// Apply creates or updates the objects. Without it they must exist.
	Apply  bool
	DryRun client.DryRun
	// Done is told what became of each object, as "serviceaccount/dns" and "exists".
	Done func(name, state string)
}

// Support sees to the objects that lie beside checks in their files, such as their RBAC. One that
// names no namespace and needs one gets the namespace given.
func (k *Cluster) Support(ctx context.Context, manifests []client.Manifest, namespace string, opts SupportOptions) error {
	objects, err := k.resolve(ctx, manifests, namespace, opts)
	if err != nil {
		return err
	}
	var absent []string
	for _, object := range objects {
		state, err := k.ensure(ctx, object, opts)
		switch {
		case apierrors.IsNotFound(err) && !opts.Apply:
			absent = append(absent, object.name())
		case err != nil:
			return fmt.Errorf("%s: %w", object.Source, err)
		default:
			opts.Done(object.name(), state)
		}
	}
	if len(absent) > 0 {
		return fmt.Errorf("the cluster lacks what the files hold beside the checks: %s; apply that first, or add --apply-support",
			strings.Join(absent, ", "))
	}
	return nil
}

type supportObject struct {
	client.Manifest
	kind client.Kind[metav1.PartialObjectMetadata]
}

func (o supportObject) name() string {
	name := strings.ToLower(o.Object.GetKind()) + "/" + o.Object.GetName()
	if namespace := o.Object.GetNamespace(); namespace != "" {
		name += " in " + namespace
	}
	return name
}

// resolve finds every object's resource before anything is applied. Namespaces come first.
func (k *Cluster) resolve(
	ctx context.Context, manifests []client.Manifest, namespace string, opts SupportOptions,
) ([]supportObject, error) {
	served := map[schema.GroupVersion][]metav1.APIResource{}
	var objects []supportObject
	for _, manifest := range manifests {
		object := supportObject{Manifest: client.Manifest{Source: manifest.Source, Object: manifest.Object.DeepCopy()}}
		kind := object.Object.GroupVersionKind()
		version := kind.GroupVersion()
		if served[version] == nil {
			var err error
			if served[version], err = k.resources(ctx, version); err != nil {
				return nil, err
			}
		}
		at := slices.IndexFunc(served[version], func(r metav1.APIResource) bool {
			return r.Kind == kind.Kind && !strings.Contains(r.Name, "/")
		})
		switch {
		case at < 0 && kind.Kind == "PodSecurityPolicy":
			opts.Done(object.name(), "is skipped, since Kubernetes no longer has that kind")
			continue
		case at < 0:
			return nil, fmt.Errorf("%s: %s (%s) is not a check, nor a kind that the cluster serves", manifest.Source, kind.Kind, version)
		case object.Object.GetName() == "":
			return nil, fmt.Errorf("%s: the %s has no name", manifest.Source, kind.Kind)
		}
		found := served[version][at]
		object.kind.Resource, object.kind.ClusterScoped = version.WithResource(found.Name), !found.Namespaced
		if found.Namespaced {
			object.Object.SetNamespace(cmp.Or(object.Object.GetNamespace(), namespace))
		} else {
			object.Object.SetNamespace("")
		}
		if object.kind.Resource == client.Namespaces.Resource {
			objects = slices.Insert(objects, 0, object)
		} else {
			objects = append(objects, object)
		}
	}
	return objects, nil
}

func (k *Cluster) ensure(ctx context.Context, object supportObject, opts SupportOptions) (state string, err error) {
	ref := client.RefOf(object.Object)
	if !opts.Apply {
		if _, err = client.Get(ctx, k.client, object.kind, ref.Namespace, ref.Name); apierrors.IsForbidden(err) {
			return "is taken to exist, since reading it is forbidden", nil
		}
		return "exists", err
	}
	if opts.DryRun == client.DryRunClient {
		return "applied", nil
	}
	// Without force, so that a value which Helm or someone else has set differently is not overwritten.
	options := metav1.PatchOptions{
		FieldManager: client.FieldManager, DryRun: opts.DryRun.Options(), FieldValidation: metav1.FieldValidationStrict,
	}
	content, err := object.Object.MarshalJSON()
	if err != nil {
		return "", err
	}
	api := k.client.Dynamic.Resource(object.kind.Resource).Namespace(ref.Namespace)
	return "applied", k.client.Retry(ctx, func() error {
		_, err := api.Patch(ctx, ref.Name, types.ApplyPatchType, content, options)
		return err
	})
}

var serviceAccounts = client.Kind[metav1.PartialObjectMetadata]{Resource: corev1.SchemeGroupVersion.WithResource("serviceaccounts")}

// FindAccount fails if the check's ServiceAccount is known not to exist, which a dry run of its
// khjob, HealthCheck or Job does not show.
func (k *Cluster) FindAccount(ctx context.Context, c *check.Check) error {
	name := cmp.Or(c.Pod.ServiceAccountName, c.Pod.DeprecatedServiceAccount)
	if name == "" {
		return nil
	}
	_, err := client.Get(ctx, k.client, serviceAccounts, c.Namespace, name)
	if err == nil || apierrors.IsForbidden(err) {
		return nil
	}
	return c.Problem(fmt.Errorf("its pod would be refused: %w", err))
}
