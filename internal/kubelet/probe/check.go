// Package probe carries out a container's probes and lifecycle hooks.
package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/inputs"
	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	maxOutput    = 10 << 10
	maxRedirects = 10
	// backendTimeout is how long a backend that is well may take to answer.
	backendTimeout = 5 * time.Second
)

// ErrNoResult marks a check that could not be made. It counts neither for nor
// against the container, so that an outage of the backend restarts nothing.
var ErrNoResult = errors.New("the check could not be made")

// Target is the running attempt to check.
type Target struct {
	Provider  provider.Provider
	ID        provider.ID
	Container *corev1.Container
	// IP goes in the Host header. Connections go through the provider.
	IP string
}

// CheckBackend returns ErrNoResult if the backend does not answer. A check that
// has just failed through it then says nothing about the container.
func (t Target) CheckBackend(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, backendTimeout)
	defer cancel()
	if _, err := t.Provider.Info(ctx); err != nil {
		return fmt.Errorf("%w: %w", ErrNoResult, err)
	}
	return nil
}

// Hook runs a lifecycle hook until it ends or ctx does.
func (t Target) Hook(ctx context.Context, kind provider.ProbeKind, hook *corev1.LifecycleHandler) error {
	if hook.Sleep == nil {
		return t.check(ctx, kind, corev1.ProbeHandler{Exec: hook.Exec, HTTPGet: hook.HTTPGet, TCPSocket: hook.TCPSocket})
	}
	sleep.For(ctx, time.Duration(hook.Sleep.Seconds)*time.Second)
	return ctx.Err()
}

func (t Target) check(ctx context.Context, kind provider.ProbeKind, h corev1.ProbeHandler) error {
	if prober, ok := t.Provider.(provider.Prober); ok {
		return prober.Probe(ctx, t.ID, kind, h)
	}
	isHook := kind == provider.PostStart || kind == provider.PreStop
	switch {
	case h.Exec != nil && isHook:
		return t.exec(ctx, h.Exec.Command)
	case h.Exec != nil:
		return t.exec(ctx, inputs.StaticCommand(t.Container, h.Exec.Command))
	case h.HTTPGet != nil:
		status, err := t.httpGet(ctx, h.HTTPGet)
		// A kubelet takes any reply to a hook as success.
		if err == nil && !isHook && (status < http.StatusOK || status >= http.StatusBadRequest) {
			return fmt.Errorf("HTTP probe failed with statuscode: %d", status)
		}
		return err
	case h.TCPSocket != nil:
		conn, err := t.dial(ctx, h.TCPSocket.Port)
		if err != nil {
			return err
		}
		_ = conn.Close()
		return nil
	case h.GRPC != nil:
		return t.grpcHealth(ctx, h.GRPC)
	default:
		return fmt.Errorf("%w: its kind is unknown", ErrNoResult)
	}
}

func (t Target) exec(ctx context.Context, command []string) error {
	execer, ok := t.Provider.(provider.Execer)
	if !ok {
		return fmt.Errorf("%w: the provider has no exec", ErrNoResult)
	}
	var output cappedBuffer
	code, err := execer.Exec(ctx, t.ID, provider.ExecOptions{Command: command, Stdout: &output, Stderr: &output})
	switch {
	case err == nil && code == 0:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("command timed out: %q", strings.Join(command, " "))
	case err != nil:
		return fmt.Errorf("%w: %w", ErrNoResult, err)
	default:
		return errors.New(cmp.Or(strings.TrimSpace(output.String()), fmt.Sprintf("the command exited with %d", code)))
	}
}

func (t Target) dial(ctx context.Context, port intstr.IntOrString) (net.Conn, error) {
	dialer, ok := t.Provider.(provider.Dialer)
	if !ok {
		return nil, fmt.Errorf("%w: the provider cannot connect to a pod", ErrNoResult)
	}
	number, err := t.port(port)
	if err != nil {
		return nil, err
	}
	return dialer.Dial(ctx, t.ID, number)
}

func (t Target) port(port intstr.IntOrString) (int, error) {
	for _, p := range t.Container.Ports {
		if port.Type == intstr.String && p.Name == port.StrVal {
			return int(p.ContainerPort), nil
		}
	}
	if port.IntValue() == 0 {
		return 0, fmt.Errorf("%w: the container has no port named %q", ErrNoResult, port.StrVal)
	}
	return port.IntValue(), nil
}

func (t Target) address(port int) string {
	return net.JoinHostPort(cmp.Or(t.IP, "localhost"), strconv.Itoa(port))
}

func (t Target) httpGet(ctx context.Context, action *corev1.HTTPGetAction) (status int, err error) {
	port, err := t.port(action.Port)
	if err != nil {
		return 0, err
	}
	target, err := url.Parse(action.Path)
	if err != nil {
		target = &url.URL{Path: action.Path}
	}
	target.Scheme = strings.ToLower(cmp.Or(string(action.Scheme), "http"))
	target.Host = t.address(port)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return 0, err
	}
	for _, h := range action.HTTPHeaders {
		request.Header.Add(h.Name, h.Value)
	}
	request.Header.Set("User-Agent", cmp.Or(request.Header.Get("User-Agent"), "kube-probe/virtual"))
	request.Header.Set("Accept", cmp.Or(request.Header.Get("Accept"), "*/*"))
	request.Host = request.Header.Get("Host")

	transport := &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   unverifiedTLS(),
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return t.dial(ctx, action.Port) },
	}
	defer transport.CloseIdleConnections()
	if ptr.Deref(action.Protocol, "") == corev1.HTTPProtocolHTTP2 {
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetUnencryptedHTTP2(true)
	}
	web := http.Client{
		Transport: transport,
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) >= maxRedirects {
				return fmt.Errorf("stopped after %d redirects", maxRedirects)
			}
			if next.URL.Host != target.Host {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
	response, err := web.Do(request)
	if err != nil {
		return 0, err
	}
	_ = response.Body.Close()
	return response.StatusCode, nil
}

func unverifiedTLS() *tls.Config {
	return &tls.Config{InsecureSkipVerify: true} //nolint:gosec // probes verify no certificate, as on a kubelet
}

func (t Target) grpcHealth(ctx context.Context, action *corev1.GRPCAction) error {
	security := insecure.NewCredentials()
	if ptr.Deref(action.Mode, "") == corev1.GRPCProbeModeTLS {
		security = credentials.NewTLS(unverifiedTLS())
	}
	conn, err := grpc.NewClient("passthrough:///"+t.address(int(action.Port)),
		grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			return t.dial(ctx, intstr.FromInt32(action.Port))
		}))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoResult, err)
	}
	defer func() { _ = conn.Close() }()
	request := &healthpb.HealthCheckRequest{Service: ptr.Deref(action.Service, "")}
	reply, err := healthpb.NewHealthClient(conn).Check(ctx, request)
	if err != nil {
		return fmt.Errorf("health rpc probe failed: %w", err)
	}
	if reply.GetStatus() != healthpb.HealthCheckResponse_SERVING {
		return fmt.Errorf("service unhealthy (responded with %q)", reply.GetStatus())
	}
	return nil
}

// cappedBuffer keeps the start of what two streams write.
type cappedBuffer struct {
	mu   sync.Mutex
	data []byte
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, p[:min(len(p), maxOutput-len(b.data))]...)
	return len(p), nil
}

func (b *cappedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.data)
}
