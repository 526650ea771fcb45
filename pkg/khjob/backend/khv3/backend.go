// Package khv3 runs checks as HealthChecks of Kuberhealthy 3, which has no one-off runs: each is
// kept from repeating while it is followed, and expires if nobody removes it.
package khv3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

const (
	// parallel is modest because one goroutine of the controller starts and releases all checks.
	parallel = 10
	// releasePatience is ample for a live controller to release its finalizer, even among many.
	releasePatience = 20 * time.Second
	// silentPatience is for a controller that has given no result, and may be dead.
	silentPatience = 5 * time.Second
)

var (
	healthChecks = client.Kind[healthCheck]{Resource: check.VersionV3.WithResource("healthchecks"), Install: backend.InstallHint}
	kind         = backend.Kind{Name: check.KindHealthCheck, Noun: "healthcheck", Resource: healthChecks.Resource}
	podMarks     = backend.PodMarks{NameLabel: "healthcheck", IDLabel: "kh-run-uuid", Genuine: isCheckerPod}
)

func isCheckerPod(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == kind.Name && owner.APIVersion == check.VersionV3.String()
}

// Backend is Kuberhealthy 3.
type Backend struct {
	client *client.Client

	mu sync.Mutex
	// seen is the last look at the installed checks, by the namespace that asked.
	seen map[string]installedChecks
}

// New sends no request.
func New(c *client.Client) *Backend { return &Backend{client: c, seen: map[string]installedChecks{}} }

// Traits implements [backend.Backend].
func (*Backend) Traits() backend.Traits {
	return backend.Traits{API: backend.V3, Runs: kind, Checks: kind, Parallel: parallel, Repeats: true}
}

// Object implements [backend.Backend].
func (*Backend) Object(run *check.Check, terms backend.Terms) (*unstructured.Unstructured, error) {
	return run.HealthCheck(longIntervalPlan(run, terms).interval)
}

// Start implements [backend.Backend].
func (b *Backend) Start(ctx context.Context, run *check.Check, terms backend.Terms) (backend.Record, error) {
	plan := longIntervalPlan(run, terms)
	var owners []metav1.OwnerReference
	if terms.DryRun == client.DryRunNone {
		var err error
		if plan, owners, err = b.limitLife(ctx, run, terms); err != nil {
			return nil, err
		}
	}
	object, err := run.HealthCheck(plan.interval)
	if err != nil {
		return nil, err
	}
	object.SetOwnerReferences(owners)
	created, err := client.Create(ctx, b.client, healthChecks, object, client.CreateOptions{DryRun: terms.DryRun, FreshName: true})
	if err != nil {
		return nil, errors.Join(err, b.deleteTimer(ctx, object))
	}
	return newRecord(created), nil
}

// Remove leaves the pods to the controller and the garbage collector.
func (b *Backend) Remove(ctx context.Context, known backend.Record) error {
	r, ok := known.(*record)
	if !ok || !r.Managed() {
		return backend.ErrNotManaged
	}
	err := kind.Object(r.Meta).Delete(ctx, b.client, client.DryRunNone)
	if err != nil && !errors.Is(err, client.ErrChanged) {
		return fmt.Errorf("it repeats until it is deleted: %w", err)
	}
	if err := b.deleteTimer(ctx, r.Meta); err != nil {
		return err
	}
	patience := releasePatience
	if r.check.Status.results() == 0 {
		patience = silentPatience
	}
	metadata := client.As[metav1.PartialObjectMetadata](healthChecks)
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, patience, false, func(ctx context.Context) (bool, error) {
		current, err := client.Get(ctx, b.client, metadata, r.Meta.Namespace, r.Meta.Name)
		return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || err == nil && current.UID != r.Meta.UID, nil
	})
	if err != nil {
		return backend.ErrTerminating
	}
	return nil
}

// listAll lists all HealthChecks. Few users may list all namespaces, so it falls back to one
// and never complains.
func (b *Backend) listAll(ctx context.Context, namespace string) (found []*healthCheck, all bool) {
	found, err := client.List(ctx, b.client, healthChecks, client.Query{})
	if err != nil {
		found, _ = client.List(ctx, b.client, healthChecks, client.Query{Namespace: namespace})
	}
	return found, err == nil
}

// Explain looks for the one fault outside a run that keeps it from reporting.
func (b *Backend) Explain(ctx context.Context, r backend.Record, o backend.Outcome, _ *diagnosis.Gaps) []diagnosis.Evidence {
	if o.Cause != backend.CauseNoReport {
		return nil
	}
	others, _ := b.listAll(ctx, r.Base().Meta.Namespace)
	var names []string
	for _, other := range others {
		if _, err := time.ParseDuration(cmp.Or(other.Spec.Timeout, "0")); err != nil {
			names = append(names, client.RefOf(other).String())
		}
	}
	if len(names) == 0 {
		return nil
	}
	fact := "Kuberhealthy refuses all reports while a HealthCheck has a timeout that it cannot read: " + text.Few(names)
	return []diagnosis.Evidence{{Source: diagnosis.SourceSpec, Text: fact}}
}
