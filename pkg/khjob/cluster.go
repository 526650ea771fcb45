package khjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend/khv2"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend/khv3"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend/standalone"
)

// API names a way of running checks.
type API = backend.API

// The two generations of Kuberhealthy, and plain Jobs.
const (
	V2   = backend.V2
	V3   = backend.V3
	None = backend.None
)

// ErrBothAPIs says that an operation needs one generation and the cluster offers two.
// CRDs outlive their controller, so which of them works cannot be read from the cluster.
var ErrBothAPIs = errors.New("the cluster has the CRDs of both Kuberhealthy v2 and v3")

// Options tune Connect.
type Options struct {
	// API confines all operations to one backend. By default runs are started on the Kuberhealthy
	// that is installed, or as Jobs if there is none, and all runs are read.
	API API
	// StartTimeout is how long a run may wait for a controller; the default is 30s.
	StartTimeout time.Duration
}

// Cluster runs the checks of one cluster. It is safe for concurrent use.
type Cluster struct {
	client *client.Client
	opts   Options
	// operators are the installed generations of Kuberhealthy that the options allow.
	operators []backend.Backend
	jobs      backend.Backend
}

// Connect finds out which generations of Kuberhealthy the cluster serves.
func Connect(ctx context.Context, c *client.Client, opts Options) (*Cluster, error) {
	if !slices.Contains([]API{"", V2, V3, None}, opts.API) {
		return nil, fmt.Errorf("unknown API %q: use v2, v3 or none", opts.API)
	}
	opts.StartTimeout = cmp.Or(opts.StartTimeout, backend.DefaultStartTimeout)
	k := &Cluster{client: c, opts: opts, jobs: standalone.New(c)}
	for _, operator := range []backend.Backend{khv2.New(c), khv3.New(c)} {
		api, runs := operator.Traits().API, operator.Traits().Runs.Resource
		if opts.API != "" && opts.API != None && opts.API != api {
			continue
		}
		served, err := k.resources(ctx, runs.GroupVersion())
		switch {
		case err != nil:
			return nil, err
		case slices.ContainsFunc(served, func(r metav1.APIResource) bool { return r.Name == runs.Resource }):
			k.operators = append(k.operators, operator)
		case opts.API == api:
			hint := "Kuberhealthy " + string(api) + " is not installed; check --context, or use --api none"
			return nil, &client.NotInstalledError{Resource: runs, Install: hint}
		}
	}
	return k, nil
}

// resources asks about one group alone, so that a broken aggregated API cannot interfere.
func (k *Cluster) resources(ctx context.Context, version schema.GroupVersion) ([]metav1.APIResource, error) {
	root := "/apis"
	if version.Group == "" {
		root = "/api"
	}
	var served metav1.APIResourceList
	err := k.client.Retry(ctx, func() error {
		return k.client.Kube.Discovery().RESTClient().Get().AbsPath(root, version.String()).Do(ctx).Into(&served)
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return served.APIResources, err
}

// Client is the connection that the cluster was made with.
func (k *Cluster) Client() *client.Client { return k.client }

// Moment is now by the API server's clock, so that a wrong clock here cannot make a live run look abandoned.
func (k *Cluster) Moment() backend.Moment {
	return backend.Moment{Now: k.client.Now(), StartTimeout: k.opts.StartTimeout}
}

// Backend returns the backend of a run of this cluster.
func (k *Cluster) Backend(api API) backend.Backend {
	for _, operator := range k.operators {
		if operator.Traits().API == api {
			return operator
		}
	}
	return k.jobs
}

// read lists the backends whose runs are read.
func (k *Cluster) read() []backend.Backend {
	switch k.opts.API {
	case "":
		return append(slices.Clip(k.operators), k.jobs)
	case None:
		return []backend.Backend{k.jobs}
	default:
		return k.operators
	}
}

// Collect reads the runs in scope from each backend. Beside Kuberhealthy, a user who may not list
// Jobs is taken to have none.
func (k *Cluster) Collect(ctx context.Context, scope backend.Scope, need backend.Need) (map[API]backend.Inventory, error) {
	all := map[API]backend.Inventory{}
	for _, b := range k.read() {
		in, err := b.Collect(ctx, scope, need)
		switch {
		case err == nil:
			all[b.Traits().API] = in
		case b != k.jobs || len(all) == 0 || !apierrors.IsForbidden(err):
			return nil, err
		}
	}
	return all, nil
}

// reread fetches a run afresh. If its object is gone, the last known form stays.
func (k *Cluster) reread(ctx context.Context, old backend.Record) (backend.Record, error) {
	meta := old.Base().Meta
	scope := backend.Scope{Namespace: meta.Namespace, Name: meta.Name, Recurring: old.Base().Recurring}
	in, err := k.Backend(old.Base().API).Collect(ctx, scope, backend.Partial)
	if err != nil {
		return old, err
	}
	for _, fresh := range in.Records {
		if fresh.Base().Meta.UID == meta.UID {
			return fresh, nil
		}
	}
	old.Base().Gone = true
	return old, nil
}

// Remove deletes a run with all that belongs to it, whether or not it is over, and sets
// run.Removed. It refuses an installed check, and a HealthCheck that is not Managed.
func (k *Cluster) Remove(ctx context.Context, run *CheckRun) error {
	if run.Recurring {
		return fmt.Errorf("%s is left: %w", run.TypedName(), backend.ErrNotManaged)
	}
	if !run.Started() {
		return nil
	}
	switch err := k.Backend(run.API).Remove(ctx, run.record); {
	case errors.Is(err, backend.ErrTerminating):
		run.Removed = true
		return fmt.Errorf("%s is deleted, but %w", run.Name, err)
	case errors.Is(err, backend.ErrNotManaged):
		return fmt.Errorf("%s is left: %w", run.TypedName(), err)
	case err != nil:
		return fmt.Errorf("cannot remove %s: %w", run.TypedName(), err)
	}
	run.Removed = true
	return nil
}
