package khjob

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend/khv2"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

func (k *Cluster) needOperator() error {
	if len(k.operators) > 0 {
		return nil
	}
	checks := khv2.New(k.client).Traits().Checks.Resource
	return &client.NotInstalledError{Resource: checks, Install: "nor HealthChecks; " + backend.InstallHint}
}

// Status judges the latest result of each installed check, by namespace and name.
func (k *Cluster) Status(ctx context.Context, opts ListOptions) ([]*CheckRun, error) {
	selector, err := labels.Parse(opts.Selector)
	if err := cmp.Or(err, k.needOperator()); err != nil {
		return nil, err
	}
	var results []*CheckRun
	for _, operator := range k.operators {
		in, err := operator.Collect(ctx, backend.Scope{Namespace: opts.Namespace, Recurring: true}, backend.Partial)
		if err != nil {
			return nil, err
		}
		if checks := operator.Traits().Checks.Resource.Resource; in.Missing.Has(checks) {
			return nil, fmt.Errorf("listing %s is forbidden", checks)
		}
		for _, r := range in.Records {
			if r.Base().Recurring && selector.Matches(r.Base().Labels()) {
				results = append(results, Judge(r, k.Moment()))
			}
		}
	}
	slices.SortStableFunc(results, func(a, b *CheckRun) int { return cmp.Compare(a.Ref.String(), b.Ref.String()) })
	return results, nil
}

func installedOn(operator backend.Backend) client.Kind[unstructured.Unstructured] {
	return client.Kind[unstructured.Unstructured]{Resource: operator.Traits().Checks.Resource, Install: backend.InstallHint}
}

// Installed lists the khchecks and recurring HealthChecks in scope, for Copy.
func (k *Cluster) Installed(ctx context.Context, opts ListOptions) ([]*unstructured.Unstructured, error) {
	selector, err := labels.Parse(opts.Selector)
	if err := cmp.Or(err, k.needOperator()); err != nil {
		return nil, err
	}
	var installed []*unstructured.Unstructured
	for _, operator := range k.operators {
		listed, err := client.List(ctx, k.client, installedOn(operator), client.Query{Namespace: opts.Namespace})
		if err != nil {
			return nil, err
		}
		for _, object := range listed {
			once, _, _ := unstructured.NestedBool(object.Object, "spec", "singleRunOnly")
			extra, _, _ := unstructured.NestedStringMap(object.Object, "spec", "extraLabels")
			if !once && selector.Matches(labels.Merge(extra, object.GetLabels())) {
				installed = append(installed, object)
			}
		}
	}
	return installed, nil
}

// FromCheck reads a khcheck or HealthCheck, to run a copy of it.
func (k *Cluster) FromCheck(ctx context.Context, namespace, name string) (*check.Check, error) {
	var found *unstructured.Unstructured
	absent := k.needOperator()
	for _, operator := range k.operators {
		object, err := client.Get(ctx, k.client, installedOn(operator), namespace, name)
		switch {
		case apierrors.IsNotFound(err):
			absent = err
		case err != nil:
			return nil, err
		case found != nil:
			return nil, fmt.Errorf("%q is a khcheck and a HealthCheck: %w", name, ErrBothAPIs)
		default:
			found = object
		}
	}
	if found == nil {
		return nil, absent
	}
	return Copy(found)
}

// Copy makes a check to run of an installed one, which is not touched.
func Copy(installed *unstructured.Unstructured) (*check.Check, error) {
	object := installed.DeepCopy()
	// The copy runs once, so the interval need not be valid.
	unstructured.RemoveNestedField(object.Object, "spec", "runInterval")
	copied, err := check.Parse(client.Manifest{Source: object.GetKind() + " " + object.GetName(), Object: object})
	if err != nil {
		return nil, err
	}
	// With these, Helm or Argo CD would take the copy for part of a release.
	copied.Labels, copied.Annotations = nil, nil
	copied.Original = &check.Original{Kind: object.GetKind(), Ref: client.RefOf(object)}
	return copied, nil
}

// operatorOf is the Kuberhealthy that serves an installed check.
func (k *Cluster) operatorOf(original *check.Original) backend.Backend {
	for _, operator := range k.operators {
		if original != nil && operator.Traits().Checks.Name == original.Kind {
			return operator
		}
	}
	return nil
}

// overlap says why a copy of an installed check should not start now, or nothing. Checks that use
// fixed object names fail when two of them overlap.
func overlap(original backend.Outcome, now time.Time) string {
	// margin covers a controller's delay in starting a check, and a run that is slower than the last.
	const margin = 15 * time.Second
	needed := margin
	if !original.Started.IsZero() && original.Finished.After(original.Started) {
		needed += original.Finished.Sub(original.Started)
	}
	hasRoom := original.Interval > 2*needed
	switch {
	case original.Busy:
		return "is running"
	case hasRoom && now.After(original.Due.Add(-needed)) && now.Before(original.Due.Add(margin)):
		return "is about to run"
	}
	return ""
}
