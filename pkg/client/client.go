// Package client is how the plugins talk to a cluster: connecting, listing in
// pages, watching until a condition holds, writing safely and reading manifests.
//
// Read with [Get], [List] and [Each], and wait with [NewWatcher], [Track] and [Watcher.Until]. Write with
// [Create], [Patch] inside [Client.Retry], [Delete] and [Bulk]. Bound them all with a context.
//
// They retry passing faults and never use discovery, so a broken aggregated API does not affect them.
// Waits use no informers, whose streaming list hangs behind a proxy that drops its closing bookmark.
package client

import (
	"net/http"
	"sync/atomic"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
)

// DefaultChunkSize is the number of objects asked for in the first page of a list.
const DefaultChunkSize = 500

// Options tune a Client. The zero value is ready to use.
type Options struct {
	// QPS caps requests per second. Zero leaves flow control to the server,
	// whose 429 replies are honoured.
	QPS float32
	// ChunkSize is the page size of lists, and a negative value turns paging off. With 0, pages
	// start at DefaultChunkSize and grow if the objects are small.
	ChunkSize int64
}

// Client is a connection to one cluster. It is safe for concurrent use.
type Client struct {
	// Kube and Dynamic are for calls that this package has no function for.
	// Wrap those that may be repeated in Retry.
	Kube    kubernetes.Interface
	Dynamic dynamic.Interface

	metadata  metadata.Interface
	config    *rest.Config
	http      *http.Client
	chunkSize int64
	reached   atomic.Bool
	// skew is how far the API server's clock is ahead of ours, in nanoseconds.
	skew atomic.Int64
}

// New prepares a connection. It sends no request.
func New(config *rest.Config, opts Options) (*Client, error) {
	c := &Client{config: rest.CopyConfig(config), chunkSize: opts.ChunkSize}
	c.config.QPS = -1
	if opts.QPS > 0 {
		c.config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(opts.QPS, max(int(opts.QPS), 1))
	}
	if config.Transport == nil { // A caller's own need not say when it has connected.
		c.config.Wrap(newOneDial)
	}
	c.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &replyObserver{next, c} })

	var err error
	if c.http, err = rest.HTTPClientFor(c.config); err != nil {
		return nil, err
	}
	if c.Kube, err = kubernetes.NewForConfigAndClient(c.config, c.http); err != nil {
		return nil, err
	}
	if c.Dynamic, err = dynamic.NewForConfigAndClient(c.config, c.http); err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfigAndClient(c.config, c.http); err != nil {
		return nil, err
	}
	return c, nil
}

// Config returns a copy of the connection's settings.
func (c *Client) Config() *rest.Config { return rest.CopyConfig(c.config) }
