package proxy

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func status(code int) metav1.Status {
	return metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Message: "injected fault: " + http.StatusText(code),
		Reason: map[int]metav1.StatusReason{
			http.StatusUnauthorized:        metav1.StatusReasonUnauthorized,
			http.StatusForbidden:           metav1.StatusReasonForbidden,
			http.StatusGone:                metav1.StatusReasonExpired,
			http.StatusUnprocessableEntity: metav1.StatusReasonInvalid,
			http.StatusTooManyRequests:     metav1.StatusReasonTooManyRequests,
			http.StatusInternalServerError: metav1.StatusReasonInternalError,
			http.StatusServiceUnavailable:  metav1.StatusReasonServiceUnavailable,
		}[code],
	}
}

// Status refuses the request as the API server would. A 429 carries Retry-After.
func Status(code int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(status(code))
	}
}

// ExpireWatch accepts a watch and then ends it with 410, as after a compaction.
func ExpireWatch(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct {
		Type   string        `json:"type"`
		Object metav1.Status `json:"object"`
	}{"ERROR", status(http.StatusGone)})
}

// Hang accepts the request and never answers or forwards it.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// Refuse breaks the connection without forwarding the request.
func Refuse(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// LoseReply lets the server act on the request, then breaks the connection.
func LoseReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// HoldReply lets the server act on the request, calls done, and never answers.
func HoldReply(done func()) Fault {
	return func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		done()
		<-r.Context().Done()
	}
}

// Before calls act, then forwards the request.
func Before(act func()) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		act()
		server.ServeHTTP(w, r)
	}
}

// DropAfter forwards a streaming request and breaks it off after a while.
func DropAfter(lifetime time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		ctx, cancel := context.WithTimeout(r.Context(), lifetime)
		defer cancel()
		server.ServeHTTP(w, r.WithContext(ctx))
		panic(http.ErrAbortHandler)
	}
}

// NeverFinishListing serves a streaming list as a plain watch, which sends the
// objects but not the bookmark that closes them.
func NeverFinishListing(w http.ResponseWriter, r *http.Request, server http.Handler) {
	query := r.URL.Query()
	query.Del("sendInitialEvents")
	query.Del("resourceVersionMatch")
	r.URL.RawQuery = query.Encode()
	server.ServeHTTP(w, r)
}
