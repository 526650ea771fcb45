package client

import (
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// slowDial is a stand-in for a transport whose first request is still connecting.
type slowDial struct {
	requests atomic.Int32
	// outcome ends the first dial. Nil is a connection, on which the reply never comes.
	outcome chan error
}

func (s *slowDial) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.requests.Add(1) > 1 {
		return &http.Response{Body: http.NoBody}, nil
	}
	if err := <-s.outcome; err != nil {
		return nil, err
	}
	httptrace.ContextClientTrace(r.Context()).GotConn(httptrace.GotConnInfo{})
	<-s.outcome
	return nil, syscall.ECONNRESET
}

func TestRequestsWaitForTheFirstDialAndNoLonger(t *testing.T) {
	for name, end := range map[string]func(*slowDial){
		"connected": func(s *slowDial) { s.outcome <- nil },
		"refused":   func(s *slowDial) { s.outcome <- syscall.ECONNREFUSED },
		"hanging":   func(*slowDial) { <-time.After(dialPatience) },
	} {
		synctest.Test(t, func(t *testing.T) {
			const requests = 8
			next := &slowDial{outcome: make(chan error)}
			transport := newOneDial(next)
			var sent sync.WaitGroup
			for range requests {
				sent.Go(func() {
					if reply, err := transport.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)); err == nil {
						_ = reply.Body.Close()
					}
				})
			}
			synctest.Wait()
			before := next.requests.Load()
			end(next)
			synctest.Wait()
			if after := next.requests.Load(); before != 1 || after != requests {
				t.Errorf("%s: %d requests went during the dial and %d in all, want 1 and %d", name, before, after, requests)
			}
			close(next.outcome)
			sent.Wait()
		})
	}
}
