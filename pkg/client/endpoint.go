package client

import (
	"context"
	"fmt"
	"net/http"

	"github.com/klauspost/compress/gzhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// endpoint reads one resource in one namespace, in the cheapest encoding that
// the caller's type allows.
type endpoint struct {
	get func(ctx context.Context, name string) (runtime.Object, error)
	// list may announce the head of the page before it has the rest.
	list  func(ctx context.Context, opts metav1.ListOptions, spare []byte, announce func(pageHead)) (page, error)
	watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func (k Kind[T]) endpoint(c *Client, namespace string) (endpoint, error) {
	namespace = k.namespace(namespace)
	switch obj := any(new(T)).(type) {
	case *metav1.PartialObjectMetadata:
		return endpointOf(c.metadata.Resource(k.Resource).Namespace(namespace)), nil
	case *unstructured.Unstructured:
	case runtime.Object:
		if _, _, err := scheme.Scheme.ObjectKinds(obj); err == nil {
			return k.protobufEndpoint(c, namespace)
		}
	}
	return endpointOf(c.Dynamic.Resource(k.Resource).Namespace(namespace)), nil
}

type reader[O, L runtime.Object] interface {
	Get(ctx context.Context, name string, opts metav1.GetOptions, subresources ...string) (O, error)
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func endpointOf[O, L runtime.Object](r reader[O, L]) endpoint {
	return endpoint{
		get: func(ctx context.Context, name string) (runtime.Object, error) {
			return r.Get(ctx, name, metav1.GetOptions{})
		},
		list: func(ctx context.Context, opts metav1.ListOptions, _ []byte, _ func(pageHead)) (page, error) {
			return decodedPage(r.List(ctx, opts))
		},
		watch: r.Watch,
	}
}

func (k Kind[T]) protobufEndpoint(c *Client, namespace string) (endpoint, error) {
	groupVersion := k.Resource.GroupVersion()
	config := c.Config()
	config.GroupVersion = &groupVersion
	config.APIPath = "/apis"
	if groupVersion.Group == "" {
		config.APIPath = "/api"
	}
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	api, err := rest.RESTClientForConfigAndClient(config, c.http)
	if err != nil {
		return endpoint{}, err
	}
	lists, err := rest.RESTClientForConfigAndClient(config, c.forLists())
	if err != nil {
		return endpoint{}, err
	}
	request := func(api *rest.RESTClient) *rest.Request {
		return api.Get().UseProtobufAsDefault().NamespaceIfScoped(namespace, namespace != "").Resource(k.Resource.Resource)
	}
	return endpoint{
		get: func(ctx context.Context, name string) (runtime.Object, error) {
			return request(api).Name(name).Do(ctx).Get()
		},
		list: func(ctx context.Context, opts metav1.ListOptions, spare []byte, announce func(pageHead)) (page, error) {
			body, err := request(lists).VersionedParams(&opts, scheme.ParameterCodec).Stream(ctx)
			if err != nil {
				return page{}, err
			}
			defer func() { _ = body.Close() }()
			return readPage(body, spare, announce)
		},
		watch: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			opts.Watch = true
			return request(api).VersionedParams(&opts, scheme.ParameterCodec).Watch(ctx)
		},
	}, nil
}

// forLists unpacks gzip faster than net/http does. It is not for watches, which are closed in mid-read.
func (c *Client) forLists() *http.Client {
	if c.config.DisableCompression {
		return c.http
	}
	lists := *c.http
	// A request that client-go repeats already has the header that the transport added to the first.
	lists.Transport = gzhttp.Transport(c.http.Transport, gzhttp.TransportEnableZstd(false), gzhttp.TransportAlwaysDecompress(true))
	return &lists
}

func decode[T any](obj runtime.Object) (*T, error) {
	if typed, ok := any(obj).(*T); ok {
		return typed, nil
	}
	raw, ok := obj.(*unstructured.Unstructured)
	if !ok {
		return nil, fmt.Errorf("the server sent a %T where a %T was expected", obj, new(T))
	}
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, typed); err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", raw.GetKind(), RefOf(raw), err)
	}
	return typed, nil
}
