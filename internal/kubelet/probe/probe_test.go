package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// standIn maps a container's ports to the test's own servers, and scripts its exec.
type standIn struct {
	provider.Provider
	ports map[int]string
	exec  func(provider.ExecOptions) (int, error)
}

func (s standIn) Dial(ctx context.Context, _ provider.ID, port int) (net.Conn, error) {
	if s.ports[port] == "" {
		return nil, errors.New("connection refused")
	}
	return new(net.Dialer).DialContext(ctx, "tcp", s.ports[port])
}

func (s standIn) Exec(_ context.Context, _ provider.ID, opts provider.ExecOptions) (int, error) {
	return s.exec(opts)
}

func (standIn) Info(context.Context) (provider.Info, error) { return provider.Info{}, nil }

func TestChecks(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/sick", http.StatusFound)
		case r.URL.Path == "/sick", r.URL.Path == "/header" && (r.Host != "app" || r.URL.RawQuery != "q=1"):
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer plain.Close()
	defer secure.Close()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	rpc, services := grpc.NewServer(), health.NewServer()
	services.SetServingStatus("sick", healthpb.HealthCheckResponse_NOT_SERVING)
	healthpb.RegisterHealthServer(rpc, services)
	go func() { _ = rpc.Serve(listener) }()
	defer rpc.Stop()

	target := Target{
		Container: &corev1.Container{Ports: []corev1.ContainerPort{{Name: "web", ContainerPort: 80}}, Env: []corev1.EnvVar{{Name: "A", Value: "1"}}},
		Provider: standIn{
			ports: map[int]string{80: plain.Listener.Addr().String(), 443: secure.Listener.Addr().String(), 9000: listener.Addr().String()},
			exec: func(opts provider.ExecOptions) (int, error) {
				_, err := io.WriteString(opts.Stderr, strings.Join(opts.Command, " "))
				return 1, err
			},
		},
	}
	get := func(path string, headers ...corev1.HTTPHeader) corev1.ProbeHandler {
		return corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("web"), HTTPHeaders: headers}}
	}
	for i, c := range []struct {
		handler corev1.ProbeHandler
		want    string
	}{
		{get("/"), "<nil>"},
		{get("/header?q=1", corev1.HTTPHeader{Name: "Host", Value: "app"}), "<nil>"},
		{get("/moved"), "HTTP probe failed with statuscode: 503"},
		{corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Port: intstr.FromInt32(443)}}, "<nil>"},
		{corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(80)}}, "<nil>"},
		{corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(81)}}, "connection refused"},
		{corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: 9000}}, "<nil>"},
		{corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: 9000, Service: new("sick")}}, `service unhealthy (responded with "NOT_SERVING")`},
		{corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"test", "$(A)"}}}, "test 1"},
	} {
		if got := fmt.Sprint(target.check(t.Context(), provider.Liveness, c.handler)); got != c.want {
			t.Errorf("case %d gives %s, want %s", i, got, c.want)
		}
	}
}

func TestThresholdsCountRunsAndSkipOutages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// + passes, - fails, ? cannot be made.
		const results = "--+-?-??-+++"
		made := 0
		target := Target{Container: &corev1.Container{}, Provider: standIn{exec: func(provider.ExecOptions) (int, error) {
			made++
			if results[made-1] == '?' {
				return 0, errors.New("the runtime is down")
			}
			return strings.IndexByte("+-", results[made-1]), nil
		}}}
		var verdicts []string
		target.Repeat(t.Context(), Schedule{
			Probe:  &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{}}, FailureThreshold: 3, SuccessThreshold: 2},
			Paused: func() bool { return false }, OnFailure: func(error) {},
			OnVerdict: func(healthy bool) bool {
				verdicts = append(verdicts, fmt.Sprint(healthy, " at ", made))
				return !healthy
			},
		})
		if want := []string{"false at 9", "true at 11"}; !slices.Equal(verdicts, want) {
			t.Errorf("verdicts %v, want %v", verdicts, want)
		}
	})
}

func TestProbesSpeakTheProtocolThatTheyName(t *testing.T) {
	cleartext := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 {
			w.WriteHeader(http.StatusHTTPVersionNotSupported)
		}
	}))
	cleartext.Config.Protocols = new(http.Protocols)
	cleartext.Config.Protocols.SetHTTP1(true)
	cleartext.Config.Protocols.SetUnencryptedHTTP2(true)
	cleartext.Start()
	defer cleartext.Close()
	rpc := grpc.NewServer()
	healthpb.RegisterHealthServer(rpc, health.NewServer())
	secure := httptest.NewUnstartedServer(rpc)
	secure.EnableHTTP2 = true
	secure.StartTLS()
	defer secure.Close()

	ports := map[int]string{80: cleartext.Listener.Addr().String(), 443: secure.Listener.Addr().String()}
	target := Target{Container: &corev1.Container{}, Provider: standIn{ports: ports}}
	for name, c := range map[string]struct {
		handler corev1.ProbeHandler
		passes  bool
	}{
		"HTTP1":     {corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt(80)}}, false},
		"HTTP2":     {corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt(80), Protocol: new(corev1.HTTPProtocolHTTP2)}}, true},
		"Plaintext": {corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: 443}}, false},
		"TLS":       {corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: 443, Mode: new(corev1.GRPCProbeModeTLS)}}, true},
	} {
		if err := target.check(t.Context(), provider.Readiness, c.handler); (err == nil) != c.passes {
			t.Errorf("%s: got %v, want it to pass: %v", name, err, c.passes)
		}
	}
}
