package client

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
)

// NotInstalledError says that the cluster does not serve a resource at all.
// It is deliberately no "not found": that would read as "the object is gone".
type NotInstalledError struct {
	Resource schema.GroupVersionResource
	Install  string
}

func (e *NotInstalledError) Error() string {
	message := "the cluster does not serve " + e.Resource.GroupResource().String() + " (" + e.Resource.Version + ")"
	if e.Install != "" {
		message += ": " + e.Install
	}
	return message
}

// IsNotInstalled reports whether err is, or wraps, a NotInstalledError.
func IsNotInstalled(err error) bool {
	var target *NotInstalledError
	return errors.As(err, &target)
}

// explain tells the 404 of an unknown resource from that of an unknown object.
func (k Kind[T]) explain(err error) error {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || !errors.As(err, &status) {
		return err
	}
	if details := status.Status().Details; details == nil || details.Name == "" || apierrors.IsUnexpectedServerError(err) {
		return &NotInstalledError{Resource: k.Resource, Install: k.Install}
	}
	return err
}

// IsTransient reports whether the same request may succeed later. After such
// an error a write may or may not have been made.
func IsTransient(err error) bool {
	return connectionLost(err) || apierrors.IsTooManyRequests(err) || serverFault(err)
}

func serverFault(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && status.Status().Code >= http.StatusInternalServerError
}

func connectionLost(err error) bool {
	var untrusted *tls.CertificateVerificationError
	if err == nil || errors.Is(err, context.Canceled) || errors.As(err, &untrusted) {
		return false
	}
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		return false
	}
	var (
		network *net.OpError
		request *url.Error
	)
	return errors.As(err, &network) || (errors.As(err, &request) && request.Timeout()) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		// net/http's bundled HTTP/2 errors have no exported type.
		strings.Contains(err.Error(), "stream error") || strings.Contains(err.Error(), "http2: ")
}

const (
	// outagePatience outlasts the restart of an API server.
	outagePatience = time.Minute
	// faultPatience is short, since a 5xx is as often a broken webhook as a blip.
	faultPatience = 5 * time.Second
)

// Retry calls attempt until it succeeds or fails for good. It must be safe to
// repeat. A server that has never answered is not retried, so that a wrong
// address fails at once.
func (c *Client) Retry(ctx context.Context, attempt func() error) error {
	pause := newBackoff()
	var since time.Time
	for {
		err := attempt()
		if apierrors.IsUnauthorized(err) {
			// The refusal has made a credential plugin renew its token.
			err = attempt()
		}
		if err == nil || ctx.Err() != nil || !IsTransient(err) || !c.Reached() {
			return err
		}
		if since.IsZero() {
			since = time.Now()
		}
		patience := outagePatience
		if serverFault(err) {
			patience = faultPatience
		}
		if time.Since(since) > patience || !pause.sleep(ctx) {
			return err
		}
	}
}

func newBackoff() backoff {
	return backoff{wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: math.MaxInt, Cap: 2 * time.Second}}
}

type backoff struct{ wait.Backoff }

// sleep takes a little longer each time, and reports false if ctx ended first.
func (b *backoff) sleep(ctx context.Context) bool {
	return sleep.For(ctx, b.Step())
}
