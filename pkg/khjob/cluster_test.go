package khjob

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// connectTo fakes a server with a wrong clock that serves the given runs' resources.
func connectTo(t *testing.T, opts Options, skew time.Duration, served ...API) (*Cluster, error) {
	t.Helper()
	mux := http.NewServeMux()
	for _, api := range served {
		resource := api.runResource()
		mux.HandleFunc("/apis/"+resource.GroupVersion().String(), func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", time.Now().Add(skew).UTC().Format(http.TimeFormat))
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"kind":"APIResourceList","apiVersion":"v1","resources":[{"name":%q}]}`, resource.Resource)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	c, err := client.New(&rest.Config{Host: server.URL}, client.Options{})
	must(t, err)
	return Connect(t.Context(), c, opts)
}

func TestConnectFindsTheInstalledGenerations(t *testing.T) {
	for _, served := range [][]API{{V2}, {V3}, {V2, V3}} {
		cluster, err := connectTo(t, Options{}, 0, served...)
		must(t, err)
		if !slices.Equal(cluster.apis, served) {
			t.Errorf("got %v, want %v", cluster.apis, served)
		}
	}
	if _, err := connectTo(t, Options{}, 0); !client.IsNotInstalled(err) || !strings.Contains(err.Error(), "install Kuberhealthy") {
		t.Errorf("with no CRD: %v", err)
	}
	if _, err := connectTo(t, Options{API: V2}, 0, V3); !client.IsNotInstalled(err) || !strings.Contains(err.Error(), "v2 is not installed") {
		t.Errorf("with the other generation: %v", err)
	}
}

func TestTimeIsTheServers(t *testing.T) {
	cluster, err := connectTo(t, Options{}, -3*time.Hour, V2)
	must(t, err)
	if off := time.Until(cluster.Now()).Round(time.Hour); off != -3*time.Hour {
		t.Errorf("the cluster's time is off by %s, want -3h", off)
	}
}
