package khjob

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// ErrBothAPIs says that an operation needs one generation and the cluster offers two.
// CRDs outlive their controller, so which of them works cannot be read from the cluster.
var ErrBothAPIs = errors.New("the cluster has the CRDs of both Kuberhealthy v2 and v3")

// Options tune Connect.
type Options struct {
	// API confines all operations to one generation. By default they cover those installed.
	API API
	// StartTimeout is how long a run may wait for a controller; the default is DefaultStartTimeout.
	StartTimeout time.Duration
}

// Cluster is the Kuberhealthy of one cluster. It is safe for concurrent use.
type Cluster struct {
	client       *client.Client
	apis         []API
	startTimeout time.Duration
	// skew is how far the API server's clock is ahead of ours, in nanoseconds.
	skew atomic.Int64
}

// Connect finds out which generations of Kuberhealthy the cluster serves.
func Connect(ctx context.Context, c *client.Client, opts Options) (*Cluster, error) {
	if opts.API != "" && opts.API != V2 && opts.API != V3 {
		return nil, fmt.Errorf("unknown Kuberhealthy generation %q: use v2 or v3", opts.API)
	}
	k := &Cluster{client: c, startTimeout: opts.StartTimeout}
	config := c.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return clockReader{next, &k.skew} })
	discoverer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	for _, api := range []API{V2, V3} {
		if opts.API != "" && opts.API != api {
			continue
		}
		served, err := k.serves(ctx, discoverer.RESTClient(), api.runResource())
		if err != nil {
			return nil, err
		}
		if served {
			k.apis = append(k.apis, api)
		}
	}
	switch {
	case len(k.apis) > 0:
		return k, nil
	case opts.API != "":
		return nil, &client.NotInstalledError{Resource: opts.API.runResource(), Install: "Kuberhealthy " + string(opts.API) + " is not installed; check --api and --context"}
	}
	return nil, &client.NotInstalledError{Resource: jobs.Resource, Install: "nor " + healthChecks.Resource.GroupResource().String() + "; " + installHint}
}

func (a API) runResource() schema.GroupVersionResource {
	if a == V2 {
		return jobs.Resource
	}
	return healthChecks.Resource
}

// serves asks about one group alone, so that a broken aggregated API cannot interfere.
func (k *Cluster) serves(ctx context.Context, server rest.Interface, resource schema.GroupVersionResource) (bool, error) {
	var served metav1.APIResourceList
	err := k.client.Retry(ctx, func() error {
		return server.Get().AbsPath("/apis", resource.Group, resource.Version).Do(ctx).Into(&served)
	})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }), err
}

// Now is the time by the API server's clock. Ages are measured with it, so that a wrong clock
// on this machine cannot make a live run look abandoned.
func (k *Cluster) Now() time.Time { return time.Now().Add(time.Duration(k.skew.Load())) }

func (k *Cluster) moment() moment { return moment{now: k.Now(), startTimeout: k.startTimeout} }

// clockReader learns the server's clock from the Date of its replies.
type clockReader struct {
	next http.RoundTripper
	skew *atomic.Int64
}

func (r clockReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// The header has whole seconds and takes time to arrive, so a small difference means nothing.
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil && time.Until(date).Abs() > 3*time.Second {
		r.skew.Store(int64(time.Until(date)))
	}
	return response, nil
}
