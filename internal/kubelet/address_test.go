package kubelet

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"runtime"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// A second loopback address stands in for the interface that leads to a remote API server.
func TestDefaultAddressIsTheOneThatReachesTheServer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has more than one loopback address by default")
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"apiVersion": "v1", "kind": "Namespace", "gitVersion": "v1.34.3"}`))
	}))
	defer api.Close()
	route := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 7)}}
	c, err := client.New(&rest.Config{Host: api.URL, Dial: route.DialContext}, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for given, want := range map[netip.Addr]string{{}: "127.0.0.7", netip.MustParseAddr("127.0.0.9"): "127.0.0.9"} {
		s := &server{client: c, opts: Options{Address: given}}
		if _, err := s.identifyCluster(t.Context()); err != nil || s.opts.Address.String() != want {
			t.Errorf("given %v, the address is %v (%v), want %s", given, s.opts.Address, err, want)
		}
	}
}
