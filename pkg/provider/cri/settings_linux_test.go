package cri

import (
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "rpc error") {
		t.Errorf("got %v, want a plain error with %q", err, text)
	}
}

func openWith(t *testing.T, owner string, given provider.Values) (*backend, error) {
	t.Helper()
	values, err := Definition().Resolve(given, nil)
	if err != nil {
		return nil, err
	}
	p, err := Definition().Open(t.Context(), provider.Options{Node: "node", Owner: owner, Settings: values})
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { must(t, p.(io.Closer).Close()) })
	return p.(*backend), nil
}

func TestBadSettings(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "none.sock")
	for setting, value := range map[string]string{
		"endpoint":      "tcp://user:hunter2@runtime.test:1",
		"imageEndpoint": "relative.sock",
		"stateDir":      "state",
		"clusterDns":    "10.0.0.10,dns.test",
		"clusterDomain": "Cluster Local",
		"maxLogSize":    "10",
	} {
		given := provider.Values{"endpoint": socket}
		given[setting] = value
		_, err := openWith(t, "owner", given)
		wantError(t, err, setting+" must")
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a password shows in %q", err)
		}
	}
	_, err := openWith(t, "owner", nil)
	wantError(t, err, "CONTAINER_RUNTIME_ENDPOINT")
}

func TestInfoNamesWhatIsWrongWithTheSocket(t *testing.T) {
	dir := t.TempDir()
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dir, "stale")})
	must(t, err)
	stale.SetUnlinkOnClose(false)
	must(t, stale.Close())

	// A stand-in for a containerd whose CRI plugin is disabled.
	listener, err := net.Listen("unix", filepath.Join(dir, "other"))
	must(t, err)
	server := grpc.NewServer()
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	for name, want := range map[string]string{"none": "no such socket", "stale": "nothing listens", "other": "disabled_plugins"} {
		b, err := openWith(t, "owner", provider.Values{"endpoint": "unix://" + filepath.Join(dir, name)})
		must(t, err)
		_, err = b.Info(t.Context())
		wantError(t, err, want)
	}
}
