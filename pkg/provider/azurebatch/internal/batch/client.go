// Package batch is a small typed client for the Azure Batch data plane.
package batch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
)

// APIVersion is the version of the REST API that the client speaks.
const APIVersion = "2025-06-01"

const (
	contentType = "application/json; odata=minimalmetadata"
	// The audience ends in a slash, hence the two.
	tokenScope = "https://batch.core.windows.net//.default"
	// The service gives up on a request after 30 seconds.
	tryTimeout = 45 * time.Second
)

// Options say how to reach an account. Exactly one of Key and Token is set.
type Options struct {
	// Endpoint comes from ParseEndpoint.
	Endpoint *url.URL
	Key      *SharedKey
	Token    azcore.TokenCredential
	// Transport replaces the default HTTP client.
	Transport policy.Transporter
}

// Client calls one Batch account. It retries throttled and failed requests, honouring Retry-After.
type Client struct {
	endpoint *url.URL
	pipeline runtime.Pipeline
}

// New returns a client. It sends nothing.
func New(opts Options) *Client {
	var auth policy.Policy = opts.Key
	if opts.Key == nil {
		auth = runtime.NewBearerTokenPolicy(opts.Token, []string{tokenScope}, nil)
	}
	pipeline := runtime.NewPipeline("kubectl-trio", "v1", runtime.PipelineOptions{PerRetry: []policy.Policy{auth}},
		&policy.ClientOptions{
			Transport: opts.Transport,
			Retry:     policy.RetryOptions{RetryDelay: 200 * time.Millisecond, TryTimeout: tryTimeout},
		})
	return &Client{endpoint: opts.Endpoint, pipeline: pipeline}
}

// ParseEndpoint accepts an account's URL with or without its scheme, as the portal shows both.
func ParseEndpoint(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	// The text is not quoted back: a connection string pasted here holds a key.
	if err != nil || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || strings.Trim(u.Path, "/") != "" {
		return nil, errors.New("the endpoint must have the form https://ACCOUNT.REGION.batch.azure.com")
	}
	if u.Scheme != "https" && (u.Scheme != "http" || !net.ParseIP(u.Hostname()).IsLoopback()) {
		return nil, fmt.Errorf("the endpoint %s must use https: requests carry credentials and environment values", u.Host)
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host}, nil
}

func (c *Client) url(query url.Values, segments ...string) string {
	if query == nil {
		query = url.Values{}
	}
	query.Set("api-version", APIVersion)
	var path strings.Builder
	for _, segment := range segments {
		path.WriteString("/" + url.PathEscape(segment))
	}
	return c.endpoint.String() + path.String() + "?" + strings.ReplaceAll(query.Encode(), "+", "%20")
}

// send returns a successful response, whose body has been read into memory.
func (c *Client) send(req *policy.Request) (*http.Response, error) {
	resp, err := c.pipeline.Do(req)
	if transport, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot reach Azure Batch at %s: %w", c.endpoint.Host, transport.Err)
	}
	if err != nil {
		return nil, err
	}
	if resp.StatusCode/100 != 2 {
		return nil, errorFrom(resp)
	}
	return resp, nil
}

// call sends body, if any, as JSON and decodes the reply into out, if any.
func (c *Client) call(ctx context.Context, method, target string, body, out any) error {
	req, err := runtime.NewRequest(ctx, method, target)
	if err != nil {
		return err
	}
	req.Raw().Header.Set("Accept", "application/json")
	if body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return err
		}
		if err := req.SetBody(streaming.NopCloser(bytes.NewReader(data)), contentType); err != nil {
			return err
		}
	}
	resp, err := c.send(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if out == nil {
		return nil
	}
	// An empty reply must not pass for an empty list, so it is decoded like any other.
	data, err := runtime.Payload(resp)
	if err == nil {
		err = json.Unmarshal(data, out)
	}
	if err != nil {
		return fmt.Errorf("%s did not answer as Azure Batch does: %w", c.endpoint.Host, err)
	}
	return nil
}

// list follows odata.nextLink to the last page.
func list[T any](ctx context.Context, c *Client, target string) ([]T, error) {
	var all []T
	for {
		var page struct {
			Value []T    `json:"value"`
			Next  string `json:"odata.nextLink"`
		}
		if err := c.call(ctx, http.MethodGet, target, nil, &page); err != nil {
			return nil, err
		}
		all = append(all, page.Value...)
		if page.Next == "" {
			return all, nil
		}
		next, err := url.Parse(page.Next)
		if err != nil {
			return nil, fmt.Errorf("unreadable link to the next page: %w", err)
		}
		// Credentials go to the configured endpoint only, whatever host the link names.
		target = c.endpoint.String() + strings.ReplaceAll(next.RequestURI(), " ", "%20")
	}
}
