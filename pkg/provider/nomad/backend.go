package nomad

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/hashicorp/nomad/api"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

type backend struct {
	settings
	client  *api.Client
	address string
	kills   *deadlines

	// What the latest Info learnt.
	fleet    atomic.Pointer[fleet]
	platform atomic.Pointer[platform]
}

var _ interface {
	provider.Provider
	provider.Admitter
	provider.Execer
	provider.Notifier
	provider.UsageReporter
} = (*backend)(nil)

// Close leaves the jobs running.
func (b *backend) Close() error {
	b.kills.close()
	b.client.Close()
	return nil
}

func (s settings) jobID(id provider.ID) string { return s.prefix + id.Hash() }

func reading(ctx context.Context) *api.QueryOptions {
	return (&api.QueryOptions{Params: map[string]string{}}).WithContext(ctx)
}

func writing(ctx context.Context) *api.WriteOptions { return (&api.WriteOptions{}).WithContext(ctx) }

// answer gives the status and text with which Nomad refused a request, or 0 if it did not answer.
func answer(err error) (int, string) {
	refusal, answered := errors.AsType[api.UnexpectedResponseError](err)
	if !answered {
		return 0, ""
	}
	return refusal.StatusCode(), text.Squeeze(refusal.Body())
}

func notFound(err error) bool {
	status, _ := answer(err)
	return status == http.StatusNotFound
}

// explain says what could not be done and why, in Nomad's words where it gave any.
func (b *backend) explain(action string, err error) error {
	var transport *url.Error
	switch status, text := answer(err); {
	case err == nil:
		return nil
	case status == http.StatusForbidden:
		return fmt.Errorf("cannot %s: Nomad answered %q; check the token ($NOMAD_TOKEN) and its policy", action, text)
	case status != 0:
		return fmt.Errorf("cannot %s: Nomad answered %d: %.500s", action, status, text)
	case errors.As(err, &transport):
		return fmt.Errorf("cannot reach Nomad at %s: %w", b.address, transport.Err)
	default:
		return fmt.Errorf("cannot %s at %s: %w", action, b.address, err)
	}
}
