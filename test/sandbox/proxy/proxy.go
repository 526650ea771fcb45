// Package proxy stands between a plugin and the sandbox's API server, to record
// requests and to inject the faults that a healthy server never shows.
package proxy

import (
	"bytes"
	"crypto/rand"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Request is what the proxy saw of one request.
type Request struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
	Body         []byte
}

func (r Request) String() string { return r.Method + " " + r.Path + "?" + r.Query.Encode() }

// IsWatch reports whether the request opens a watch.
func (r Request) IsWatch() bool { return r.Query.Get("watch") == "true" }

// IsWrite reports whether the request would change something. Dry runs and
// access reviews do not.
func (r Request) IsWrite() bool {
	// A deletion or eviction carries its options in the body, as JSON or protobuf.
	dryRun := r.Query.Has("dryRun") || bytes.Contains(r.Body, []byte(`"dryRun":["All"]`)) || bytes.Contains(r.Body, []byte("\x2a\x03All"))
	return r.Method != http.MethodGet && !dryRun && !strings.HasSuffix(r.Path, "reviews")
}

// Fault handles a request in place of the proxy; server is the real thing.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Proxy is a running proxy.
type Proxy struct {
	front  *httptest.Server
	server http.Handler
	token  string

	mu       sync.Mutex
	requests []Request
	choose   func(Request) Fault
}

// Start serves on loopback, forwarding with config's credentials.
func Start(config *rest.Config) (*Proxy, error) {
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{token: rand.Text()}
	p.server = &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	p.front = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.front.EnableHTTP2, p.front.Config.ErrorLog = true, quiet
	p.front.StartTLS()
	return p, nil
}

// Close stops the proxy and cuts its connections.
func (p *Proxy) Close() {
	_ = p.front.Config.Close()
	p.front.Close()
}

// Kubeconfig reaches the cluster through the proxy, as the context "proxy".
func (p *Proxy) Kubeconfig(namespace string) clientcmdapi.Config {
	const name = "proxy"
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.front.Certificate().Raw})
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: p.front.URL, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: p.token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}
}

// Intercept has choose pick a fault, or nil, for each request from now on.
// It is never called concurrently, so it may keep counts.
func (p *Proxy) Intercept(choose func(Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.choose = choose
}

// Requests returns the requests so far, in order of arrival.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+p.token {
		Status(http.StatusUnauthorized)(w, r, nil)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	if fault := p.record(Request{r.Method, r.URL.Path, r.URL.Query(), r.Header.Clone(), body}); fault != nil {
		fault(w, r, p.server)
		return
	}
	p.server.ServeHTTP(w, r)
}

func (p *Proxy) record(request Request) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, request)
	if p.choose == nil {
		return nil
	}
	return p.choose(request)
}
