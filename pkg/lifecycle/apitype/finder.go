package apitype

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// Finder finds the types of one cluster. It is safe for concurrent use.
type Finder struct {
	discovery discovery.CachedDiscoveryInterfaceWithContext
	mapper    meta.RESTMapperWithContext
}

// NewFinder sends no request.
func NewFinder(c *client.Client) *Finder {
	cached := memory.NewMemCacheClientWithContext(discovery.NewDiscoveryClient(c.Kube.Discovery().RESTClient()))
	mapper := restmapper.NewDeferredDiscoveryRESTMapperWithContext(cached)
	return &Finder{cached, restmapper.NewShortcutExpanderWithContext(mapper, cached, nil)}
}

// ErrNotServed is wrapped by the error for a type that the cluster does not have.
var ErrNotServed = errors.New("the cluster has no type")

// Kind returns the type of a kind, in the version that the cluster prefers.
func (f *Finder) Kind(ctx context.Context, kind schema.GroupKind) (Type, error) {
	if t, ok := CommonKind(kind); ok {
		return t, nil
	}
	mapping, err := f.mapper.RESTMappingWithContext(ctx, kind)
	if meta.IsNoMatchError(err) {
		return Type{}, fmt.Errorf("%w %q", ErrNotServed, kind)
	}
	if err != nil {
		return Type{}, err
	}
	return typeOf(client.Kind[unstructured.Unstructured]{
		Resource: mapping.Resource, ClusterScoped: mapping.Scope.Name() == meta.RESTScopeNameRoot,
	}, kind.Kind, ""), nil
}

// Word returns the type that kubectl would take a word for.
func (f *Finder) Word(ctx context.Context, word string) (Type, error) {
	if t, ok := CommonWord(word); ok {
		return t, nil
	}
	versioned, unversioned := schema.ParseResourceArg(strings.ToLower(word))
	if versioned != nil {
		if kind, err := f.mapper.KindForWithContext(ctx, *versioned); err == nil {
			return f.Kind(ctx, kind.GroupKind())
		}
	}
	kind, err := f.mapper.KindForWithContext(ctx, unversioned.WithVersion(""))
	if meta.IsNoMatchError(err) {
		return Type{}, fmt.Errorf("%w %q", ErrNotServed, word)
	}
	if err != nil {
		return Type{}, err
	}
	return f.Kind(ctx, kind.GroupKind())
}

// Words lists a word for each type that can be read, for completion.
func (f *Finder) Words(ctx context.Context) []string {
	lists, _ := f.discovery.ServerPreferredResourcesWithContext(ctx) // those of the groups that answered will do
	var words []string
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if slices.Contains(resource.Verbs, "watch") {
				kind := schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind).GroupKind()
				words = append(words, evidence.TypeName(kind))
			}
		}
	}
	return words
}
