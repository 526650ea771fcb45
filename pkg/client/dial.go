package client

import (
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"
)

// dialPatience keeps a server that cannot be reached from costing two dial timeouts in a row.
const dialPatience = 500 * time.Millisecond

// oneDial holds requests back until the first has a connection, which HTTP/2 lets them share. Each
// would otherwise make a TLS handshake of its own, and all but one would be thrown away.
type oneDial struct {
	next    http.RoundTripper
	dialing atomic.Bool
	dialed  chan struct{}
}

func newOneDial(next http.RoundTripper) http.RoundTripper {
	return &oneDial{next: next, dialed: make(chan struct{})}
}

func (d *oneDial) RoundTrip(r *http.Request) (*http.Response, error) {
	if d.dialing.CompareAndSwap(false, true) {
		release := sync.OnceFunc(func() { close(d.dialed) })
		defer release()
		defer time.AfterFunc(dialPatience, release).Stop()
		trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { release() }}
		return d.next.RoundTrip(r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	}
	select {
	case <-d.dialed:
	case <-r.Context().Done(): // The transport reports it, and closes the body.
	}
	return d.next.RoundTrip(r)
}

// WrappedRoundTripper lets client-go close idle connections through this wrapper.
func (d *oneDial) WrappedRoundTripper() http.RoundTripper { return d.next }
