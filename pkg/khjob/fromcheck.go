package khjob

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

func (a API) checkResource() client.Kind[metav1.PartialObjectMetadata] {
	if a == V2 {
		return checks
	}
	return client.As[metav1.PartialObjectMetadata](healthChecks)
}

// CheckNames lists the names that FromCheck accepts, leaving out the runs that Start made.
func (k *Cluster) CheckNames(ctx context.Context, namespace string) ([]string, error) {
	var names []string
	for _, api := range k.apis {
		err := client.Each(ctx, k.client, api.checkResource(), client.Query{Namespace: namespace}, func(check *metav1.PartialObjectMetadata) error {
			if check.Labels[RunLabel] != check.Name {
				names = append(names, check.Name)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// FromCheck reads a khcheck or HealthCheck, to run a copy of it. The original is not touched.
func (k *Cluster) FromCheck(ctx context.Context, namespace, name string) (*Check, error) {
	var (
		found   *unstructured.Unstructured
		foundOn API
		absent  error
	)
	for _, api := range k.apis {
		object, err := client.Get(ctx, k.client, client.As[unstructured.Unstructured](api.checkResource()), namespace, name)
		switch {
		case apierrors.IsNotFound(err):
			absent = err
		case err != nil:
			return nil, err
		case found != nil:
			return nil, fmt.Errorf("%q is a khcheck and a HealthCheck: %w", name, ErrBothAPIs)
		default:
			found, foundOn = object, api
		}
	}
	if found == nil {
		return nil, absent
	}
	// The copy runs once, so the interval need not be valid.
	unstructured.RemoveNestedField(found.Object, "spec", "runInterval")
	check, err := ParseCheck(client.Manifest{Source: found.GetKind() + " " + name, Object: found})
	if err != nil {
		return nil, err
	}
	// With these, Helm or Argo CD would take the copy for part of a release.
	check.Labels, check.Annotations, check.servedBy = nil, nil, foundOn
	return check, nil
}
